"""The tree type, the model and its JSON document."""
