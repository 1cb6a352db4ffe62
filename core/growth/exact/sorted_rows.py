"""A node's rows in the order of each feature, kept sorted from the root down.

The table is sorted once, for a tree and all its folds. A node owns one stretch of `rows`, and the
same stretch of each feature's `order`, which lists positions in the node, with missing values
last. Splitting renumbers the positions, so that a small node reads only small arrays:

    rows   7 8 9 12      rows 7 and 9 go left      rows   7 9 | 8 12
    order  3 2 1 0       ------------------->      order  1 0 | 1 0
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Flags, Floats, Indexes, Longs
from core.kernels import helper, inline, int64, kernel
from core.model.thresholds import midpoint

# In place of a node's first position: the feature has nothing more to offer in this branch.
SPENT = 0xFFFFFFFF
_SMALL = 0xFFFF


class SortedColumn(NamedTuple):
    """The rows of a node that have one feature, in its order."""

    order: Indexes
    rows: Indexes  # the node's, by position
    values: Floats  # the table's, by row


def sort_column(values: Floats, feature: int) -> Indexes:
    """Sort the table's rows by one feature; equal values keep the order of their rows."""
    small = np.empty(values.shape[1], np.uint16)
    if _as_small_whole_numbers(values[feature], small):
        return np.argsort(small, kind="stable").astype(np.uint32)  # a radix sort
    # numpy's vectorised sort is several times faster than its stable one, but not with NaN.
    column = np.fmin(values[feature], np.inf)
    order, run, free = (np.empty(len(column), np.uint32) for _ in range(3))
    _settle_ties(column, np.argsort(column), run, free, order)
    return order


@kernel
def _as_small_whole_numbers(column: Floats, small: NDArray[np.uint16]) -> bool:
    for row in range(len(column)):
        value = column[row]
        if np.isnan(value):
            small[row] = _SMALL
        elif 0 <= value < _SMALL and value == np.floor(value):
            small[row] = value
        else:
            return False
    return True


@kernel
def _settle_ties(
    column: Floats, unstable: Longs, run: Indexes, free: Indexes, order: Indexes
) -> None:
    first = 0
    for at in range(len(column)):
        if column[unstable[at]] != column[unstable[first]]:
            first = at
        run[unstable[at]], free[at] = first, at
    for row in range(len(column)):
        order[free[run[row]]] = row
        free[run[row]] += 1


def select_rows(order: Indexes, chosen: Flags) -> Indexes:
    """The [feature, position] order of some of the table's rows."""
    count = np.count_nonzero(chosen)
    moved = np.full(len(chosen), SPENT, np.uint32)
    moved[chosen] = np.arange(count, dtype=np.uint32)
    selected = np.empty((len(order), count + 1), np.uint32)  # the last entry takes stray writes
    _select_rows(order, moved, selected)
    return selected


@kernel
def _select_rows(order: Indexes, moved: Indexes, selected: Indexes) -> None:
    for feature in range(len(order)):
        source, kept, count = order[feature], selected[feature], np.uint64(0)
        for at in range(len(source)):
            position = kept[count] = moved[source[at]]
            count += np.uint64(position != SPENT)


@inline
def value_at(column: SortedColumn, at: int) -> float:
    return float(column.values[column.rows[column.order[at]]])


@helper
def count_below(column: SortedColumn, limit: float) -> int:
    low, high = int64(0), len(column.order)
    while low < high:
        middle = (low + high) >> 1
        if value_at(column, middle) < limit:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def count_useful(column: SortedColumn) -> int:
    """How many rows have the feature, given all of a node's rows; zero if they do not vary."""
    if column.order[0] == SPENT:
        return 0
    count = len(column.order)
    if np.isnan(value_at(column, count - 1)):
        count = count_below(column, np.inf)
    return count if count and value_at(column, count - 1) != value_at(column, int64(0)) else 0


@helper
def run_end(column: SortedColumn, start: int) -> int:
    """Where the next larger value begins. Gallops, so a long run of ties costs a few reads."""
    value, low, step = value_at(column, start), start, 1
    while low + step < len(column.order) and value_at(column, low + step) == value:
        low += step
        step *= 2
    high = min(low + step, len(column.order))
    while high - low > 1:
        middle = (low + high) >> 1
        if value_at(column, middle) == value:
            low = middle
        else:
            high = middle
    return high


@helper
def threshold_before(column: SortedColumn, at: int) -> float:
    return midpoint(value_at(column, at - 1), value_at(column, at))


@helper
def divide_rows(rows: Indexes, right: Flags, moved: Indexes, spare: Indexes) -> int:
    """Put the left rows first, note each position's new place, and return how many went left."""
    left_count = 0
    for position in range(len(rows)):
        left_count += not right[position]
    next_left, next_right = 0, left_count
    for position in range(len(rows)):
        place = next_right if right[position] else next_left
        moved[position], spare[np.uint64(place)] = place, rows[position]
        next_left += not right[position]
        next_right += right[position]
    for position in range(len(rows)):
        rows[position] = spare[position]
    return left_count


@helper
def divide_order(order: Indexes, moved: Indexes, left_count: int, spare: Indexes) -> None:
    """Share one feature's order between the children, without a branch per row."""
    lefts = rights = np.uint64(0)
    boundary = np.uint32(left_count)
    for at in range(len(order)):
        place = moved[order[at]]
        order[lefts] = spare[rights] = place
        goes_right = np.uint64(place >= boundary)
        lefts += np.uint64(1) - goes_right
        rights += goes_right
    right_order = order[left_count:]
    for at in range(len(right_order)):
        right_order[at] = spare[at] - boundary
