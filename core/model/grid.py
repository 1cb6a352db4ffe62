"""Counting the thresholds that a value reaches, in a step or two instead of eight.

An even grid lies over each feature's thresholds. A value's cell tells how many lie in earlier
cells, and a binary search settles the few in its own. Values and thresholds find their cells by the
same rising function, so rounding cannot misplace one.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Indexes, Longs
from core.kernels import helper, inline, kernel
from core.model.thresholds import Thresholds

_CELLS_PER_THRESHOLD = 3


class Grid(NamedTuple):
    scale: Floats  # [feature, lowest value or cells per unit]
    crowd: Longs  # per feature: the most thresholds in one cell
    before: Indexes  # per cell: where its search starts

    @staticmethod
    def over(table: Thresholds) -> "Grid":
        features, cells = len(table.start) - 1, _CELLS_PER_THRESHOLD * len(table.values)
        grid = Grid(
            np.zeros((features, 2)), np.zeros(features, np.int64), np.zeros(cells, np.uint32)
        )
        _fill(table, grid)
        return grid


@inline
def _cell(value: float, low: float, density: float, last: float) -> np.int32:
    place = (value - low) * density
    return np.int32(min(place if place > 0 else 0.0, last))  # NaN goes to the first


@kernel
def _fill(table: Thresholds, grid: Grid) -> None:
    for feature in range(len(grid.crowd)):
        first, end = table.start[feature], table.start[feature + 1]
        values = table.values[first:end]
        before = grid.before[_CELLS_PER_THRESHOLD * first : _CELLS_PER_THRESHOLD * end]
        low = density = 0.0
        if len(values) > 2:  # the first is left out, as it may be LOWEST
            low, density = values[1], min(len(before) / (values[-1] - values[1]), 1e300)
        for value in values:
            before[_cell(value, low, density, len(before) - 1.0)] += 1
        crowd = passed = 0
        for count in before:
            crowd = max(crowd, int(count))
        for cell in range(len(before)):
            before[cell], passed = min(passed, len(values) - crowd), passed + int(before[cell])
        grid.scale[feature, 0], grid.scale[feature, 1], grid.crowd[feature] = low, density, crowd


@helper
def count_reached(
    table: Thresholds, grid: Grid, feature: int, column: Floats, found: Indexes
) -> None:
    """Each step is taken for all the rows at a time, so that no row waits for another."""
    first, end = table.start[feature], table.start[feature + 1]
    before = grid.before[_CELLS_PER_THRESHOLD * first : _CELLS_PER_THRESHOLD * end]
    low, density, last = grid.scale[feature, 0], grid.scale[feature, 1], max(len(before) - 1.0, 0.0)
    for row in range(len(column)):
        found[row] = _cell(column[row], low, density, last)
    for row in range(len(column) if len(before) else 0):
        found[row] = before[found[row]]
    unknown = grid.crowd[feature] + 1
    while unknown > 1:
        half = unknown >> 1
        probes, step = table.values[first + half - 1 :], np.uint32(half)
        for row in range(len(column)):
            found[row] += step * np.uint32(probes[found[row]] <= column[row])
        unknown -= half
