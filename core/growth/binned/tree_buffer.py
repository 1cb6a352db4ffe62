"""Writing down an ensemble's tree, node by node, as it is grown."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.growth.binned.splits import Bins, Split
from core.growth.sorting import sort_by_key
from core.kernels import inline
from core.model.coding import Coding
from core.model.tree import ClassLeaves, Nodes, Rules, Tree, ValueLeaves


class TreeBuffer(NamedTuple):
    """A tree as it is written in preorder. Its arrays are longer than the part in use."""

    nodes: Nodes
    gain: Floats
    cuts: Ints

    @staticmethod
    def with_room(leaves: int, levels: int) -> "TreeBuffer":
        rules = Rules(
            np.empty(leaves, np.int32),
            np.empty(leaves),
            np.zeros(leaves, np.bool_),
            np.zeros(leaves, np.int32),
            np.empty(levels, np.int32),
            np.empty(levels, np.bool_),
        )
        right, rule_start = np.empty((2, 2 * leaves), np.int32)
        rule_start[0] = 0
        nodes = Nodes(right, np.empty(2 * leaves, np.bool_), rule_start, rules)
        return TreeBuffer(nodes, np.empty(leaves), np.empty(leaves, np.int32))

    def to_tree(self, leaves: int, outputs: ValueLeaves | ClassLeaves) -> Tree:
        nodes, rules, count = self.nodes, self.nodes.rules, 2 * leaves - 1
        levels = rules.level_start[leaves - 1]
        kept = Rules(
            rules.feature[: leaves - 1].copy(),
            rules.threshold[: leaves - 1].copy(),
            np.zeros(leaves - 1, np.bool_),
            rules.level_start[:leaves].copy(),
            rules.levels[:levels].copy(),
            rules.level_left[:levels].copy(),
        )
        per_node = nodes.right[:count].copy(), nodes.missing_left[:count].copy()
        kept_nodes = Nodes(*per_node, nodes.rule_start[: count + 1].copy(), kept)
        gain, cuts = self.gain[: leaves - 1].copy(), self.cuts[: leaves - 1].copy()
        return Tree(kept_nodes, outputs, gain=gain, cuts=cuts)


@inline
def write_node(nodes: Nodes, node: int, parent_if_right: int) -> None:
    """As a leaf, until `write_split`."""
    nodes.right[node], nodes.missing_left[node] = 0, False
    nodes.rule_start[node + 1] = nodes.rule_start[node]
    if parent_if_right >= 0:
        nodes.right[parent_if_right] = node


@inline
def write_split(
    tree: TreeBuffer, node: int, split: Split, listed: Ints, coding: Coding, bins: Bins
) -> None:
    """`listed` holds a categorical split's codes, and nothing otherwise."""
    nodes, rules, table = tree.nodes, tree.nodes.rules, coding.thresholds
    rule = np.uint32(nodes.rule_start[node])
    nodes.missing_left[node], nodes.rule_start[node + 1] = split.missing_left, rule + 1
    rules.feature[rule], tree.gain[rule], tree.cuts[rule] = split.feature, split.gain, split.cut
    first = rules.level_start[rule]
    rules.level_start[rule + 1] = first + len(listed)
    if len(listed) == 0:
        rules.threshold[rule] = table.values[table.start[split.feature] + split.cut]
        return
    rules.threshold[rule] = 0.0
    for at in range(len(listed)):
        bins.key[at] = listed[at]
    sort_by_key(bins.order, bins.key, len(listed))
    for at in range(len(listed)):
        rules.levels[first + at] = listed[bins.order[at]] - 1
        rules.level_left[first + at] = not split.missing_left
