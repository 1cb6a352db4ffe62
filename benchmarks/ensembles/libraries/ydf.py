"""Yggdrasil Decision Forests, with native categories and its own imputation."""

from typing import Any

import numpy as np
import ydf

from benchmarks.ensembles.trial import BINS, THREADS, Result, Trial
from core.data.table import Table

ydf.verbose(0)


def forest(trial: Trial) -> Result:
    settings = {
        "num_trees": trial.trees,
        "num_candidate_attributes": trial.features_per_split,
        "min_examples": 1,
        "max_depth": -1,
        "winner_take_all": False,
        "compute_oob_performances": False,
        "discretize_numerical_columns": True,
        "num_discretized_numerical_bins": BINS,
    }
    return _measure(trial, ydf.RandomForestLearner, settings if trial.trees else {})


def boosting(trial: Trial) -> Result:
    """With its defaults only."""
    return _measure(trial, ydf.GradientBoostedTreesLearner, {})


def _measure(trial: Trial, kind: Any, settings: dict[str, Any]) -> Result:
    task = ydf.Task.CLASSIFICATION if trial.classes else ydf.Task.REGRESSION
    outcomes = trial.training.outcomes.astype(np.int32 if trial.classes else np.float32)
    training, held = _columns(trial.training) | {"outcome": outcomes}, _columns(trial.held)
    learner = kind(label="outcome", task=task, num_threads=THREADS, **settings)
    fit, model = trial.timed(lambda: learner.train(training))
    predict, predictions = trial.timed(lambda: model.predict(held, num_threads=THREADS))
    if trial.classes:
        if predictions.ndim == 1:
            predictions = np.column_stack([1 - predictions, predictions])
        predictions = predictions[:, np.argsort([int(label) for label in model.label_classes()])]
    return Result(fit, predict, predictions)


def _columns(table: Table) -> dict[str, Any]:
    columns = {}
    for feature, values in zip(table.features, table.values, strict=True):
        if levels := len(feature.levels):
            # Empty text is missing.
            names = np.array([*(f"level{code}" for code in range(levels)), ""], np.bytes_)
            columns[feature.name] = names[np.nan_to_num(values, nan=levels).astype(np.int64)]
        else:
            columns[feature.name] = values.astype(np.float32)
    return columns
