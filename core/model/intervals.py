"""Prediction intervals from a forest's out-of-bag errors.

Errors are measured against the spread of the training targets in a row's leaves, within each leaf
and between the trees, so an interval is wider where the target is noisier.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.arrays import Floats

_QUANTILES = 401
_FEWEST_ROWS = 20
_FLOOR_SHARE = 0.1  # of the usual spread
_UNITS_PER_DEVIATION = 1000
MAX_SPREAD = 65_000


class Ruler(NamedTuple):
    centre: float  # outputs are squared around it, so that a large offset costs no precision
    unit: float  # of a leaf's spread

    @staticmethod
    def for_target(outcomes: Floats) -> "Ruler":
        return Ruler(float(outcomes.mean()), float(outcomes.std()) / _UNITS_PER_DEVIATION or 1.0)

    def spreads(self, variances: Floats) -> Floats:
        """As whole numbers, which are short in a document."""
        spreads: Floats = np.minimum(np.rint(np.sqrt(variances) / self.unit), MAX_SPREAD)
        return spreads


@dataclass(frozen=True)
class Intervals:
    centre: float
    unit: float
    floor: float  # added to a row's spread, which may be zero by chance
    errors: tuple[float, ...]  # scaled, at evenly spaced quantiles from 0 to 1

    @property
    def ruler(self) -> Ruler:
        return Ruler(self.centre, self.unit)

    @staticmethod
    def calibrate(
        outcomes: Floats, means: Floats, mean_squares: Floats, ruler: Ruler
    ) -> "Intervals | None":
        if len(outcomes) < _FEWEST_ROWS:
            return None
        errors, spread = outcomes - means, _spread(means, mean_squares, ruler.centre)
        floor = _FLOOR_SHARE * float(max(spread.mean(), np.abs(errors).mean())) or 1.0
        # Weibull's positions are the conformal ones: the kth of n covers k / (n + 1).
        scaled = np.quantile(
            errors / (spread + floor), np.linspace(0, 1, _QUANTILES), method="weibull"
        )
        return Intervals(*ruler, floor, tuple(scaled.tolist()))

    def bounds(self, means: Floats, mean_squares: Floats, level: float) -> Floats:
        tails = [(1 - level) / 2, (1 + level) / 2]
        reach = np.interp(tails, np.linspace(0, 1, len(self.errors)), self.errors)
        scale = _spread(means, mean_squares, self.centre) + self.floor
        bounds: Floats = means[:, None] + scale[:, None] * reach
        return bounds


def _spread(means: Floats, mean_squares: Floats, centre: float) -> Floats:
    spread: Floats = np.sqrt(np.maximum(mean_squares - (means - centre) ** 2, 0.0))
    return spread
