"""Grow one tree of a forest depth first, on a few random features per node."""

from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Indexes, Ints, Longs, Words
from core.data.table import Table
from core.growth.binned.bins import BinnedTable
from core.growth.binned.class_cuts import NodeClasses, best_class_cut, list_cells, sharpen_responses
from core.growth.binned.occupied import Buckets, Column, total_bins
from core.growth.binned.random_nodes import (
    Leaves,
    Node,
    Sample,
    load_classes,
    load_numbers,
    write_leaf,
)
from core.growth.binned.sampling import Sampling, draw_sample
from core.growth.binned.splits import (
    NO_GAIN,
    Bins,
    SideLimits,
    Split,
    best_cut,
    divide,
    level_split,
    mark,
    no_split,
    number_split,
    sides_to_try,
    sort_by_mean,
)
from core.growth.binned.tree_buffer import TreeBuffer, write_node, write_split
from core.growth.chance import bits_at, draw, draw_below
from core.kernels import inline, int64, kernel
from core.model.tree import ClassLeaves, Tree, ValueLeaves

# Up to this many cache lines, a node reads its rows' codes together.
_ROW_WISE_LINES = 8192
_SMALL_NODE_ROWS = 256
_FEW_LEVELS = 24  # among so few, a random order of the classes finds a good division often enough
# Levels sorted by their own means gain this many variances each from pure noise. It is taken off
# their gain, or a feature with many levels would win splits that it does not deserve.
_CHANCE_GAIN = 2 / np.pi
# A side that is lighter than this share of its node would have a gain made of rounding.
_LIGHTEST_SIDE = 1e-7


class Shape(NamedTuple):
    features_per_split: int
    min_split: int
    min_leaf: int
    max_depth: int


class _Work(NamedTuple):
    rows: Indexes
    stack: Longs  # nodes to grow: rows from and to, depth, parent
    random: Words
    features: Indexes  # shuffled as they are drawn
    constant_until: Longs  # per feature: the end of the rows of a node in which it does not vary
    targets: Floats  # a weight and a response per position in the node
    buckets: Buckets
    bins: Bins
    classes: NodeClasses
    listed: Ints
    marks: Flags
    spare: Indexes


class RandomTrees:
    """Grows tree after tree in the same arrays, so each thread needs its own."""

    def __init__(self, table: Table, binned: BinnedTable, sampling: Sampling, shape: Shape) -> None:
        coding, classes, rows = binned.coding, len(table.target.classes), len(table)
        size = min(rows, sampling.draws * (len(sampling.group_start) - 1))
        codes = int(coding.code_counts.max())
        self._fixed, self._classes = (sampling, table.weights, shape), classes
        self._most_leaves = max(1, size // shape.min_leaf)
        self._buffer = TreeBuffer.with_room(self._most_leaves, size * int(coding.categorical.any()))
        flat = binned.by_row.ravel(), binned.by_feature.ravel()
        self._sample = Sample(coding, *flat, table.outcomes, np.empty(rows))
        self._work = _Work(
            np.empty(size + 1, np.uint32),
            np.empty((shape.max_depth + 2, 4), np.int64),
            np.empty(1, np.uint64),
            np.empty(len(table.features), np.uint32),
            np.empty(len(table.features), np.int64),
            np.empty(2 * size),
            Buckets.with_room(codes),
            Bins.with_room(min(codes, size)),
            NodeClasses.with_room(classes, size, codes),
            np.empty(codes, np.int32),
            np.zeros(codes, np.bool_),
            np.empty(size + 1, np.uint32),
        )
        self._leaves = Leaves(
            np.empty(size + 1),
            np.empty(0 if classes else size),
            np.empty(size + 1 if classes else 0, np.int64),
            np.zeros(rows, np.uint32),
        )
        # Of the latest tree: each row's weight, and the node where it ended if it has any.
        self.weights, self.node_of_row = self._sample.weights, self._leaves.node_of_row

    def grow(self, seed: int, index: int) -> Tree:
        while True:
            count, cells = _grow(
                seed, index, *self._fixed, self._sample, self._work, self._buffer, self._leaves
            )
            if count:
                break
            level_room = 2 * len(self._buffer.nodes.rules.levels)
            self._buffer = TreeBuffer.with_room(self._most_leaves, level_room)
        weight, value, cell, _ = self._leaves
        if self._classes:
            counts = ClassLeaves(self._classes, cell[:cells].copy(), weight[:cells].copy())
            return self._buffer.to_tree(count, counts)
        return self._buffer.to_tree(count, ValueLeaves(weight[:count].copy(), value[:count].copy()))


@kernel
def _grow(
    seed: int,
    index: int,
    sampling: Sampling,
    row_weights: Floats,
    shape: Shape,
    sample: Sample,
    work: _Work,
    tree: TreeBuffer,
    leaves: Leaves,
) -> tuple[int, int]:
    """Return the numbers of leaves and cells; no leaves if the room for levels ran out."""
    stack, coding, classes = work.stack, sample.coding, work.classes
    work.random[0] = bits_at(np.uint64(seed), np.uint64(index + 1))
    for feature in range(len(work.features)):
        work.features[feature], work.constant_until[feature] = feature, 0
    for number in range(2, len(classes.projection)):
        classes.projection[number] = 3 * draw(work.random) - 1
    drawn = draw_sample(sampling, row_weights, work.random, sample.weights, work.rows)
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, drawn, 0, -1
    node, pending, leaf, cells = int64(0), 1, int64(0), int64(0)
    while pending:
        pending -= 1
        low, high = stack[pending, 0], stack[pending, 1]
        rows, depth = work.rows[low:high], stack[pending, 2]
        write_node(tree.nodes, node, stack[pending, 3])
        if len(classes.label) > 2:
            loaded = load_classes(sample, rows, work.targets, classes)
        else:
            loaded = load_numbers(sample, rows, work.targets)
        split = no_split()
        if loaded.kinds > 1 and len(rows) >= shape.min_split and depth < shape.max_depth:
            split = _find_split(sample, shape, work, rows, high, loaded)
        if split.gain == NO_GAIN:
            for at in range(len(rows)):
                leaves.node_of_row[rows[at]] = node
            first = sample.outcomes[rows[0]]
            cells = write_leaf(leaves, leaf, cells, classes, loaded.kinds, loaded.sums, first)
            leaf += 1
        else:
            listed = work.listed[: split.cut * coding.categorical[split.feature]]
            rules = tree.nodes.rules
            if rules.level_start[node - leaf] + len(listed) > len(rules.levels):
                return 0, 0
            write_split(tree, node, split, listed, coding, work.bins)
            middle = low + _divide(sample, shape, work, rows, split, listed)
            stack[pending, 0], stack[pending, 2], stack[pending, 3] = middle, depth + 1, node
            stack[pending + 1, 0], stack[pending + 1, 1] = low, middle
            stack[pending + 1, 2], stack[pending + 1, 3] = depth + 1, -1
            pending += 2
        node += 1
    return leaf, cells


@inline
def _column(sample: Sample, shape: Shape, rows: Indexes, feature: int) -> Column:
    width, code_count = sample.coding.width, int64(sample.coding.code_counts[feature])
    lines_per_row = min(shape.features_per_split, 1 + width * sample.by_row.itemsize // 64)
    if len(rows) * lines_per_row <= _ROW_WISE_LINES:
        return Column(sample.by_row[feature:], width, code_count)
    return Column(sample.by_feature[feature * len(sample.weights) :], int64(1), code_count)


@inline
def _draw_feature(work: _Work, drawn: int) -> int:
    """One step of a Fisher-Yates shuffle."""
    features = work.features[drawn:]
    pick = draw_below(work.random, len(features))
    features[0], features[pick] = features[pick], features[0]
    return int64(features[0])


@inline
def _find_split(
    sample: Sample, shape: Shape, work: _Work, rows: Indexes, end: int, node: Node
) -> Split:
    """If none of the drawn features varies, a small node ends, as in Breiman's forest.

    A large one draws on, or a table of mostly constant columns would give stumps.
    """
    whole, kinds, impurity = node
    limits = SideLimits(float(shape.min_leaf), _LIGHTEST_SIDE * whole.weight, 0.0)
    classes, best, may_end = work.classes, no_split(), len(rows) <= _SMALL_NODE_ROWS
    perfect = (1 - _LIGHTEST_SIDE) * impurity
    chance_per_level = _CHANCE_GAIN * impurity / (len(rows) * (kinds - 1))
    for drawn in range(len(work.features)):
        if best.gain >= perfect or (may_end and drawn >= shape.features_per_split):
            break
        feature = _draw_feature(work, drawn)
        if end <= work.constant_until[feature]:  # nodes grow from left to right
            continue
        column, categorical = (
            _column(sample, shape, rows, feature),
            sample.coding.categorical[feature],
        )
        count = total_bins(column, rows, work.targets, work.buckets, work.bins.totals)
        if count < 2:
            work.constant_until[feature] = end
            continue
        may_end = True
        totals = work.bins.totals[:count]
        if categorical and kinds > 2 and count > _FEW_LEVELS:
            list_cells(column, rows, work.targets, totals, classes, kinds)
            sharpen_responses(totals, classes, kinds, whole)
        if categorical:
            sort_by_mean(work.bins, count, 0.0)
            totals = work.bins.spare[:count]
        if kinds > 2:
            list_cells(column, rows, work.targets, totals, classes, kinds)
        by_chance = (count - 2) * chance_per_level if categorical else 0.0
        for first in range(sides_to_try(totals, categorical)):
            to_beat = best.gain + by_chance if best.gain >= 0 else NO_GAIN
            if kinds > 2:
                gain, left = best_class_cut(totals, first, classes, kinds, whole, limits, to_beat)
            else:
                gain, left = best_cut(totals[first:], whole, limits, to_beat)
            if left and categorical:
                gain = max(gain - by_chance, 0.0)
                best = level_split(totals, left, whole, feature, gain, work.listed, False)
            elif left:
                best = number_split(totals, first, left, whole, feature, gain)
    if kinds == 2 and len(classes.label) and best.gain > 0:  # Gini is twice squared error
        return Split(2 * best.gain, best.feature, best.cut, best.missing_left, best.left)
    return best


@inline
def _divide(
    sample: Sample, shape: Shape, work: _Work, rows: Indexes, split: Split, listed: Ints
) -> int:
    column = _column(sample, shape, rows, split.feature)
    if len(listed) == 0:
        return divide(rows, column.codes, column.stride, split, work.marks[:0], work.spare)
    mark(listed, work.marks, True)
    left_count = divide(rows, column.codes, column.stride, split, work.marks, work.spare)
    mark(listed, work.marks, False)
    return left_count
