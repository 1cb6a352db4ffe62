"""The HTTP API, the database and the worker."""
