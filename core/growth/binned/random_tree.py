"""Grow one tree of a forest depth first, on a few random features per node."""

from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Indexes, Ints, Longs
from core.growth.binned.bins import BinnedTable
from core.growth.binned.class_cuts import NodeClasses, best_class_cut, sort_rows
from core.growth.binned.occupied import Buckets, Column, Words, total_bins
from core.growth.binned.splits import (
    NO_GAIN,
    ROWS,
    Bins,
    SideLimits,
    Split,
    Sums,
    TreeBuffer,
    best_cut,
    describe,
    divide,
    mark,
    no_split,
    sides_to_try,
    sort_by_mean,
    write_node,
    write_split,
)
from core.kernels import inline, int64, kernel
from core.model.coding import Codes, Coding
from core.model.tree import ClassLeaves, Tree, ValueLeaves

# Up to this many cache lines, a node reads its rows' codes together.
_ROW_WISE_LINES = 8192
# A side that is lighter than this share of its node would have a gain made of rounding.
_LIGHTEST_SIDE = 1e-7


class Shape(NamedTuple):
    features_per_split: int
    min_split: int
    min_leaf: int
    max_depth: int


class _Sample(NamedTuple):
    coding: Coding
    by_row: Codes  # both flat
    by_feature: Codes
    outcomes: Floats
    weights: Floats  # zero for a row that was not drawn
    rows: Indexes


class _Work(NamedTuple):
    stack: Longs  # nodes to grow: rows from and to, depth, parent
    random: Words
    features: Indexes  # shuffled as they are drawn
    targets: Floats  # a weight and a response per position in the node
    buckets: Buckets
    bins: Bins
    classes: NodeClasses
    listed: Ints
    marks: Flags
    spare: Indexes


class _Leaves(NamedTuple):
    node_of_row: Indexes
    # With two classes or none, per leaf: the weight, its first outcome, the responses around that.
    moments: Floats
    # With more, as in ClassLeaves, but in no order within a leaf.
    cell: Longs
    weight: Floats


def grow_random_tree(
    binned: BinnedTable,
    outcomes: Floats,
    classes: int,
    weights: Floats,
    shape: Shape,
    random: np.random.Generator,
) -> tuple[Tree, Indexes]:
    """Grow on the rows that have weight. Return the tree, and the node where each of them ended."""
    coding, drawn = binned.coding, np.flatnonzero(weights > 0)
    size, codes = len(drawn), int(coding.code_counts.max())
    most_leaves, many = max(1, size // shape.min_leaf), classes > 2
    seed = random.integers(2**64, dtype=np.uint64)
    node_classes = NodeClasses.with_room(classes, size, codes, random)
    level_room, count = 4 * size * int(coding.categorical.any()), 0
    while not count:
        flat = binned.by_row.ravel(), binned.by_feature.ravel()
        sample = _Sample(coding, *flat, outcomes, weights, drawn.astype(np.uint32))
        work = _Work(
            np.empty((shape.max_depth + 2, 4), np.int64),
            np.array([seed]),
            np.arange(len(binned.by_feature), dtype=np.uint32),
            np.empty(2 * size),
            Buckets.with_room(codes),
            Bins.with_room(min(codes, size)),
            node_classes,
            np.empty(codes, np.int32),
            np.zeros(codes, np.bool_),
            np.empty(size + 1, np.uint32),
        )
        buffer = TreeBuffer.with_room(most_leaves, level_room)
        leaves = _Leaves(
            np.zeros(len(weights), np.uint32),
            np.empty((most_leaves * (not many), 3)),
            np.empty(size * many, np.int64),
            np.empty(size * many),
        )
        count, cells = _grow(sample, shape, work, buffer, leaves)
        level_room *= 4
    nodes, gain = buffer.copy_of(count)
    return Tree(nodes, _finish(leaves, classes, count, cells), gain=gain), leaves.node_of_row


def _finish(leaves: _Leaves, classes: int, count: int, cells: int) -> ValueLeaves | ClassLeaves:
    if classes > 2:
        order = np.argsort(leaves.cell[:cells], kind="stable")
        return ClassLeaves(classes, leaves.cell[order], leaves.weight[order])
    weight, first, response = leaves.moments[:count].T
    if not classes:
        return ValueLeaves(weight.copy(), first + response / weight)
    counts = np.column_stack([(1 - first) * weight - response, first * weight + response])
    return ClassLeaves.from_counts(np.maximum(counts, 0.0))


@kernel
def _grow(
    sample: _Sample, shape: Shape, work: _Work, tree: TreeBuffer, leaves: _Leaves
) -> tuple[int, int]:
    """Return the numbers of leaves and cells; no leaves if the room for levels ran out."""
    stack, coding, classes = work.stack, sample.coding, work.classes
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, len(sample.rows), 0, -1
    node, pending, leaf, cells = int64(0), 1, 0, 0
    while pending:
        pending -= 1
        low, high = stack[pending, 0], stack[pending, 1]
        rows, depth = sample.rows[low:high], stack[pending, 2]
        write_node(tree.nodes, node, stack[pending, 3])
        if len(classes.label) > 2:
            whole, kinds = _load_classes(sample, rows, work.targets, classes)
        else:
            whole, kinds = _load_numbers(sample, rows, work.targets)
        split = no_split()
        if kinds > 1 and len(rows) >= shape.min_split and depth < shape.max_depth:
            split = _find_split(sample, shape, work, rows, whole, kinds)
        if split.gain == NO_GAIN:
            for row in rows:
                leaves.node_of_row[row] = node
            if len(classes.label) > 2:
                for number in range(kinds):
                    leaves.cell[cells] = leaf * len(classes.label) + classes.label[number]
                    leaves.weight[cells] = classes.weight[number]
                    cells += 1
            else:
                moments = leaves.moments[leaf]
                moments[0], moments[2] = whole.weight, whole.response
                moments[1] = sample.outcomes[rows[0]]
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
def _load_numbers(sample: _Sample, rows: Indexes, targets: Floats) -> tuple[Sums, int]:
    """Gather the targets around the first; also return 1 if they are all equal, and 2 if not."""
    first, weight, response, varies = sample.outcomes[rows[0]], 0.0, 0.0, False
    for at in range(len(rows)):
        row_weight, offset = sample.weights[rows[at]], sample.outcomes[rows[at]] - first
        targets[2 * at], targets[2 * at + 1] = row_weight, row_weight * offset
        weight += row_weight
        response += row_weight * offset
        varies |= offset != 0
    return Sums(weight, response, float(len(rows))), 1 + varies


@inline
def _load_classes(
    sample: _Sample, rows: Indexes, targets: Floats, classes: NodeClasses
) -> tuple[Sums, int]:
    """Also return how many classes occur. If two do, the responses are those of a 0/1 target."""
    count, weight, response = 0, 0.0, 0.0
    for at in range(len(rows)):
        label, row_weight = np.uint32(sample.outcomes[rows[at]]), sample.weights[rows[at]]
        if classes.number_of[label] == 0:
            classes.label[count], classes.weight[count] = label, 0.0
            classes.number_of[label] = count = count + 1
        number = classes.by_position[at] = np.uint32(classes.number_of[label] - 1)
        classes.weight[number] += row_weight
        targets[2 * at], targets[2 * at + 1] = row_weight, row_weight * classes.projection[number]
        weight += row_weight
        response += row_weight * classes.projection[number]
    for seen in classes.label[:count]:
        classes.number_of[seen] = 0
    return Sums(weight, response, float(len(rows))), count


@inline
def _column(sample: _Sample, shape: Shape, rows: Indexes, feature: int) -> Column:
    width, code_count = sample.coding.width, int64(sample.coding.code_counts[feature])
    lines_per_row = min(shape.features_per_split, 1 + width * sample.by_row.itemsize // 64)
    if len(rows) * lines_per_row <= _ROW_WISE_LINES:
        return Column(sample.by_row[feature:], width, code_count)
    return Column(sample.by_feature[feature * len(sample.weights) :], int64(1), code_count)


@inline
def _draw_feature(work: _Work, drawn: int) -> int:
    """One step of a Fisher-Yates shuffle, by Knuth's linear congruential generator."""
    features = work.features[drawn:]
    state = work.random[0] = work.random[0] * np.uint64(6364136223846793005) + np.uint64(1)
    pick = ((state >> np.uint64(32)) * np.uint64(len(features))) >> np.uint64(32)
    features[0], features[pick] = features[pick], features[0]
    return int64(features[0])


@inline
def _find_split(
    sample: _Sample, shape: Shape, work: _Work, rows: Indexes, whole: Sums, kinds: int
) -> Split:
    """Features are drawn past their number until one of them varies in the node."""
    limits = SideLimits(float(shape.min_leaf), _LIGHTEST_SIDE * whole.weight, 0.0)
    classes, best, varied = work.classes, no_split(), False
    for drawn in range(len(work.features)):
        if varied and drawn >= shape.features_per_split:
            break
        feature = _draw_feature(work, drawn)
        column, categorical = (
            _column(sample, shape, rows, feature),
            sample.coding.categorical[feature],
        )
        count = total_bins(column, rows, work.targets, work.buckets, work.bins.totals)
        if count < 2:
            continue
        varied = True
        totals = work.bins.totals[:count]
        if categorical:
            sort_by_mean(work.bins, count, 0.0)
            totals = work.bins.spare[:count]
        if kinds > 2:
            sort_rows(column, rows, totals, classes)
        for first in range(sides_to_try(totals, categorical)):
            if kinds > 2:
                positions = classes.sorted_positions[first * int(totals[0, ROWS]) : len(rows)]
                gain, left = best_class_cut(
                    totals[first:], positions, work.targets, classes, kinds, whole, limits
                )
            else:
                gain, left = best_cut(totals[first:], whole, limits)
                gain *= 2 if left and len(classes.label) else 1  # Gini is twice squared error
            if gain > best.gain:
                listed = work.listed[: count * categorical]
                best = describe(totals, first, left, whole, feature, gain, listed)
    return best


@inline
def _divide(
    sample: _Sample, shape: Shape, work: _Work, rows: Indexes, split: Split, listed: Ints
) -> int:
    column = _column(sample, shape, rows, split.feature)
    if len(listed) == 0:
        return divide(rows, column.codes, column.stride, split, work.marks[:0], work.spare)
    mark(listed, work.marks, True)
    left_count = divide(rows, column.codes, column.stride, split, work.marks, work.spare)
    mark(listed, work.marks, False)
    return left_count
