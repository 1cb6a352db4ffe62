"""Rows that are ready for a learner."""

from dataclasses import dataclass, replace
from typing import Self

from core.arrays import Floats, Longs
from core.data.spec import Feature, Target


@dataclass(frozen=True)
class Table:
    """Every row has a target and a positive weight; no value is infinite.

    Targets and weights lie within MAX_MAGNITUDE, and weights above its inverse.
    """

    features: tuple[Feature, ...]
    target: Target
    values: Floats  # [feature, row], C-contiguous
    outcomes: Floats  # the number to predict, or the index of the class
    weights: Floats

    def __len__(self) -> int:
        return len(self.outcomes)

    def take(self, rows: Longs) -> Self:
        return replace(
            self,
            values=self.values.take(rows, axis=1),
            outcomes=self.outcomes[rows],
            weights=self.weights[rows],
        )

    def labels_of(self, rows: Longs) -> Self:
        """Those rows without their features, which is enough to score predictions."""
        return replace(self, features=(), values=self.values[:0]).take(rows)
