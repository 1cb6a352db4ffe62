"""From the weights of classes to their probabilities, and from those to a class."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Longs
from core.kernels import kernel

# Classes this close are level, and the earlier one wins whatever the rounding.
TIE_MARGIN = 1e-12


@kernel
def _first_best(merit: Floats, chosen: Longs) -> None:
    for row in range(len(merit)):
        best, chosen[row] = merit[row, 0], 0
        for label in range(merit.shape[1]):
            best = max(best, merit[row, label])
        for label in range(merit.shape[1] - 1, -1, -1):
            chosen[row] = label if merit[row, label] >= best - TIE_MARGIN else chosen[row]


@dataclass(frozen=True)
class Decision:
    """By default the likeliest class. Priors change the probabilities, and costs the choice."""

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
