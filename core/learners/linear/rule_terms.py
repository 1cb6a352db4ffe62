"""The nodes of trees as 0/1 terms, and chosen ones folded back into trees."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Ints, sum_by
from core.data.table import Table
from core.model.routing import find_leaves
from core.model.subtrees import prune_nodes
from core.model.thresholds import Thresholds, with_used_thresholds
from core.model.tree import Nodes, Tree, ValueLeaves, parents


class Place(NamedTuple):
    """A rule: it covers the rows that pass through this node."""

    tree: int
    node: int


def _ends(right: Ints) -> list[int]:
    """Where each node's subtree ends, in preorder."""
    ends = list(range(1, len(right) + 1))
    for node in np.flatnonzero(right)[::-1]:
        ends[node] = ends[right[node]]
    return ends


def coverage(trees: Sequence[Tree], places: Sequence[Place], values: Floats) -> Iterator[Flags]:
    """The rows that each rule covers. A tree is walked once for each run of its rules."""
    walked = None
    for tree, node in places:
        if tree != walked:
            nodes, walked = trees[tree].nodes, tree
            reached, ends = find_leaves(nodes, values), _ends(nodes.right)
        yield (node <= reached) & (reached < ends[node])


def rule_matrix(trees: Sequence[Tree], places: Sequence[Place], values: Floats) -> Flags:
    """[rule, row]"""
    row = np.dtype((np.bool_, (values.shape[1],)))
    return np.fromiter(coverage(trees, places, values), row, len(places))


def distinct_rules(trees: Sequence[Tree], values: Floats) -> list[Place]:
    """Of rules that part the rows alike, keep the shortest, and then the narrowest."""
    places, depths = [], []
    for index, tree in enumerate(trees):
        depth = [0]
        for node, parent in enumerate(parents(tree.nodes.right)[1:], 1):
            depth.append(depth[parent] + 1)
            places.append(Place(index, node))
        depths += depth[1:]
    best: dict[bytes, tuple[int, int, Place]] = {}
    for place, length, covered in zip(places, depths, coverage(trees, places, values), strict=True):
        if 0 < (count := int(np.count_nonzero(covered))) < len(covered):
            parting, entry = np.packbits(covered ^ covered[0]).tobytes(), (length, count, place)
            best[parting] = min(best.get(parting, entry), entry)
    return sorted(place for _, _, place in best.values())


class Folded(NamedTuple):
    trees: list[Tree]
    thresholds: Thresholds | None
    places: list[Place]  # of the same rules, in these trees


def fold(
    trees: Sequence[Tree], places: Sequence[Place], coefficients: Floats, table: Table
) -> Folded:
    """Prune each tree to its rules; a leaf holds the sum of those above it. `places` ascend."""
    by_tree: dict[int, dict[int, float]] = {}
    for (tree, node), coefficient in zip(places, coefficients.tolist(), strict=True):
        by_tree.setdefault(tree, {})[node] = coefficient
    pruned, moved = list[Tree](), list[Place]()
    for tree, rules in by_tree.items():
        folded, numbers = _fold_tree(trees[tree].nodes, rules, table)
        moved += [Place(len(pruned), number) for number in numbers]
        pruned.append(folded)
    if not pruned:
        return Folded([], None, [])
    return Folded(*with_used_thresholds(pruned, len(table.features)), moved)


def _fold_tree(nodes: Nodes, rules: dict[int, float], table: Table) -> tuple[Tree, list[int]]:
    ends, every = np.array(_ends(nodes.right)), np.arange(len(nodes.right))
    sums, is_split = np.zeros(len(every)), np.zeros(len(every), np.bool_)
    for node, coefficient in rules.items():
        sums[node : ends[node]] += coefficient
        is_split |= (every < node) & (node < ends)
    pruned, kept, _ = prune_nodes(nodes, is_split)
    reached, is_leaf = find_leaves(pruned, table.values), pruned.right == 0
    weight = sum_by(reached, table.weights, len(is_leaf))[is_leaf]
    rows = np.bincount(reached, minlength=len(is_leaf))[is_leaf].astype(np.float64)
    leaves = ValueLeaves(weight, sums[kept][is_leaf])
    tree = Tree(pruned, leaves, None if (rows == weight).all() else rows)
    return tree, (np.cumsum(kept) - 1)[list(rules)].tolist()
