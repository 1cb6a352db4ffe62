"""Gini cuts for more than two classes, at a cost that does not grow with the classes.

A cell is some weight of one class in one bin: a single row or, in a node large enough to fill a
table of bins by classes, an entry of that table. One pass over the cells in bin order keeps the
two sums from which Gini follows for both sides: with L the left weights and T the node's,
sum((T - L)^2) = sum(T^2) - 2 sum(T L) + sum(L^2).
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Indexes
from core.growth.binned.occupied import Column
from core.growth.binned.splits import CODE, RESPONSE, ROWS, WEIGHT, SideLimits, Sums, allowed
from core.kernels import helper

_POWER_STEPS = 3


class NodeClasses(NamedTuple):
    """The classes in one node, numbered in the order in which its rows show them."""

    number_of: Indexes  # by class: its number plus one, or zero between nodes
    label: Indexes  # by number
    weight: Floats
    left_weight: Floats
    projection: Floats  # a score per number by which levels are ordered: 0, 1, then random ones
    by_position: Indexes
    next_place: Indexes  # by code
    table: Floats  # bins by classes; all zero between uses
    cell_class: Indexes
    cell_weight: Floats
    cell_start: Indexes  # by bin
    running: Floats  # [cell, sum(L^2) or sum(T L)]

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
            np.zeros(rows),
            np.empty(rows + 1, np.uint32),
            np.empty(rows + 1),
            np.zeros(codes + 1, np.uint32),
            np.empty((rows, 2)),
        )


@helper
def list_cells(
    column: Column,
    rows: Indexes,
    targets: Floats,
    totals: Floats,
    classes: NodeClasses,
    class_count: int,
) -> None:
    codes, stride, place = column.codes, np.uint64(column.stride), classes.next_place
    by_table, cells = 2 * len(totals) * class_count <= len(rows), np.uint64(0)
    for at in range(len(totals)):
        place[np.uint32(np.int64(totals[at, CODE]))] = at * class_count if by_table else cells
        cells += np.uint64(np.int64(totals[at, ROWS]))
        classes.cell_start[at + 1] = cells
    if not by_table:
        for at in range(len(rows)):
            code = codes[rows[at] * stride]
            cell, place[code] = place[code], place[code] + 1
            classes.cell_class[cell], classes.cell_weight[cell] = (
                classes.by_position[at],
                targets[2 * at],
            )
        return
    for at in range(len(rows)):
        classes.table[place[codes[rows[at] * stride]] + classes.by_position[at]] += targets[2 * at]
    cells = np.uint64(0)
    for at in range(len(totals)):
        entries = classes.table[at * class_count :]
        for number in range(class_count):
            classes.cell_class[cells], classes.cell_weight[cells] = number, entries[number]
            cells += np.uint64(entries[number] > 0)
            entries[number] = 0.0
        classes.cell_start[at + 1] = cells


@helper
def sharpen_responses(totals: Floats, classes: NodeClasses, class_count: int, whole: Sums) -> None:
    """Turn the random scores of the classes towards those that best tell the bins apart.

    This is power iteration on the listed cells, towards the bins' first principal component.
    """
    scores, start, centre = classes.left_weight, classes.cell_start, whole.response / whole.weight
    for _ in range(_POWER_STEPS):
        for number in range(class_count):
            scores[number] = 0.0
        for at in range(len(totals)):
            mean = (totals[at, RESPONSE] / totals[at, WEIGHT] - centre) / whole.weight
            for cell in range(start[at], start[at + 1]):
                scores[classes.cell_class[cell]] += mean * classes.cell_weight[cell]
        centre = 0.0
        for at in range(len(totals)):
            response = 0.0
            for cell in range(start[at], start[at + 1]):
                response += scores[classes.cell_class[cell]] * classes.cell_weight[cell]
            totals[at, RESPONSE] = response
            centre += response / whole.weight


@helper
def best_class_cut(
    totals: Floats,
    first: int,
    classes: NodeClasses,
    class_count: int,
    whole: Sums,
    limits: SideLimits,
    to_beat: float,
) -> tuple[float, int]:
    """As `best_cut` on the bins from `first`, once their cells are listed."""
    totals, start = totals[first:], classes.cell_start[first:]
    left_weight, running = classes.left_weight, classes.running
    whole_squares = squares = products = 0.0
    for number in range(class_count):
        left_weight[number] = 0.0
        whole_squares += classes.weight[number] ** 2
    for cell in range(start[0], start[len(totals) - 1]):
        number, moving = classes.cell_class[cell], classes.cell_weight[cell]
        before = left_weight[number]
        left_weight[number] = before + moving
        squares += moving * (2 * before + moving)
        products += moving * classes.weight[number]
        running[cell, 0], running[cell, 1] = squares, products
    unsplit = whole_squares / whole.weight
    best, count = unsplit + to_beat, 0
    weight = rows = 0.0
    for at in range(len(totals) - 1):
        weight += totals[at, WEIGHT]
        rows += totals[at, ROWS]
        last = np.uint32(start[at + 1] - 1)
        squares, products = running[last, 0], running[last, 1]
        right, right_squares = whole.weight - weight, whole_squares - 2 * products + squares
        purity = squares * right + right_squares * weight
        if purity > best * (weight * right) and allowed(rows, weight, whole, limits):
            best, count = purity / (weight * right), at + 1
    return max(best - unsplit, 0.0), count
