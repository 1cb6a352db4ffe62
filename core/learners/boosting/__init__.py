"""Stochastic gradient boosting (Friedman, 2001 and 2002)."""
