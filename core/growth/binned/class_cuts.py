"""Gini cuts for more than two classes, at a cost that does not grow with the classes.

There is no table of bins by classes. The rows are sorted by bin, and one pass over them keeps the
two sums from which Gini follows for both sides: with L the left weights and T the node's,
sum((T - L)^2) = sum(T^2) - 2 sum(T L) + sum(L^2).
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Indexes
from core.growth.binned.occupied import Column
from core.growth.binned.splits import CODE, ROWS, WEIGHT, SideLimits, Sums, allowed
from core.kernels import helper


class NodeClasses(NamedTuple):
    """The classes in one node, numbered in the order in which its rows show them."""

    number_of: Indexes  # by class: its number plus one, or zero between nodes
    label: Indexes  # by number
    weight: Floats
    left_weight: Floats
    projection: Floats  # a score per number by which levels are ordered: 0, 1, then random ones
    by_position: Indexes
    next_place: Indexes  # by code
    sorted_positions: Indexes
    running: Floats  # [sorted row, sum(L^2) or sum(T L)]

    @staticmethod
    def with_room(classes: int, rows: int, codes: int) -> "NodeClasses":
        rows *= classes > 2
        return NodeClasses(
            np.zeros(classes, np.uint32),
            np.empty(classes, np.uint32),
            np.empty(classes),
            np.empty(classes),
            np.arange(classes, dtype=np.float64),
            np.empty(rows, np.uint32),
            np.empty(codes, np.uint32),
            np.empty(rows, np.uint32),
            np.empty((rows, 2)),
        )


@helper
def sort_rows(column: Column, rows: Indexes, totals: Floats, classes: NodeClasses) -> None:
    next_place, place = classes.next_place, 0
    for at in range(len(totals)):
        next_place[np.uint32(totals[at, CODE])] = place
        place += int(totals[at, ROWS])
    for position in range(len(rows)):
        code = column.codes[rows[position] * np.uint64(column.stride)]
        classes.sorted_positions[next_place[code]] = position
        next_place[code] += 1


@helper
def best_class_cut(
    totals: Floats,
    positions: Indexes,
    targets: Floats,
    classes: NodeClasses,
    class_count: int,
    whole: Sums,
    limits: SideLimits,
    to_beat: float,
) -> tuple[float, int]:
    """As `best_cut`, given the sorted positions of these bins' rows."""
    left_weight, running = classes.left_weight, classes.running
    whole_squares = squares = products = 0.0
    for number in range(class_count):
        left_weight[number] = 0.0
        whole_squares += classes.weight[number] ** 2
    for at in range(len(positions)):
        number, moving = classes.by_position[positions[at]], targets[np.uint64(2 * positions[at])]
        before = left_weight[number]
        left_weight[number] = before + moving
        squares += moving * (2 * before + moving)
        products += moving * classes.weight[number]
        running[at, 0], running[at, 1] = squares, products
    unsplit = whole_squares / whole.weight
    best, count = unsplit + to_beat, 0
    weight = rows = 0.0
    for at in range(len(totals) - 1):
        weight += totals[at, WEIGHT]
        rows += totals[at, ROWS]
        squares, products = running[np.uint32(rows - 1), 0], running[np.uint32(rows - 1), 1]
        right, right_squares = whole.weight - weight, whole_squares - 2 * products + squares
        purity = squares * right + right_squares * weight
        if purity > best * (weight * right) and allowed(rows, weight, whole, limits):
            best, count = purity / (weight * right), at + 1
    return max(best - unsplit, 0.0), count
