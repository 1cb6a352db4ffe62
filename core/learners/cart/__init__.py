"""Classification and regression trees, pruned by cost and complexity."""
