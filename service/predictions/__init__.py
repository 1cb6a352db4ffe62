"""Scoring rows with a stored model."""
