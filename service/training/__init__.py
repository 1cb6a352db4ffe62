"""Training requests: checked at submission, and carried out by a worker."""
