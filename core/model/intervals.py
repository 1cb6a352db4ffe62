"""Prediction intervals from a forest's out-of-bag errors.

Errors are measured in units of the trees' disagreement about a row, so an interval is wider where
the forest is less sure (Zhang, Zimmerman, Nettleton and Nordman, 2020; Johansson et al., 2014).
"""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats

_QUANTILES = 401
_FEWEST_ROWS = 20
_FLOOR_SHARE = 0.25  # of the usual disagreement


@dataclass(frozen=True)
class Intervals:
    centre: float  # outputs are squared around it, so that a large offset costs no precision
    floor: float  # added to the disagreement, which may be zero by chance
    errors: tuple[float, ...]  # scaled, at evenly spaced quantiles from 0 to 1

    @staticmethod
    def calibrate(
        outcomes: Floats, means: Floats, mean_squares: Floats, centre: float
    ) -> "Intervals | None":
        if len(outcomes) < _FEWEST_ROWS:
            return None
        errors, spread = outcomes - means, _spread(means, mean_squares, centre)
        floor = _FLOOR_SHARE * float(max(spread.mean(), np.abs(errors).mean())) or 1.0
        # Weibull's positions are the conformal ones: the kth of n covers k / (n + 1).
        scaled = np.quantile(
            errors / (spread + floor), np.linspace(0, 1, _QUANTILES), method="weibull"
        )
        return Intervals(centre, floor, tuple(scaled.tolist()))

    def bounds(self, means: Floats, mean_squares: Floats, level: float) -> Floats:
        tails = [(1 - level) / 2, (1 + level) / 2]
        reach = np.interp(tails, np.linspace(0, 1, len(self.errors)), self.errors)
        scale = _spread(means, mean_squares, self.centre) + self.floor
        bounds: Floats = means[:, None] + scale[:, None] * reach
        return bounds


def _spread(means: Floats, mean_squares: Floats, centre: float) -> Floats:
    spread: Floats = np.sqrt(np.maximum(mean_squares - (means - centre) ** 2, 0.0))
    return spread
