"""A node of a forest's tree: gathering its targets, and writing it down as a leaf."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Indexes, Longs
from core.growth.binned.class_cuts import NodeClasses
from core.growth.binned.splits import Sums
from core.kernels import inline
from core.model.coding import Codes, Coding


class Sample(NamedTuple):
    coding: Coding
    by_row: Codes  # both flat
    by_feature: Codes
    outcomes: Floats
    weights: Floats  # zero for a row that was not drawn


class Node(NamedTuple):
    sums: Sums
    kinds: int  # the classes in it; of numbers, 1 if all are equal and 2 if not
    impurity: float  # the sum of squares of the responses or, with more kinds, Gini


class Leaves(NamedTuple):
    """The arrays of ValueLeaves or of ClassLeaves, whichever the task needs."""

    weight: Floats
    value: Floats
    cell: Longs
    node_of_row: Indexes


@inline
def write_leaf(
    leaves: Leaves,
    leaf: int,
    cells: int,
    classes: NodeClasses,
    kinds: int,
    whole: Sums,
    first: float,
) -> int:
    """Return the cells now in use. With two classes or none, responses lie around `first`."""
    class_count = len(classes.label)
    if class_count == 0:
        leaves.weight[leaf] = whole.weight
        leaves.value[leaf] = first + whole.response / whole.weight
        return 0
    if class_count == 2:
        second_class = first * whole.weight + whole.response
        for label, weight in enumerate((whole.weight - second_class, second_class)):
            leaves.cell[cells], leaves.weight[cells] = 2 * leaf + label, weight
            cells += weight > 0
        return cells
    for number in range(kinds):  # an insertion sort
        cell, at = leaf * class_count + classes.label[number], cells + number
        while at > cells and leaves.cell[at - 1] > cell:
            leaves.cell[at], leaves.weight[at] = leaves.cell[at - 1], leaves.weight[at - 1]
            at -= 1
        leaves.cell[at], leaves.weight[at] = cell, classes.weight[number]
    return cells + kinds


@inline
def load_numbers(sample: Sample, rows: Indexes, targets: Floats) -> Node:
    """Gather the targets around the first."""
    first, weight, response, squares = sample.outcomes[rows[0]], 0.0, 0.0, 0.0
    for at in range(len(rows)):
        row_weight, offset = sample.weights[rows[at]], sample.outcomes[rows[at]] - first
        targets[2 * at], targets[2 * at + 1] = row_weight, row_weight * offset
        weight += row_weight
        response += row_weight * offset
        squares += row_weight * offset * offset
    impurity = squares - response * response / weight
    return Node(Sums(weight, response, float(len(rows))), 1 + (squares > 0), impurity)


@inline
def load_classes(sample: Sample, rows: Indexes, targets: Floats, classes: NodeClasses) -> Node:
    """If just two classes occur, the responses are those of a 0/1 target."""
    count = 0
    for at in range(len(rows)):
        label = np.uint32(np.int64(sample.outcomes[rows[at]]))
        if classes.number_of[label] == 0:
            classes.label[count] = label
            classes.number_of[label] = count = count + 1
        number = classes.by_position[at] = np.uint32(classes.number_of[label] - 1)
        row_weight = sample.weights[rows[at]]
        targets[2 * at], targets[2 * at + 1] = row_weight, row_weight * classes.projection[number]
    for seen in range(count):
        classes.number_of[classes.label[seen]], classes.weight[seen] = 0, 0.0
    for at in range(len(rows)):
        classes.weight[classes.by_position[at]] += targets[2 * at]
    weight = response = squares = 0.0
    for seen in range(count):
        weight += classes.weight[seen]
        squares += classes.weight[seen] ** 2
        response += classes.weight[seen] * classes.projection[seen]
    impurity = (weight - squares / weight) / (2 if count == 2 else 1)
    return Node(Sums(weight, response, float(len(rows))), count, impurity)
