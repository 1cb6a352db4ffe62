"""An ensemble's trees as 8-byte slots, for walking coded rows down them without branches.

A slot is a child (32 bits), a column (16) and a cut (16). A row moves to `child + (code > cut)`.
A leaf is its own child and tests the column that is always 0, which frees its cut to hold its
spread. Splits that need more room have a marker for a cut, and keep the rest in the words after
their two children.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Indexes, Ints, Longs, Words, sum_by
from core.kernels import helper, inline, int64, kernel
from core.model.coding import Coding
from core.model.tree import ClassLeaves, Nodes, Tree, starts

# The word after the children holds: the cut; the count and side of a list of codes; a bit per code.
WIDE_CUT, CODE_LIST, CODE_BITS = 0xFFFD, 0xFFFE, 0xFFFF
NO_MARKERS, ONLY_BITS, ANY_MARKERS = range(3)
_SMALL_SET_WORDS = 4
_MOST_RESERVED = 2**26  # entries
_COLUMN_SHIFT, _CUT_SHIFT = np.uint64(32), np.uint64(48)


class Shares(NamedTuple):
    """The class shares of leaves, end to end. Pure leaves have theirs in common."""

    start: Longs
    label: Ints
    share: Floats


class Layout(NamedTuple):
    # Per tree:
    start: Longs
    usual_depth: Ints
    markers: Ints  # NO_MARKERS, ONLY_BITS or ANY_MARKERS
    # Per slot:
    slots: Words
    output: Floats  # a number, the share of the second of two classes, or an index into shares
    shares: Shares


class LaidOut(NamedTuple):
    layout: Layout
    slot_of_node: Indexes


def lay_out(tree: Tree, coding: Coding, majority: bool) -> LaidOut:
    nodes, cuts = tree.nodes, tree.cuts
    assert cuts is not None
    marked = np.count_nonzero(coding.categorical[nodes.rules.feature] | (cuts >= WIDE_CUT))
    room = len(nodes.right) + marked * (1 + _SMALL_SET_WORDS) + len(nodes.rules.levels)
    slots, output = np.zeros(room, np.uint64), np.zeros(room)
    slot_of_node, depth = np.zeros((2, len(nodes.right)), np.uint32)
    by_leaf, weight, shares = _leaf_outputs(tree, majority)
    used, usual, markers = _fill(
        nodes, cuts, coding, by_leaf, weight, slots, output, slot_of_node, depth
    )
    if tree.spread is not None:
        slots[slot_of_node[tree.is_leaf]] |= tree.spread.astype(np.uint64) << _CUT_SHIFT
    per_tree = np.array([0, used]), np.array([usual], np.int32), np.array([markers], np.int32)
    return LaidOut(Layout(*per_tree, slots[:used], output[:used], shares), slot_of_node)


def _leaf_outputs(tree: Tree, majority: bool) -> tuple[Floats, Floats, Shares]:
    leaves, count = tree.leaves, tree.leaf_count
    no_shares = Shares(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0))
    if not isinstance(leaves, ClassLeaves):
        return leaves.value, leaves.weight, no_shares
    classes = leaves.classes
    if classes == 2:
        first, second = leaves.counts().T
        weight = first + second
        return (second > first) * 1.0 if majority else second / weight, weight, no_shares
    leaf, weight = leaves.cell // classes, sum_by(leaves.cell // classes, leaves.weight, count)
    sizes = np.bincount(leaf, minlength=count)
    mixed = (sizes > 1) & (not majority)
    listed = mixed[leaf]
    shares = Shares(
        starts(np.append(np.ones(classes, np.int64), sizes[mixed])).astype(np.int64),
        np.append(np.arange(classes), leaves.cell[listed] % classes).astype(np.int32),
        np.append(np.ones(classes), leaves.weight[listed] / weight[leaf[listed]]),
    )
    output = leaves.commonest().astype(np.float64)
    output[mixed] = classes + np.arange(np.count_nonzero(mixed))
    return output, weight, shares


@inline
def _slot(child: int, column: int, cut: int) -> np.uint64:
    return np.uint64(child) | np.uint64(column) << _COLUMN_SHIFT | np.uint64(cut) << _CUT_SHIFT


@inline
def parts_of(slot: np.uint64) -> tuple[np.uint64, np.uint64, np.uint64]:
    """The child, the column and the cut."""
    column = (slot >> _COLUMN_SHIFT) & np.uint64(0xFFFF)
    return slot & np.uint64(0xFFFFFFFF), column, slot >> _CUT_SHIFT


@kernel
def _fill(
    nodes: Nodes,
    cuts: Ints,
    coding: Coding,
    by_leaf: Floats,
    leaf_weight: Floats,
    slots: Words,
    output: Floats,
    slot_of_node: Indexes,
    depth: Indexes,
) -> tuple[int, int, int]:
    """Return the words in use, the mean depth at which training rows ended, and the markers."""
    markers = NO_MARKERS
    free, leaf, rule, weight, weighted_depth = 1, 0, 0, 0.0, 0.0
    for node in range(len(nodes.right)):
        slot, right = slot_of_node[node], nodes.right[node]
        if right == 0:
            slots[slot] = _slot(slot, coding.width - 1, 0)
            output[slot] = by_leaf[leaf]
            weight += leaf_weight[leaf]
            weighted_depth += leaf_weight[leaf] * depth[node]
            leaf += 1
            continue
        feature, cut, child = nodes.rules.feature[rule], int64(cuts[rule]), free
        slot_of_node[node + 1], slot_of_node[right] = child, child + 1
        depth[node + 1] = depth[right] = depth[node] + 1
        free += 2
        if coding.categorical[feature]:
            cut, words = _write_codes(nodes, node, rule, coding.code_counts[feature], slots[free:])
            free += words
        elif cut >= WIDE_CUT:
            slots[free], cut = cut, WIDE_CUT
            free += 1
        if cut >= WIDE_CUT:
            markers = max(markers, ONLY_BITS if cut == CODE_BITS else ANY_MARKERS)
        column = feature if nodes.missing_left[node] else coding.right_column[feature]
        slots[slot] = _slot(child, column, cut)
        rule += 1
    return free, int(weighted_depth / weight + 0.5), markers


@helper
def _write_codes(nodes: Nodes, node: int, rule: int, codes: int, words: Words) -> tuple[int, int]:
    """Write the codes that leave the side of unlisted ones; return the marker and words used."""
    rules, missing_left = nodes.rules, nodes.missing_left[node]
    first, end = rules.level_start[rule], rules.level_start[rule + 1]
    count = (codes + 63) // 64
    if count <= max(_SMALL_SET_WORDS, end - first):
        for word in range(count):
            words[word] = np.uint64(0) if missing_left else ~np.uint64(0)
        for at in range(first, end):
            code, other_side = rules.levels[at] + 1, rules.level_left[at] != missing_left
            words[code >> 6] ^= np.uint64(other_side) << np.uint64(code & 63)
        return CODE_BITS, count
    count = 0
    for at in range(first, end):
        if rules.level_left[at] != missing_left:
            count += 1
            words[count] = rules.levels[at] + 1
    words[0] = 2 * count + missing_left
    return CODE_LIST, count + 1


def join(trees: Iterable[Layout], count: int) -> Layout:
    """Append tree by tree, so that the whole is never held twice."""
    start, depths, markers, slots, output, share_start, label, share = (
        _Pile(count) for _ in range(8)
    )
    start.add(np.zeros(1, np.int64))
    share_start.add(np.zeros(1, np.int64))
    for tree in trees:
        start.add(tree.start[1:] + slots.size)
        depths.add(tree.usual_depth)
        markers.add(tree.markers)
        slots.add(tree.slots)
        output.add(tree.output + (share_start.size - 1))
        share_start.add(tree.shares.start[1:] + share.size)
        label.add(tree.shares.label)
        share.add(tree.shares.share)
    shares = Shares(share_start.whole(), label.whole(), share.whole())
    return Layout(
        start.whole(), depths.whole(), markers.whole(), slots.whole(), output.whole(), shares
    )


class _Pile:
    """An array that grows. It reserves generously, since memory costs nothing until it is used."""

    def __init__(self, parts: int) -> None:
        self._parts, self.size = parts, 0
        self._array: NDArray[Any] | None = None

    def add(self, part: NDArray[Any]) -> None:
        end = self.size + len(part)
        if self._array is None or end > len(self._array):
            expected = min(int(1.25 * self._parts * len(part)), _MOST_RESERVED)
            larger = np.empty(max(2 * end, expected), part.dtype)
            if self._array is not None:
                larger[: self.size] = self.whole()
            self._array = larger
        self._array[self.size : end] = part
        self.size = end

    def whole(self) -> NDArray[Any]:
        assert self._array is not None
        return self._array[: self.size]
