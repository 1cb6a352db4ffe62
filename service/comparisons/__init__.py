"""Several learners or feature sets on the same folds, as one job."""
