"""LightGBM, with native categories and missing values."""

import lightgbm
import numpy as np

from benchmarks.ensembles.rows import categorical, matrix
from benchmarks.ensembles.trial import (
    BINS,
    L2,
    LEARNING_RATE,
    LEAVES,
    MIN_LEAF,
    THREADS,
    Result,
    Trial,
)
from core.arrays import Floats


def boosting(trial: Trial) -> Result:
    training, held = matrix(trial.training), matrix(trial.held)
    return trial.measure(
        lambda: fit(trial, training), lambda booster: booster.predict(held, num_threads=THREADS)
    )


def fit(trial: Trial, training: Floats) -> lightgbm.Booster:
    settings = {"num_threads": THREADS, "verbosity": -1, "seed": 0}
    if trial.classes > 2:
        settings |= {"objective": "multiclass", "num_class": trial.classes}
    else:
        settings |= {"objective": "binary" if trial.classes else "regression"}
    if trial.trees:
        settings |= {
            "num_iterations": trial.trees,
            "num_leaves": LEAVES,
            "learning_rate": LEARNING_RATE,
            "min_data_in_leaf": MIN_LEAF,
            "max_bin": BINS,
            "lambda_l2": L2,
        }
    categories = np.flatnonzero(categorical(trial.training)).tolist()
    rows = lightgbm.Dataset(training, trial.training.outcomes, categorical_feature=categories)
    return lightgbm.train(settings, rows)
