"""How much a single tree owes to the rows that it happened to get.

Refits use subsamples by default. A bootstrap repeats rows, which then lie on both sides of a fold
and count twice in a test, so its trees are larger than the method's own.
"""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from core.arrays import Floats, Ints
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.metrics import spread
from core.evaluate.report import FeatureUse, StabilityReport
from core.learners.base import Learner
from core.model.model import Model
from core.predict.predictor import Predictor
from core.tasks import InPlace, Tasks

_COMPARED_ROWS = 20_000
_NEAR = 0.1  # of the target's standard deviation


class Stability(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)

    resamples: int = Field(default=100, ge=2, le=2000)
    replace: bool = False
    sample_fraction: float | None = Field(
        default=None, gt=0, le=1, description="Draws per row: 0.8, or 1 with replacement."
    )


class _Refit(NamedTuple):
    features: Ints  # of its splits, the root's first
    agreement: float


class _Plan(NamedTuple):
    learner: Learner
    table: Table
    options: Stability
    seed: int
    compared: Table
    expected: Floats
    tolerance: float

    def refit(self, resample: int) -> _Refit:
        random, replace = np.random.default_rng([self.seed, resample]), self.options.replace
        fraction = self.options.sample_fraction or (1.0 if replace else 0.8)
        draws = max(2, round(fraction * len(self.table)))
        table = self.table.take(np.sort(random.choice(len(self.table), draws, replace)))
        if table.outcomes.min() == table.outcomes.max():
            raise InvalidInput(
                "A resample holds one value of the target only. Raise sample_fraction, or "
                "upload more rows.",
                "/stability",
            )
        model = self.learner.fit_model(table, self.seed, Tasks(InPlace()))
        (tree,) = model.trees
        found = Predictor(model).predict(self.compared.values).outcomes
        agrees = np.abs(found - self.expected) <= self.tolerance
        return _Refit(
            tree.nodes.rules.feature[tree.nodes.rule_start[:-1][~tree.is_leaf]],
            float(np.average(agrees, weights=self.compared.weights)),
        )


def stability(
    model: Model, learner: Learner, table: Table, options: Stability, seed: int, tasks: Tasks
) -> StabilityReport:
    rows = np.random.default_rng(seed).permutation(len(table))[:_COMPARED_ROWS]
    compared = table.take(np.sort(rows))
    expected = Predictor(model).predict(compared.values).outcomes.astype(np.float64)
    deviation = 0.0 if table.target.classes else (spread(table) / table.weights.sum()) ** 0.5
    plan = _Plan(learner, table, options, seed, compared, expected, _NEAR * deviation)
    used, root = np.zeros((2, len(table.features)))
    leaves, agreements = [], []
    for features, agreement in tasks.map(_Plan.refit, plan, range(options.resamples)):
        used[features] += 1
        root[features[:1]] += 1
        leaves.append(len(features) + 1)
        agreements.append(agreement)
        tasks.advance()
    return StabilityReport(
        resamples=options.resamples,
        agreement=float(np.mean(agreements)),
        median_leaves=float(np.median(leaves)),
        features=[
            FeatureUse(
                feature=table.features[at].name,
                used=used[at] / options.resamples,
                root=root[at] / options.resamples,
            )
            for at in np.lexsort([-root, -used])
        ],
    )
