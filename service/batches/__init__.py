"""Scoring a stored dataset as a job, whose result is a file."""
