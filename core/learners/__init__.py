"""One module per method of training."""
