"""A trained model: what it reads, its trees, and how their leaves become predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from core.arrays import Floats, Longs
from core.data.spec import Feature, Target
from core.kernels import kernel
from core.model.intervals import Intervals
from core.model.linear import Linear
from core.model.thresholds import Thresholds
from core.model.tree import Tree

Method = Literal["cart", "ctree", "forest", "boosting", "linear", "elastic_net", "rulefit"]
Combine = Literal["average", "majority", "sum"]

SINGLE_TREES = ("cart", "ctree")
WITHOUT_TREES = ("linear", "elastic_net")
MAX_TREES = 100_000

# Classes this close are level, and the earlier one wins whatever the rounding.
_LEVEL = 1e-12


@kernel
def _first_best(merit: Floats, chosen: Longs) -> None:
    for row in range(len(merit)):
        best, chosen[row] = merit[row, 0], 0
        for label in range(merit.shape[1]):
            best = max(best, merit[row, label])
        for label in range(merit.shape[1] - 1, -1, -1):
            chosen[row] = label if merit[row, label] >= best - _LEVEL else chosen[row]


@dataclass(frozen=True)
class Decision:
    """From the class weights in a leaf to probabilities, and from those to a class."""

    class_weights: Floats | None = None  # each class's prior over its share of the training rows
    costs: Floats | None = None  # [true, predicted]

    def probabilities(self, counts: Floats) -> Floats:
        if self.class_weights is not None:
            counts = counts * self.class_weights
        shares: Floats = counts / counts.sum(axis=1, keepdims=True)
        return shares

    def choose(self, probabilities: Floats) -> Longs:
        """The class with the lowest expected cost."""
        merit = probabilities
        if self.costs is not None:
            merit = -np.einsum("rt,tp->rp", probabilities, self.costs / self.costs.max())
        chosen = np.empty(len(merit), np.int64)
        _first_best(np.ascontiguousarray(merit), chosen)
        return chosen

    def losses(self, predicted: Longs, classes: int) -> Floats:
        """[prediction, true class]: what one unit of weight adds to the risk."""
        costs = (
            predicted[:, None] != np.arange(classes)
            if self.costs is None
            else self.costs.T[predicted]
        )
        losses: Floats = costs * (1.0 if self.class_weights is None else self.class_weights)
        return losses


@dataclass(frozen=True)
class Model:
    method: Method
    features: tuple[Feature, ...]
    target: Target
    trees: Sequence[Tree]
    decision: Decision = field(default_factory=Decision)
    thresholds: Thresholds | None = None  # holds all that the trees use; an ensemble has it
    combine: Combine = "average"
    baseline: Floats | None = None  # of a sum: where each score starts. Trees add to them in turn
    intervals: Intervals | None = None
    linear: Linear | None = None  # all of a linear model; RuleFit adds it to a sum of trees

    @property
    def is_single_tree(self) -> bool:
        return self.method in SINGLE_TREES
