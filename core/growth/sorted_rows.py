"""A node's rows in the order of each feature, kept sorted from the root down.

The table is sorted once, for a tree and all its folds. A node owns one stretch of `rows`, and the
same stretch of each feature's `order`, which lists positions in the node, with missing values
last. Splitting renumbers the positions, so that a small node reads only small arrays:

    rows   7 8 9 12      rows 7 and 9 go left      rows   7 9 | 8 12
    order  3 2 1 0       ------------------->      order  1 0 | 1 0
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Indexes, Longs
from core.kernels import helper, inline, kernel

# In place of a node's first position: the feature has nothing more to offer in this branch.
SPENT = 0xFFFFFFFF


class SortedColumn(NamedTuple):
    """The rows of a node that have one feature, in its order."""

    order: Indexes
    rows: Indexes  # the node's, by position
    values: Floats  # the table's, by row


def sort_column(values: Floats, feature: int) -> Indexes:
    """Sort the table's rows by one feature; equal values keep the order of their rows."""
    # numpy's vectorised sort is several times faster than its stable one, but not with NaN.
    column = np.nan_to_num(values[feature], nan=np.inf)
    order, run, free = np.empty((3, len(column)), np.uint32)
    _settle_ties(column, np.argsort(column), run, free, order)
    return order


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
    moved = np.where(chosen, np.cumsum(chosen) - 1, SPENT).astype(np.uint32)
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
def count_useful(column: SortedColumn) -> int:
    """How many rows have the feature, given all of a node's rows; zero if they do not vary."""
    if column.order[0] == SPENT:
        return 0
    low, high = 0, len(column.order)
    if np.isnan(value_at(column, high - 1)):
        while low < high:
            middle = (low + high) >> 1
            if np.isnan(value_at(column, middle)):
                high = middle
            else:
                low = middle + 1
    first = column.values[column.rows[column.order[0]]]
    return high if high and value_at(column, high - 1) != first else 0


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
    below, above = value_at(column, at - 1), value_at(column, at)
    middle = below / 2 + above / 2  # halved first, so that it cannot overflow
    return middle if middle > below else above  # neighbouring doubles have no midpoint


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
