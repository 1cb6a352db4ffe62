"""The one tree type that every learner yields.

Nodes are numbered in preorder, so a node's left child is the next node. Things that come in
varying numbers (a node's rules, a rule's levels) lie end to end in one array, and a `*_start`
array with one extra entry says where each owner's share begins.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Ints, Longs
from core.kernels import kernel

MISSING_LEVEL = -1  # a rule may list it, to place missing values itself
MAX_DEPTH = 1_000
MAX_SURROGATES = 100
# Nodes in a tree. In a single tree, nodes times classes: it keeps a dense table of that size.
MAX_TREE_CELLS = 10_000_000


class Rules(NamedTuple):
    """Tests of one feature. A rule with levels is categorical; any other has a threshold."""

    feature: Ints
    threshold: Floats  # smaller values go left, the threshold itself goes right
    flipped: Flags  # swaps those sides, as a surrogate may need
    level_start: Ints
    levels: Ints  # ascending within a rule; it cannot place a level that is not listed
    level_left: Flags


class Nodes(NamedTuple):
    """Where rows go. A node's first rule is its split and the others are its surrogates."""

    right: Ints  # 0 in a leaf
    missing_left: Flags  # the side for a row that no rule can place
    rule_start: Ints
    rules: Rules


class ValueLeaves(NamedTuple):
    weight: Floats
    value: Floats


class ClassLeaves(NamedTuple):
    """The cells above zero of the [leaf, class] table of training weights."""

    classes: int
    cell: Longs  # leaf * classes + class, ascending
    weight: Floats

    @staticmethod
    def from_counts(counts: Floats) -> "ClassLeaves":
        cell = np.flatnonzero(counts)
        return ClassLeaves(counts.shape[1], cell, counts.ravel()[cell])

    def counts(self) -> Floats:
        counts = np.zeros((self.cell[-1] // self.classes + 1, self.classes))
        counts.ravel()[self.cell] = self.weight
        return counts

    def commonest(self) -> Ints:
        """Each leaf's heaviest class; of level ones, the earlier."""
        label = np.empty(self.cell[-1] // self.classes + 1, np.int32)
        _commonest(self, label)
        return label


@kernel
def _commonest(leaves: ClassLeaves, label: Ints) -> None:
    leaf, most = -1, 0.0
    for at in range(len(leaves.cell)):
        if leaves.cell[at] >= (leaf + 1) * leaves.classes:
            leaf, most = leaf + 1, 0.0
        if leaves.weight[at] > most:
            label[leaf], most = leaves.cell[at] - leaf * leaves.classes, leaves.weight[at]


@dataclass(frozen=True)
class Tree:
    nodes: Nodes
    leaves: ValueLeaves | ClassLeaves  # in preorder
    leaf_rows: Floats | None = None  # only where rows and weights differ
    gain: Floats | None = None  # per rule: the impurity removed, or a surrogate's share of it
    agreement: Floats | None = None  # per rule: the share of weight placed as the split places it
    spread: Floats | None = None  # per leaf: the targets' standard deviation, in the model's unit
    cuts: Ints | None = None  # per rule, as in the document; an ensemble's trees have them
    p_value: Floats | None = None  # per split: of the test that chose its feature, adjusted

    @property
    def is_leaf(self) -> Flags:
        return np.equal(self.nodes.right, 0)

    @property
    def leaf_count(self) -> int:
        return (len(self.nodes.right) + 1) // 2


class NodeTotals(NamedTuple):
    """What the training rows in each node add up to."""

    rows: Floats
    weight: Floats
    summary: Floats  # [node, class] weights, or one column that holds the mean


def node_totals(tree: Tree) -> NodeTotals:
    right, leaves = tree.nodes.right, tree.leaves
    if isinstance(leaves, ClassLeaves):
        summary = sum_over_leaves(right, leaves.counts())
        weight = summary.sum(axis=1)
    else:
        offset = leaves.value[0]  # so that a large common offset costs no precision
        moments = np.column_stack([leaves.weight, leaves.weight * (leaves.value - offset)])
        weight, moment = sum_over_leaves(right, moments).T
        summary = (offset + moment / weight)[:, None]
        summary[tree.is_leaf, 0] = leaves.value
    if tree.leaf_rows is None:
        return NodeTotals(weight, weight, summary)
    return NodeTotals(sum_over_leaves(right, tree.leaf_rows[:, None])[:, 0], weight, summary)


def sum_over_leaves(right: Ints, by_leaf: Floats) -> Floats:
    """Turn a [leaf, column] table into a [node, column] table of the sums below each node."""
    by_node = np.empty((len(right), by_leaf.shape[1]))
    by_node[right == 0] = by_leaf
    _add_children(right, by_node)
    return by_node


@kernel
def _add_children(right: Ints, by_node: Floats) -> None:
    for node in range(len(right) - 1, -1, -1):
        if right[node]:
            for column in range(by_node.shape[1]):
                by_node[node, column] = by_node[node + 1, column] + by_node[right[node], column]


def parents(right: Ints) -> Ints:
    """Each node's parent; -1 for the root."""
    parent = np.full(len(right), -1, np.int32)
    splits = np.flatnonzero(right)
    parent[splits + 1] = parent[right[splits]] = splits
    return parent


def link_children(is_split: Flags) -> tuple[Ints, int]:
    """Find the right children, and the depth, of the whole tree with this preorder shape."""
    right, end, height = np.zeros((3, len(is_split)), np.int32)
    _link_children(is_split, right, end, height)
    return right.copy(), int(height[0])


@kernel
def _link_children(is_split: Flags, right: Ints, end: Ints, height: Ints) -> None:
    for node in range(len(is_split) - 1, -1, -1):
        end[node] = node + 1
        if is_split[node]:
            right[node] = end[node + 1]
            end[node] = end[right[node]]
            height[node] = 1 + max(height[node + 1], height[right[node]])


def starts(sizes: Ints | Longs | Flags) -> Ints:
    """Where each owner's share begins, and where the last one ends."""
    start = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=start[1:])
    return start
