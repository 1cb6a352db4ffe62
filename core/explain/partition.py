"""What a model predicts over the plane of two features, with the others held at typical values."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from core.arrays import Floats
from core.data.spec import Feature, Label
from core.data.table import Table
from core.explain.dependence import (
    FARTHEST,
    MAX_LEVELS_SHOWN,
    Axis,
    affordable_rows,
    axis_of,
    grid_of,
    known_values,
    sample,
    value_of,
)
from core.model.tree import Tree
from core.predict.predictor import Predictor

_MOST_CELLS = 100  # along one axis
_MOST_POINTS = 1_500


class CellAxis(Axis):
    """`values` are where the cells were scored."""

    edges: list[float] = Field(description="Of the cells, as positions: one more than `values`.")


class Partition(BaseModel):
    target: str
    classes: list[Label] = Field(description="Empty in a regression.")
    axes: list[CellAxis]
    held: dict[str, Label | None] = Field(description="The median or commonest level of the rest.")
    predictions: list[list[Label]] = Field(description="[first][second]")
    points: list[tuple[float, float, Label]] = Field(
        description="Rows that lie on the plane: their two positions and their outcome."
    )


def partition(
    predictor: Predictor, table: Table, features: Sequence[int], tree: Tree | None
) -> Partition:
    """Given the model's single `tree`, the cells end exactly at its thresholds."""
    cells = min(affordable_rows(predictor), 10_000_000 // len(table.features))
    size = int(np.clip(cells**0.5, MAX_LEVELS_SHOWN, _MOST_CELLS))
    axes, grids, places = [], [], []
    for index in features:
        feature, column = table.features[index], table.values[index]
        if feature.levels:
            grid = grid_of(feature, column, size)
            edges = np.arange(len(grid) + 1) - 0.5
            places.append(np.where(np.isin(column, grid), np.searchsorted(grid, column), np.nan))
        else:
            places.append(column.clip(-FARTHEST, FARTHEST))
            edges = _edges(known_values(feature, places[-1]), _thresholds(tree, index), size)
            grid = (edges[:-1] + edges[1:]) / 2
        axes.append(CellAxis(**vars(axis_of(feature, grid)), edges=edges.tolist()))
        grids.append(grid)

    typical = np.array([*map(_typical, table.features, table.values)])
    values = np.repeat(typical[:, None], len(grids[0]) * len(grids[1]), axis=1)
    values[list(features)] = [each.ravel() for each in np.meshgrid(*grids, indexing="ij")]
    predicted = predictor.predict(values).outcomes.reshape(len(grids[0]), -1)
    points = np.column_stack([*places, table.outcomes])
    points = points[~np.isnan(points).any(axis=1)]
    target = table.target.column
    return Partition(
        target=target.name,
        classes=list(target.levels),
        axes=axes,
        held={
            feature.name: None if np.isnan(value) else value_of(feature, value)
            for index, (feature, value) in enumerate(zip(table.features, typical, strict=True))
            if index not in features
        },
        predictions=[[value_of(target, code) for code in row] for row in predicted.tolist()],
        points=[
            (x, y, value_of(target, outcome))
            for x, y, outcome in points[sample(len(points), _MOST_POINTS)].tolist()
        ],
    )


def _thresholds(tree: Tree | None, feature: int) -> Floats | None:
    if tree is None:
        return None
    rules = tree.nodes.rules
    return np.unique(rules.threshold[rules.feature == feature])


def _edges(known: Floats, thresholds: Floats | None, size: int) -> Floats:
    distinct = np.unique(known)
    margin = 0.03 * abs(known[0]) or 1.0
    if len(distinct) > 1:
        margin = max(0.03 * np.ptp(distinct), np.diff(distinct).min() / 2)
    low, high = known.min() - margin, known.max() + margin
    if thresholds is None or len(thresholds) >= size:
        return np.linspace(low, high, size + 1)
    return np.concatenate([[low], thresholds[(low < thresholds) & (thresholds < high)], [high]])


def _typical(feature: Feature, column: Floats) -> float:
    known = column[~np.isnan(column)]
    if not len(known):
        return np.nan
    if feature.levels:
        return float(np.bincount(known.astype(np.int64)).argmax())
    return float(np.quantile(known, 0.5, method="inverted_cdf"))
