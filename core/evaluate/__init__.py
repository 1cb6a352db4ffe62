"""Metrics, validation and the training report."""
