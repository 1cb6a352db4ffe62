"""Scoring rows with a model."""
