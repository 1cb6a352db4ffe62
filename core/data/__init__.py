"""What a model is trained on: its features, its rows and their folds."""
