"""Conditional inference trees (Hothorn, Hornik and Zeileis, 2006)."""
