"""A model in terms that people can read."""
