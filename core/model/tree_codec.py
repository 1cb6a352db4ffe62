"""One tree to and from its part of the document.

Kernels check no bounds, so reading proves every index and length that they rely on.
"""

from collections.abc import Sized
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from core.arrays import Flags, Floats, Ints
from core.data.spec import Feature
from core.errors import InvalidInput
from core.model.checks import require, require_length
from core.model.schema import TreeDocument
from core.model.thresholds import Thresholds
from core.model.tree import (
    MAX_DEPTH,
    MAX_TREE_CELLS,
    ClassLeaves,
    Nodes,
    Rules,
    Tree,
    ValueLeaves,
    link_children,
    starts,
)

_LEAF, _LEFT, _RIGHT = np.frombuffer(b".LR", np.uint8)


def write_tree(tree: Tree, thresholds: Thresholds) -> bytes:
    nodes, rules, leaves = tree.nodes, tree.nodes.rules, tree.leaves
    is_leaf = tree.is_leaf
    surrogates = np.diff(nodes.rule_start)[~is_leaf] - 1
    optional: dict[str, Sized | None] = {
        "surrogates": surrogates if surrogates.any() else None,
        "flipped": np.flatnonzero(rules.flipped),
        "levels": rules.levels,
        "sides": _sides(rules.level_left).tobytes().decode(),
    }
    if isinstance(leaves, ClassLeaves):
        optional["counts"] = _plain(_run_lengths(leaves, tree.leaf_count))
    else:
        optional |= {"values": _plain(leaves.value), "weights": _plain(leaves.weight)}
    for key, per_leaf in (("rows", tree.leaf_rows), ("spreads", tree.spread)):
        optional[key] = None if per_leaf is None else _plain(per_leaf)
    optional |= {"gain": tree.gain, "agreement": tree.agreement, "p_values": tree.p_value}
    fields = {
        "shape": np.where(is_leaf, _LEAF, _sides(nodes.missing_left)).tobytes().decode(),
        "feature": rules.feature,
        "cut": thresholds.cuts(rules) if tree.cuts is None else tree.cuts,
    } | {key: value for key, value in optional.items() if value is not None and len(value)}
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)


def _sides(left: Flags) -> NDArray[np.uint8]:
    return np.asarray(np.where(left, _LEFT, _RIGHT))


def _plain(numbers: Floats) -> NDArray[Any]:
    """Whole numbers are written without a fraction."""
    whole = np.clip(numbers, -(2**53), 2**53).astype(np.int64)
    return whole if (whole == numbers).all() else np.ascontiguousarray(numbers)


def _run_lengths(leaves: ClassLeaves, leaf_count: int) -> Floats:
    zeros = np.diff(leaves.cell, prepend=-1, append=leaf_count * leaves.classes) - 1
    places = np.cumsum(1 + (zeros > 0)) - 1  # of each weight, after the entry for any zeros
    entries = np.empty(places[-1] + 1)
    entries[places - 1] = -zeros * (zeros > 1)
    entries[places[:-1]] = leaves.weight
    return entries[:-1]


class TreeReader:
    """Reads the trees of one document. Pointers in its errors start at the tree."""

    def __init__(
        self, features: tuple[Feature, ...], classes: int, table: Thresholds, single: bool
    ) -> None:
        """`classes` is 0 where leaves hold values."""
        self._classes, self._single = classes, single
        self._thresholds = table
        self._categorical = np.array([feature.kind == "categorical" for feature in features])
        self._level_counts = np.array([len(feature.levels) for feature in features])

    def read(self, tree: TreeDocument) -> Tree:
        cuts = _ints(tree.cut)
        nodes = self._nodes(tree, cuts)
        leaf_count, rule_count = (len(nodes.right) + 1) // 2, len(tree.feature)
        return Tree(
            nodes,
            self._class_leaves(tree, leaf_count)
            if self._classes
            else self._value_leaves(tree, leaf_count),
            _optional(tree.rows, leaf_count, "/rows", "leaf"),
            _optional(tree.gain, rule_count, "/gain", "rule"),
            _optional(tree.agreement, rule_count, "/agreement", "rule"),
            _optional(tree.spreads, leaf_count, "/spreads", "leaf"),
            cuts,
            _optional(tree.p_values, leaf_count - 1, "/p_values", "split"),
        )

    def _nodes(self, tree: TreeDocument, cuts: Ints) -> Nodes:
        most = MAX_TREE_CELLS // max(self._classes * self._single, 1)
        require(len(tree.shape) <= most, "/shape", f"This tree may have at most {most:,} nodes.")
        shape = _letters(tree.shape, b".LR", "/shape")
        is_split = shape != _LEAF
        open_branches = 1 + np.cumsum(2 * is_split.view(np.int8) - 1, dtype=np.int32)
        require(
            len(shape) > 0 and open_branches[-1] == 0 and open_branches[:-1].all(),
            "/shape",
            "The shape is not one whole tree: in preorder, each split has two children.",
        )
        right, depth = link_children(is_split)
        require(depth <= MAX_DEPTH, "/shape", f"The depth is {depth}; the limit is {MAX_DEPTH}.")
        rule_counts = is_split.astype(np.int32)
        if tree.surrogates:
            require(self._single, "/surrogates", "Only a single tree has surrogates.")
            require_length(tree.surrogates, len(shape) // 2, "/surrogates", "split")
            rule_counts[is_split] += _ints(tree.surrogates)
        rule_start = starts(rule_counts)
        rules = self._rules(tree, cuts, int(rule_start[-1]))
        if tree.flipped:
            own_rules = rule_start[:-1][is_split]
            require(not rules.flipped[own_rules].any(), "/flipped", "Only a surrogate is flipped.")
        return Nodes(right, shape == _LEFT, rule_start, rules)

    def _rules(self, tree: TreeDocument, cut: Ints, count: int) -> Rules:
        require_length(tree.feature, count, "/feature", "rule")
        require_length(tree.cut, count, "/cut", "rule")
        feature, table = _ints(tree.feature), self._thresholds
        _require_below(feature, len(self._categorical), "/feature", "features")
        categorical = self._categorical[feature]
        numeric = ~categorical
        _require_below(cut * numeric, np.diff(table.start)[feature] + categorical, "/cut", "cuts")
        threshold = np.zeros(count)
        threshold[numeric] = table.values[(table.start[feature] + cut)[numeric]]

        flipped = np.zeros(count, np.bool_)
        _require_below(_ints(tree.flipped), count, "/flipped", "rules")
        flipped[tree.flipped] = True
        require(not (flipped & categorical).any(), "/flipped", "Only a threshold is flipped.")

        sizes = cut[categorical]
        require(sizes.all(), "/cut", "A categorical rule lists at least one level.")
        require_length(tree.levels, int(sizes.sum()), "/levels", "level that `cut` counts")
        require_length(tree.sides, len(tree.levels), "/sides", "entry of `levels`")
        levels, level_start = _ints(tree.levels), starts(cut * categorical)
        known = np.repeat(self._level_counts[feature[categorical]], sizes)
        _require_below(levels, known, "/levels", "levels")
        rises = np.diff(levels, prepend=0) > 0
        rises[level_start[:-1][categorical]] = True
        require(rises.all(), "/levels", "A rule's levels are listed once each, ascending.")
        level_left = _letters(tree.sides, b"LR", "/sides") == _LEFT
        return Rules(feature, threshold, flipped, level_start, levels, level_left)

    def _value_leaves(self, tree: TreeDocument, count: int) -> ValueLeaves:
        require(not tree.counts, "/counts", "This model's trees have `values`, not `counts`.")
        require_length(tree.values, count, "/values", "leaf")
        require_length(tree.weights, count, "/weights", "leaf")
        return ValueLeaves(_floats(tree.weights), _floats(tree.values))

    def _class_leaves(self, tree: TreeDocument, count: int) -> ClassLeaves:
        require(
            not tree.values and not tree.weights,
            "/values",
            "This model's trees have `counts`, not `values` and `weights`.",
        )
        entries = _floats(tree.counts)
        spans = np.where(entries < 0, -entries, 1.0)
        require(
            (spans == np.floor(spans)).all() and spans.sum() == count * self._classes,
            "/counts",
            f"Expected {self._classes} weights for each of {count} leaves, where -n is n zeros.",
        )
        filled = entries > 0
        cell, weight = np.cumsum(spans.astype(np.int64))[filled] - 1, entries[filled]
        require(
            np.bincount(cell // self._classes, weight, count).min() > 1e-100,
            "/counts",
            "Every leaf needs weight in some class.",
        )
        return ClassLeaves(self._classes, cell, weight)


def _ints(entries: list[int]) -> Ints:
    return np.fromiter(entries, np.int32, len(entries))


def _floats(entries: list[float] | list[int]) -> Floats:
    return np.fromiter(entries, np.float64, len(entries))


def _optional(entries: list[float] | list[int], count: int, at: str, per: str) -> Floats | None:
    if not entries:
        return None
    require_length(entries, count, at, per)
    return _floats(entries)


def _letters(text: str, allowed: bytes, pointer: str) -> NDArray[np.uint8]:
    letters = text.encode()
    detail = f"Only the characters {allowed.decode()} may stand here."
    require(not letters.translate(None, allowed), pointer, detail)
    return np.frombuffer(letters, np.uint8)


def _require_below(indexes: Ints, limits: int | NDArray[Any], pointer: str, what: str) -> None:
    beyond = indexes >= limits
    if beyond.any():
        at = int(beyond.argmax())
        limit = np.broadcast_to(limits, indexes.shape)[at]
        detail = f"Index {indexes[at]} is out of range: there are {limit} {what}, counted from 0."
        raise InvalidInput(detail, f"{pointer}/{at}")
