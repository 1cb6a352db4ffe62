"""XGBoost's histogram method, with native categories and missing values."""

import xgboost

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


def boosting(trial: Trial) -> Result:
    settings = {"nthread": THREADS, "seed": 0}
    if trial.classes > 2:
        settings |= {"objective": "multi:softprob", "num_class": trial.classes}
    else:
        settings |= {"objective": "binary:logistic" if trial.classes else "reg:squarederror"}
    if trial.trees:
        settings |= {
            "grow_policy": "lossguide",
            "max_leaves": LEAVES,
            "max_depth": 0,
            "learning_rate": LEARNING_RATE,
            "min_child_weight": 1 if trial.classes else MIN_LEAF,
            "max_bin": BINS,
            "lambda": L2,
        }
    training, held = matrix(trial.training), matrix(trial.held)

    def fit() -> xgboost.Booster:
        rows = xgboost.QuantileDMatrix(
            training,
            trial.training.outcomes,
            feature_types=["c" if flag else "q" for flag in categorical(trial.training)],
            enable_categorical=True,
            max_bin=settings.get("max_bin"),
            nthread=THREADS,
        )
        return xgboost.train(settings, rows, trial.trees or 100)

    return trial.measure(fit, lambda booster: booster.inplace_predict(held))
