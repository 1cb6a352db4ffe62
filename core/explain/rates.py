"""An outcome's rate or mean in groups of rows, with 95% confidence intervals.

A rate has Wilson's interval and a mean has Student's. Weighted rows count as Kish's effective size.
"""

import numpy as np
from pydantic import BaseModel, Field

from core.arrays import Flags, Floats
from core.data.spec import Feature, Label
from core.explain.dependence import grid_of, value_of

_BINS = 10
_Z = 1.959963984540054


class Estimate(BaseModel):
    rows: int
    mean: float
    lower: float | None = Field(description="Null for the mean of a single row.")
    upper: float | None


class Bin(Estimate):
    low: Label | None = Field(description="The least value in it, or its level.")
    high: Label | None = Field(description="The greatest value in it, or its level.")
    rest: str | None = Field(description="`missing` or `other levels`, for a bin without bounds.")


class CalibrationBin(Estimate):
    predicted: float = Field(description="The mean probability that the model gave these rows.")


def rate_bins(
    feature: Feature, column: Floats, outcomes: Floats | Flags, weights: Floats
) -> list[Bin]:
    """Outcomes that are flags have a rate, and numbers a mean."""
    bins, missing = [], np.isnan(column)
    if feature.levels:
        groups = [column == level for level in grid_of(feature, column, _BINS)]
    else:
        groups = _ranges(column, grid_of(feature, column, _BINS + 1))
    for rows in groups:
        low, high = value_of(feature, column[rows].min()), value_of(feature, column[rows].max())
        estimate = _estimate(outcomes[rows], weights[rows])
        bins.append(Bin(**vars(estimate), low=low, high=high, rest=None))
    for rest, rows in (("other levels", ~missing & ~np.any(groups, axis=0)), ("missing", missing)):
        if rows.any():
            estimate = _estimate(outcomes[rows], weights[rows])
            bins.append(Bin(**vars(estimate), low=None, high=None, rest=rest))
    return bins


def calibration_bins(chances: Floats, is_class: Flags, weights: Floats) -> list[CalibrationBin]:
    return [
        CalibrationBin(
            **vars(_estimate(is_class[rows], weights[rows])),
            predicted=np.average(chances[rows], weights=weights[rows]),
        )
        for rows in _ranges(chances, grid_of(Feature("", "numeric"), chances, _BINS + 1))
    ]


def _ranges(column: Floats, grid: Floats) -> list[Flags]:
    """The rows from each grid value up to the next. Equal values stay together."""
    known = ~np.isnan(column)
    are_quantiles = not np.isin(column[known], grid).all()
    # The last quantile is the greatest value, which needs no bin of its own.
    group = np.searchsorted(grid[1:-1] if are_quantiles else grid[1:], column, side="right")
    return [known & (group == each) for each in np.unique(group[known])]


def _estimate(outcomes: Floats | Flags, weights: Floats) -> Estimate:
    from scipy.special import stdtrit  # slow to load, and most processes never need it

    shares = weights / weights.sum()
    mean, size = float(np.average(outcomes, weights=weights)), float(1 / (shares**2).sum())
    lower = upper = None
    if outcomes.dtype == np.bool_:
        pull = _Z**2 / size
        centre = (mean + pull / 2) / (1 + pull)
        reach = np.sqrt(pull * max(mean * (1 - mean), 0) + pull**2 / 4) / (1 + pull)
        lower, upper = max(centre - reach, 0.0), min(centre + reach, 1.0)
    elif size > 1.5:
        variance = (shares * (outcomes - mean) ** 2).sum() / (size - 1)
        reach = stdtrit(size - 1, 0.975) * np.sqrt(variance)
        lower, upper = mean - reach, mean + reach
    return Estimate(rows=len(outcomes), mean=mean, lower=lower, upper=upper)
