"""Fills the kernel cache by training and scoring every method: `python -m core.precompile`."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
from pydantic import TypeAdapter

from core.data.folds import assign_folds
from core.data.spec import Feature, Target
from core.data.table import Table
from core.evaluate.validation import Folds, OwnRows
from core.explain.explainer import Explainer
from core.explain.paths import Paths
from core.learners.base import Learner
from core.learners.registry import AnyLearner, default_learner
from core.model.document import decode
from core.predict.predictor import Predictor
from core.tasks import Tasks
from core.training import train

_ROWS = 600
_FEATURES = (Feature("x", "numeric"), Feature("group", "categorical", ("a", "b", "c")))
_TARGETS = (Target("y", "regression"), Target("y", "classification", (0, 1)))
_LEARNERS: tuple[dict[str, object], ...] = (
    {"method": "cart"},
    {"method": "ctree"},
    {"method": "forest", "trees": 20},
    {"method": "forest", "trees": 20, "bins": 1024},  # wider codes
    {"method": "boosting", "trees": 20},
    {"method": "boosting", "trees": 20, "bins": 1024},
    {"method": "linear"},
    {"method": "linear", "link": "probit"},
    {"method": "elastic_net"},
    {"method": "rulefit", "trees": 20},
)


def precompile() -> None:
    for options, target in product(_LEARNERS, _TARGETS):
        if "link" in options and not target.classes:
            continue
        learner: Learner = TypeAdapter(AnyLearner).validate_python(options)
        table, method = _table(target), learner.default_validation
        folds = Folds("folds", assign_folds(table, 3, 0))
        with ThreadPoolExecutor(1) as executor:
            validation = folds if method == "folds" else OwnRows(method)
            trained = train(table, learner, validation, 0, Tasks(executor))
        model = decode(trained.document)
        predictor = Predictor(model)
        Explainer(model).explain(table.values, np.zeros(_ROWS, np.int64))
        if model.is_single_tree:
            next(Paths(model).of(table.values))
        for rows in 1, 20, _ROWS:  # each size of request has its own way down the trees
            predictor.predict(table.values[:, :rows].copy())


def warm_up() -> None:
    """Compile or load the kernels of the default job, by running a tiny one of each task."""
    values = np.linspace(0.5, 39.5, 40, dtype=np.float64)
    for target in Target("y", "classification", (0, 1)), Target("y", "regression"):
        table = Table((Feature("x", "numeric"),), target, values[None], values // 20, np.ones(40))
        learner: Learner = default_learner().resolved(target, len(table))
        with ThreadPoolExecutor(1) as executor:
            decode(learner.fit(table, None, 0, Tasks(executor)).document)


def _table(target: Target) -> Table:
    random = np.random.default_rng(0)
    values = np.stack([random.normal(size=_ROWS), random.integers(3, size=_ROWS)])
    outcomes = values.sum(axis=0) + random.normal(size=_ROWS)
    if target.classes:
        outcomes = (outcomes > 1).astype(np.float64)
    return Table(_FEATURES, target, values, outcomes, np.ones(_ROWS))


if __name__ == "__main__":
    precompile()
