"""Random forests and bagging (Breiman, 2001)."""
