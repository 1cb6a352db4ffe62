"""Exact path-dependent TreeSHAP (Lundberg, Erion and Lee 2018), by Gauss-Legendre quadrature.

On the way to a leaf, let `on` be 1 if the row meets all the conditions on a feature, and `share`
the part of the training weight that does. That feature's Shapley value from the leaf is

    value * (on - share) * integral from 0 to 1 of the product, over the path's other features,
    of (on * t + share * (1 - t)).

The product is a polynomial, so half as many points as there are features give it exactly. One pass
down and up a tree serves all its leaves, and a block of rows at a time.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial.legendre import leggauss

from core.arrays import Floats, Ints, Longs
from core.kernels import helper, inline, int64, kernel
from core.model.routing import LEFT, node_side
from core.model.tree import MAX_DEPTH, Nodes, Rules, starts

_SCRATCH_CELLS = 2**21
_MOST_ROWS = 64


class Edges(NamedTuple):
    """Per node, of the edge that leads to it. Depth 0 stands for no condition at all."""

    depth: Ints
    earlier: Ints  # the depth of the last edge above that tests the same feature
    end: Ints  # the first node after its subtree
    ratio: Floats  # its weight over its parent's


class Outputs(NamedTuple):
    """The leaves that give anything. With many classes few do, and the rest need no visit."""

    leaf: Longs  # ascending nodes
    value: Floats


class Grove(NamedTuple):
    """Trees end to end, as if they were one."""

    nodes: Nodes
    edges: Edges
    start: Ints  # per tree, and the end
    points: Ints  # per tree: how many make its integrals exact
    quadrature: Floats  # the rule of n points begins at n * (n - 1) / 2: [point, place or weight]
    depths: int

    @classmethod
    def of(cls, trees: Sequence[Nodes], weights: Floats) -> Self:
        """`weights` are those of all the nodes."""
        start, nodes = starts(np.array([len(tree.right) for tree in trees])), _joined(trees)
        edges = Edges._make([*np.zeros((3, len(weights)), np.int32), np.ones(len(weights))])
        points = np.ones(len(trees), np.int32)
        _describe_edges(
            nodes, weights, start, edges, points, np.zeros((2, MAX_DEPTH + 2), np.int64)
        )
        _find_ends(nodes.right, edges.end)
        quadrature = np.zeros((points.max() * (points.max() + 1) // 2, 2))
        for count in np.unique(points).tolist():
            places, masses = leggauss(count)
            quadrature[count * (count - 1) // 2 :][:count] = np.array([places + 1, masses]).T / 2
        return cls(nodes, edges, start, points, quadrature, int(edges.depth.max()) + 1)

    def sums(self, trees: Longs, outputs: Outputs, values: Floats) -> Floats:
        """Of the leaves that each row reaches in these trees."""
        sums = np.zeros(values.shape[1])
        _add_leaves(self.nodes, self.start[trees], outputs, values, sums)
        return sums

    def contributions(self, trees: Longs, outputs: Outputs, values: Floats) -> Floats:
        """[feature, row], of the sum of these trees."""
        depths, points = self.depths, int(self.points.max())
        size = int(np.clip(_SCRATCH_CELLS // (depths * points), 1, _MOST_ROWS))
        found = np.zeros(values.shape)
        for low in range(0, values.shape[1], size):
            block = np.ascontiguousarray(values[:, low : low + size])
            rows, sums = block.shape[1], np.zeros(block.shape)
            path = _Path(
                above=np.ones((depths, points, rows)),
                below=np.zeros((depths, points, rows)),
                on=np.ones((depths, rows)),
                goes_left=np.zeros((depths, rows)),
                share=np.ones(depths),
                node=np.zeros(depths, np.int64),
                feature=np.zeros(depths, np.int64),
            )
            _add_trees(self, trees, outputs, block, path, sums)
            found[:, low : low + size] = sums
        return found


class _Path(NamedTuple):
    """By depth, from the root to the node in hand."""

    above: Floats  # [depth, point, row]: the product of the factors down to here
    below: Floats  # [depth, point, row]: the leaves below, each its output times its product
    on: Floats  # [depth, row]
    goes_left: Floats  # [depth, row]
    share: Floats
    node: Longs
    feature: Longs  # of the edge that leads here


def _joined(trees: Sequence[Nodes]) -> Nodes:
    rules = Rules(*map(np.concatenate, zip(*(tree.rules for tree in trees), strict=True)))
    first = starts(np.array([len(tree.right) for tree in trees]))
    rights = [(tree.right + at) * (tree.right > 0) for tree, at in zip(trees, first, strict=False)]
    return Nodes(
        np.concatenate(rights),
        np.concatenate([tree.missing_left for tree in trees]),
        starts(np.concatenate([np.diff(tree.rule_start) for tree in trees])),
        rules._replace(
            level_start=starts(np.concatenate([np.diff(tree.rules.level_start) for tree in trees]))
        ),
    )


@kernel
def _describe_edges(
    nodes: Nodes, weights: Floats, start: Ints, edges: Edges, points: Ints, scratch: Longs
) -> None:
    feature_at, distinct_at = scratch[0], scratch[1]
    for tree in range(len(points)):
        for node in range(start[tree], start[tree + 1]):
            if nodes.right[node] == 0:
                continue
            depth, feature = edges.depth[node] + 1, nodes.rules.feature[nodes.rule_start[node]]
            earlier = depth - 1
            while earlier and feature_at[earlier] != feature:
                earlier -= 1
            feature_at[depth], distinct_at[depth] = feature, distinct_at[depth - 1] + (earlier == 0)
            points[tree] = max(points[tree], (distinct_at[depth] + 1) // 2)
            for child in (int64(node + 1), int64(nodes.right[node])):
                edges.depth[child], edges.earlier[child] = depth, earlier
                edges.ratio[child] = weights[child] / weights[node]


@kernel
def _find_ends(right: Ints, end: Ints) -> None:
    for node in range(len(right) - 1, -1, -1):
        end[node] = end[right[node]] if right[node] else node + 1


@helper
def _first_from(leaves: Longs, node: int) -> int:
    """The place of the first leaf that is not before this node."""
    low, high = int64(0), len(leaves)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if leaves[middle] < node else (low, middle)
    return low


@kernel
def _add_leaves(nodes: Nodes, roots: Ints, outputs: Outputs, values: Floats, sums: Floats) -> None:
    for root in roots:
        for row in range(len(sums)):
            node = int64(root)
            while nodes.right[node]:
                node = (
                    node + 1 if node_side(nodes, node, values, row) == LEFT else nodes.right[node]
                )
            at = _first_from(outputs.leaf, node)
            if at < len(outputs.leaf) and outputs.leaf[at] == node:
                sums[row] += outputs.value[at]


@kernel
def _add_trees(
    grove: Grove, trees: Longs, outputs: Outputs, values: Floats, path: _Path, sums: Floats
) -> None:
    nodes, edges = grove.nodes, grove.edges
    for tree in trees:
        count = int64(grove.points[tree])
        rule = grove.quadrature[count * (count - 1) // 2 : count * (count + 1) // 2]
        node, end, deepest = int64(grove.start[tree]), int64(grove.start[tree + 1]), int64(0)
        for at in range(_first_from(outputs.leaf, node), _first_from(outputs.leaf, end)):
            leaf = outputs.leaf[at]
            while node <= leaf:
                if edges.end[node] <= leaf:
                    node = int64(edges.end[node])
                    continue
                depth = int64(edges.depth[node])
                _ascend_to(path, deepest, depth, edges, rule, sums)
                path.node[depth], deepest = node, depth
                if depth:
                    parent = path.node[depth - 1]
                    path.feature[depth] = nodes.rules.feature[nodes.rule_start[parent]]
                    _descend(path, depth, edges, rule, outputs.value[at] if node == leaf else 0.0)
                if node < leaf:
                    _route(nodes, node, values, path.goes_left[depth])
                node += 1
        _ascend_to(path, deepest, int64(1), edges, rule, sums)


@inline
def _ascend_to(
    path: _Path, deepest: int, depth: int, edges: Edges, rule: Floats, sums: Floats
) -> None:
    """Finish the nodes of the path from the deepest up to this depth."""
    for finished in range(deepest, max(depth, 1) - 1, -1):
        _ascend(path, finished, edges, rule, sums[path.feature[finished]])


@helper
def _route(nodes: Nodes, node: int, values: Floats, goes_left: Floats) -> None:
    rules, rule = nodes.rules, nodes.rule_start[node]
    has_levels = rules.level_start[rule + 1] > rules.level_start[rule]
    if has_levels or nodes.rule_start[node + 1] > rule + 1:
        for row in range(len(goes_left)):
            goes_left[row] = node_side(nodes, node, values, row) == LEFT
        return
    column, threshold = values[rules.feature[rule]], rules.threshold[rule]
    missing_left = nodes.missing_left[node]
    for row in range(len(goes_left)):  # the same for a lone threshold, without branches
        goes_left[row] = (column[row] < threshold) | (np.isnan(column[row]) & missing_left)


@helper
def _descend(path: _Path, depth: int, edges: Edges, rule: Floats, output: float) -> None:
    """The feature's factor replaces the one that it had further up."""
    node = path.node[depth]
    earlier, ratio = edges.earlier[node], edges.ratio[node]
    was_on, on, goes_left = path.on[earlier], path.on[depth], path.goes_left[depth - 1]
    is_left = 1.0 if node == path.node[depth - 1] + 1 else 0.0
    for row in range(len(on)):
        on[row] = was_on[row] * (goes_left[row] == is_left)
    share_before = path.share[earlier]
    share = path.share[depth] = share_before * ratio
    for point in range(len(rule)):
        t = rule[point, 0]
        inverse = 1 / (t + share_before * (1 - t))
        if_was_on, if_on = share * (1 - t) * inverse, t * inverse
        parent, above = path.above[depth - 1, point], path.above[depth, point]
        below = path.below[depth, point]
        for row in range(len(on)):
            product = parent[row] * (if_was_on + if_on * on[row] if was_on[row] else ratio)
            above[row], below[row] = product, product * output


@helper
def _ascend(path: _Path, depth: int, edges: Edges, rule: Floats, sums: Floats) -> None:
    """Credit the leaves below to the feature, less what its earlier edge will credit for them."""
    earlier = edges.earlier[path.node[depth]]
    was_on, on = path.on[earlier], path.on[depth]
    share, share_before = path.share[depth], path.share[earlier]
    for point in range(len(rule)):
        t, mass = rule[point, 0], rule[point, 1]
        before = (1 - share_before) / (t + share_before * (1 - t))
        if_on = mass * ((1 - share) / (t + share * (1 - t)) - before)
        if_off = mass * (-1 / (1 - t) - before)
        below, parent = path.below[depth, point], path.below[depth - 1, point]
        for row in range(len(on)):
            sums[row] += below[row] * was_on[row] * (if_on if on[row] else if_off)
            parent[row] += below[row]
