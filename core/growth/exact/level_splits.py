"""The best way to divide a categorical feature's levels in two.

With a numeric target or two classes, the best division is a cut of the levels in order of their
mean (Breiman et al., 1984). With more classes every division is tried while that is affordable.
Beyond that, levels are cut along the first principal component of their class shares (Coppersmith,
Hong and Hosking, 1999) and then moved one at a time while that helps.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Ints
from core.growth.criteria import has_weight, pooled, purity
from core.growth.sorting import sort_by_key
from core.kernels import helper, inline

EXHAUSTIVE_BUDGET = 2**17  # divisions times classes
_POWER_STEPS = 12
_IMPROVING_PASSES = 3


class Levels(NamedTuple):
    """The totals of the levels in one node, in its first entries, and room to search them."""

    level: Ints
    rows: Floats
    weight: Floats
    sums: Floats  # [level, class] weights, or one column with the weighted sum of the target
    left: Flags  # the answer
    key: Floats
    order: Ints
    sides: Floats  # [left or right, class]
    side_sizes: Floats  # [left or right, rows or weight]
    axis: Floats  # [mean shares, direction, next direction][class]

    @staticmethod
    def with_room(levels: int, width: int) -> "Levels":
        return Levels(
            level=np.empty(levels, np.int32),
            rows=np.empty(levels),
            weight=np.empty(levels),
            sums=np.empty((levels, width)),
            left=np.empty(levels, np.bool_),
            key=np.empty(levels),
            order=np.empty(levels, np.int32),
            sides=np.empty((2, width)),
            side_sizes=np.empty((2, 2)),
            axis=np.empty((3, width)),
        )


class Search(NamedTuple):
    criterion: int
    min_leaf: int
    tolerance: float


@helper
def divide_levels(levels: Levels, count: int, search: Search) -> float:
    """Mark the levels that go left, and return the gain; zero if no division is allowed."""
    width = levels.sums.shape[1]
    _gather_right(levels, count)
    whole = purity(search.criterion, pooled(search.criterion, levels.sides[1]), _weight(levels))
    if width > 2 and count < 20 and width << (count - 1) <= EXHAUSTIVE_BUDGET:
        return _try_every_division(levels, count, search, whole) - whole
    if width > 2:
        _project_on_principal_axis(levels, count)
    else:
        for index in range(count):
            levels.key[index] = levels.sums[index, width - 1] / levels.weight[index]
    best = _cut_in_key_order(levels, count, search, whole)
    if width > 2:
        best = _move_single_levels(levels, count, search, best)
    return best - whole


@helper
def _gather_right(levels: Levels, count: int) -> None:
    for column in range(levels.sums.shape[1]):
        levels.sides[0, column] = levels.sides[1, column] = 0.0
    rows = weight = 0.0
    for index in range(count):
        levels.left[index] = False
        rows += levels.rows[index]
        weight += levels.weight[index]
        for column in range(levels.sums.shape[1]):
            levels.sides[1, column] += levels.sums[index, column]
    levels.side_sizes[0, 0] = levels.side_sizes[0, 1] = 0.0
    levels.side_sizes[1, 0], levels.side_sizes[1, 1] = rows, weight


@inline
def _weight(levels: Levels) -> float:
    return float(levels.side_sizes[0, 1] + levels.side_sizes[1, 1])


@inline
def _move(levels: Levels, index: int) -> None:
    """Move one level to the other side."""
    levels.left[index] = not levels.left[index]
    leftward = 1.0 if levels.left[index] else -1.0
    for side, sign in enumerate((leftward, -leftward)):
        levels.side_sizes[side, 0] += sign * levels.rows[index]
        levels.side_sizes[side, 1] += sign * levels.weight[index]
        for column in range(levels.sums.shape[1]):
            levels.sides[side, column] += sign * levels.sums[index, column]


@inline
def _purity_of_sides(levels: Levels, search: Search) -> float:
    total = 0.0
    for side in range(2):
        rows, weight = levels.side_sizes[side, 0], levels.side_sizes[side, 1]
        if rows < search.min_leaf or not has_weight(weight, _weight(levels)):
            return -np.inf
        total += purity(search.criterion, pooled(search.criterion, levels.sides[side]), weight)
    return total


@helper
def _try_every_division(levels: Levels, count: int, search: Search, best: float) -> float:
    """Walk a Gray code, in which each step moves one level. The last level stays right."""
    best_step = 0
    for step in range(1, 1 << (count - 1)):
        index = 0
        while not (step >> index) & 1:
            index += 1
        _move(levels, index)
        found = _purity_of_sides(levels, search)
        if found > best + search.tolerance:
            best, best_step = found, step
    members = best_step ^ (best_step >> 1)
    for index in range(count):
        levels.left[index] = (members >> index) & 1
    return best


@helper
def _cut_in_key_order(levels: Levels, count: int, search: Search, best: float) -> float:
    sort_by_key(levels.order, levels.key, count)
    best_cut = 0
    for cut in range(1, count):
        _move(levels, levels.order[cut - 1])
        found = _purity_of_sides(levels, search)
        if found > best + search.tolerance:
            best, best_cut = found, cut
    for at in range(best_cut, count - 1):
        _move(levels, levels.order[at])
    return best


@helper
def _move_single_levels(levels: Levels, count: int, search: Search, best: float) -> float:
    for _ in range(_IMPROVING_PASSES):
        before = best
        for index in range(count):
            _move(levels, index)
            found = _purity_of_sides(levels, search)
            if found > best + search.tolerance:
                best = found
            else:
                _move(levels, index)
        if best == before:
            break
    return best


@helper
def _project_on_principal_axis(levels: Levels, count: int) -> None:
    """Power iteration, which never forms the classes-by-classes covariance."""
    mean, direction, following = levels.axis[0], levels.axis[1], levels.axis[2]
    for column in range(len(mean)):
        mean[column] = levels.sides[1, column] / _weight(levels)
        direction[column] = np.sin(1.0 + column * column)  # any start without symmetry
    for _ in range(_POWER_STEPS):
        centre = 0.0
        for column in range(len(mean)):
            centre += mean[column] * direction[column]
            following[column] = 0.0
        for index in range(count):
            along = 0.0
            for column in range(len(mean)):
                along += levels.sums[index, column] * direction[column]
            key = levels.key[index] = along / levels.weight[index] - centre
            for column in range(len(mean)):
                following[column] += key * levels.sums[index, column]
        largest = 1e-300
        for column in range(len(mean)):
            largest = max(largest, abs(following[column]))
        for column in range(len(mean)):
            direction[column] = following[column] / largest
