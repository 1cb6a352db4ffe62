"""Partial dependence (Friedman, 2001): the mean prediction with features set to each grid value."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from pydantic import BaseModel, Field

from core.arrays import Floats, Longs
from core.data.spec import Feature, Kind, Label, date_text
from core.errors import InvalidInput
from core.predict.predictor import Predictions, Predictor

MAX_LEVELS_SHOWN = 20
FARTHEST = 1e300  # so that the span of an axis is finite

_GRID_SIZES = {1: 40, 2: 16}  # by the number of features
_MOST_ROWS, _FEWEST_ROWS = 1_000, 20
_MOST_STEPS = 500_000_000  # down a tree, or their equal


class Axis(BaseModel):
    feature: str
    kind: Kind
    values: list[Label] = Field(description="Numbers, dates or levels.")
    positions: list[float] = Field(
        description="Of each value on an axis: the number, seconds since 1970, or 0, 1, 2, ..."
    )


class Dependence(BaseModel):
    outcome: str = Field(description="What is averaged, in words.")
    grid: list[Axis] = Field(description="One for each feature.")
    means: list[float] | list[list[float]] = Field(
        description="One for each grid value; with two features, [first][second]."
    )


def partial_dependence(
    predictor: Predictor, values: Floats, features: Sequence[int], label: int | None
) -> tuple[list[Axis], Floats, int]:
    """The grid, the means of the number or of a class's probability, and the rows averaged."""
    size = _GRID_SIZES[len(features)]
    grids = [grid_of(predictor.features[index], values[index], size) for index in features]
    points = list(product(*grids))
    most = np.clip(affordable_rows(predictor) // len(points), _FEWEST_ROWS, _MOST_ROWS)
    rows = values.take(sample(values.shape[1], int(most)), axis=1)
    means = np.empty(len(points))
    for at, point in enumerate(points):
        rows[list(features)] = np.array(point)[:, None]
        means[at] = response(predictor.predict(rows), label).mean()
    axes = [axis_of(predictor.features[f], grid) for f, grid in zip(features, grids, strict=True)]
    return axes, means.reshape([len(grid) for grid in grids]), rows.shape[1]


def affordable_rows(predictor: Predictor) -> int:
    """How many this model scores in a second or two."""
    return _MOST_STEPS // (predictor.work_per_row + 50 * len(predictor.target.classes))


def sample(rows: int, most: int) -> Longs:
    """The same rows each time, in their own order."""
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, most), replace=False))


def response(predictions: Predictions, label: int | None) -> Floats:
    if predictions.probabilities is None:
        return np.asarray(predictions.outcomes, np.float64)
    return predictions.probabilities[:, label]


def grid_of(feature: Feature, column: Floats, size: int) -> Floats:
    """The commonest levels; or else every observed value, or `size` quantiles if there are more."""
    known = known_values(feature, column)
    distinct, counts = np.unique(known, return_counts=True)
    if feature.levels:
        return distinct[largest(counts, MAX_LEVELS_SHOWN)]
    if len(distinct) <= size:
        return distinct
    return np.unique(np.quantile(known, np.linspace(0, 1, size), method="inverted_cdf"))


def known_values(feature: Feature, column: Floats) -> Floats:
    known: Floats = column[~np.isnan(column)]
    if not len(known):
        detail = f"No row has a value of '{feature.name}'; use another feature or dataset."
        raise InvalidInput(detail, "/feature")
    return known


def largest(sizes: Floats | Longs, most: int) -> Longs:
    """Their indexes, ascending."""
    return np.sort(np.argsort(-sizes, kind="stable")[:most])


def axis_of(feature: Feature, grid: Floats) -> Axis:
    positions = np.arange(len(grid)) if feature.levels else grid.clip(-FARTHEST, FARTHEST)
    return Axis(
        feature=feature.name,
        kind=feature.kind,
        values=[value_of(feature, code) for code in grid.tolist()],
        positions=positions.tolist(),
    )


def value_of(feature: Feature, code: float) -> Label:
    """A table's number as a caller would send it."""
    if feature.levels:
        return feature.levels[int(code)]
    return date_text(code) if feature.kind == "date" else float(code)
