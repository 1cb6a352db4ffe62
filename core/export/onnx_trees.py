"""An ensemble as the attributes of ONNX's TreeEnsemble operator (ai.onnx.ml, opset 5)."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Longs
from core.errors import InvalidInput
from core.model.model import Model
from core.model.tree import ClassLeaves, Nodes, Tree, starts

MAX_SPLITS = 5_000_000
MAX_MEMBERS = 20_000_000

_BRANCH_LT, _BRANCH_MEMBER = 1, 6
# In every set, and in no row. No set is then empty, and onnxruntime keeps each whole: it rewrites
# sets of small numbers as chains of tests, and merges those without regard to their leaves' class.
_NO_LEVEL = -2

Attributes = dict[str, NDArray[Any]]


def tree_attributes(model: Model) -> Attributes:
    parts: defaultdict[str, list[NDArray[Any]]] = defaultdict(list)
    splits = leaves = members = 0
    for index, tree in enumerate(model.trees):
        branches = _branches(tree.nodes) if tree.leaf_count > 1 else _no_branches()
        for targets, weights in _outputs(model, tree, index):
            copy = branches | {
                "tree_roots": np.array([splits]),
                "leaf_targetids": targets.astype(np.int16),
                "leaf_weights": weights,
            }
            for side in ("true", "false"):
                first = np.where(copy[f"nodes_{side}leafs"], leaves, splits).astype(np.int32)
                copy[f"nodes_{side}nodeids"] = copy[f"nodes_{side}nodeids"] + first
            for name, part in copy.items():
                parts[name].append(part)
            splits, leaves = splits + len(copy["nodes_modes"]), leaves + len(weights)
            members += len(copy["membership_values"])
            if splits > MAX_SPLITS or members > MAX_MEMBERS:
                raise InvalidInput(
                    f"This model is too large for ONNX: {index + 1:,} of its {len(model.trees):,} "
                    f"trees pass the limit of {MAX_SPLITS:,} splits or {MAX_MEMBERS:,} listed "
                    "levels. Score its document, or train with fewer trees or a larger min_leaf.",
                    "/format",
                )
    if not members:
        del parts["membership_values"]
    return {name: np.concatenate(parts.pop(name)) for name in list(parts)}


def _outputs(model: Model, tree: Tree, index: int) -> Iterator[tuple[Longs, Floats]]:
    """For each copy of a tree: the score that each leaf adds to, and how much.

    In ONNX a leaf adds to one score, so a tree is repeated for each class in its most mixed leaf.
    """
    leaves, count = tree.leaves, tree.leaf_count
    if not isinstance(leaves, ClassLeaves):
        yield np.full(count, index % model.target.score_count), leaves.value
    elif leaves.classes == 2:
        first, second = leaves.counts().T
        share = (second > first) * 1.0 if model.combine == "majority" else second / (first + second)
        yield np.zeros(count, np.int64), share
    elif model.combine == "majority":
        yield leaves.commonest().astype(np.int64), np.ones(count)
    else:
        leaf, label = np.divmod(leaves.cell, leaves.classes)
        shares, sizes = leaves.weight / np.bincount(leaf, leaves.weight)[leaf], np.bincount(leaf)
        for rank in range(sizes.max()):
            cell = starts(sizes)[:-1] + np.minimum(rank, sizes - 1)
            yield label[cell], shares[cell] * (rank < sizes)


def _branches(nodes: Nodes) -> Attributes:
    """A set holds the levels that leave the side of unlisted ones, and so may lead to the right."""
    rules, is_leaf = nodes.rules, nodes.right == 0
    split = np.flatnonzero(nodes.right)
    missing_left, sizes = nodes.missing_left[split], np.diff(rules.level_start)
    is_set = sizes > 0
    true_is_right = is_set & missing_left
    true = np.where(true_is_right, nodes.right[split], split + 1)
    false = np.where(true_is_right, split + 1, nodes.right[split])
    place = (np.where(is_leaf, np.cumsum(is_leaf), np.cumsum(~is_leaf)) - 1).astype(np.int32)

    is_member = rules.level_left != np.repeat(missing_left, sizes)
    ends = starts(is_member)[rules.level_start[1:][is_set]]
    closings = np.tile([_NO_LEVEL, np.nan], len(ends))
    members = np.insert(rules.levels[is_member].astype(np.float64), np.repeat(ends, 2), closings)
    return {
        "nodes_featureids": rules.feature,
        "nodes_modes": np.where(is_set, _BRANCH_MEMBER, _BRANCH_LT).astype(np.uint8),
        "nodes_splits": rules.threshold,
        "nodes_missing_value_tracks_true": missing_left & ~is_set,
        "nodes_truenodeids": place[true],
        "nodes_trueleafs": is_leaf[true],
        "nodes_falsenodeids": place[false],
        "nodes_falseleafs": is_leaf[false],
        "membership_values": members,
    }


def _no_branches() -> Attributes:
    """A tree of one leaf is written as a split with that leaf on both sides."""
    zero, yes = np.zeros(1, np.int32), np.ones(1, np.bool_)
    return {
        "nodes_featureids": zero,
        "nodes_modes": np.array([_BRANCH_LT], np.uint8),
        "nodes_splits": np.zeros(1),
        "nodes_missing_value_tracks_true": yes,
        "nodes_truenodeids": zero,
        "nodes_trueleafs": yes,
        "nodes_falsenodeids": zero,
        "nodes_falseleafs": yes,
        "membership_values": np.empty(0),
    }
