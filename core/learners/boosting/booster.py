"""One run of boosting, a round at a time."""

from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Longs
from core.data.table import Table
from core.errors import InvalidInput
from core.growth.binned.bins import BinnedTable
from core.growth.binned.boosted_tree import TreeGrower
from core.growth.binned.boosting_state import Settings, State
from core.growth.binned.gradients import QUANTILE, Objective
from core.learners.boosting.losses import Loss
from core.model.model import Model
from core.model.thresholds import with_used_thresholds
from core.model.tree import Tree, ValueLeaves

# In log odds, before the learning rate. Newton's step has no bound where the curvature vanishes.
_LONGEST_STEP = 10.0
_MOST_HISTOGRAM_BYTES = 4 * 2**30


class Recipe(NamedTuple):
    loss: Loss
    learning_rate: float
    settings: Settings
    seed: int


class Booster:
    """Learns from the `training` rows, and keeps the scores of all."""

    def __init__(
        self, table: Table, binned: BinnedTable, training: Flags, recipe: Recipe, members: int
    ) -> None:
        _check_memory(binned, recipe.settings.max_leaves + members)
        self._table, self._binned, self._recipe = table, binned, recipe
        self._random = np.random.default_rng(recipe.seed)
        loss, weights = recipe.loss, table.weights[training]
        self._baseline = loss.baseline(table.outcomes[training], weights)
        # A regression runs around its baseline, so that a large offset costs no precision.
        start = np.exp(self._baseline) if loss.classes else np.zeros(1)
        self._objective = Objective(
            loss.code,
            loss.quantile,
            table.outcomes if loss.classes else table.outcomes - self._baseline,
            table.weights * training / weights.mean(),  # so that l2 means the same at any scale
            np.repeat(start[:, None], len(table), axis=1),
            *(np.empty(len(table)) for _ in range(3)),
        )
        self.grower = TreeGrower(State.new(binned, self._objective, recipe.settings, members))
        self.trees: list[Tree] = []

    def add_round(self, keep: bool = True) -> None:
        sample_seed = int(self._random.integers(2**63))
        for score in range(len(self._baseline)):
            buffer, sums = self.grower.grow(score, sample_seed)
            values = self._recipe.learning_rate * self._steps(sums)
            self.grower.add(values)
            if keep:
                leaves = ValueLeaves(np.maximum(sums[:, 2], 1), values)
                self.trees.append(buffer.to_tree(len(values), leaves))

    def _steps(self, sums: Floats) -> Floats:
        loss, objective, limits = self._recipe.loss, self._objective, self._recipe.settings.limits
        if loss.code == QUANTILE:  # the gradient gives only the direction
            residuals = objective.outcomes - objective.state[0]
            return np.array(
                [
                    loss.quantile_of(residuals[rows], objective.weights[rows]) if len(rows) else 0.0
                    for rows in self.grower.sample_by_leaf()
                ]
            )
        steps: Floats = sums[:, 1] / np.maximum(sums[:, 0] + limits.l2, limits.weight)
        return (
            np.minimum(np.maximum(steps, -_LONGEST_STEP), _LONGEST_STEP) if loss.classes else steps
        )

    def total_loss(self, rows: Longs) -> float:
        state, outcomes = self._objective.state.take(rows, axis=1), self._objective.outcomes[rows]
        return float((self._recipe.loss.by_row(state, outcomes) * self._table.weights[rows]).sum())

    def model(self) -> Model:
        trees, thresholds = with_used_thresholds(self.trees, len(self._table.features))
        return Model(
            "boosting",
            self._table.features,
            self._table.target,
            trees,
            thresholds=thresholds,
            combine="sum",
            baseline=self._baseline,
        )


def _check_memory(binned: BinnedTable, histograms: int) -> None:
    needed = 16 * int(binned.coding.code_counts.sum()) * histograms
    if needed > _MOST_HISTOGRAM_BYTES:
        raise InvalidInput(
            f"A histogram for each leaf would take {needed / 2**30:.0f} GiB, and the limit is "
            f"{_MOST_HISTOGRAM_BYTES // 2**30}. Ask for fewer bins or a smaller max_leaves.",
            "/learner/max_leaves",
        )
