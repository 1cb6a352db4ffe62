"""Drawing with matplotlib, which is slow to load: import this package on first use."""
