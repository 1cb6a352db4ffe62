"""Uploaded tables, which never change."""
