"""Stored models: their versions, aliases, documents and views."""
