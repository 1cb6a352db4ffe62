"""The tree that is left when some splits become leaves."""

import numpy as np

from core.arrays import Flags
from core.model.tree import (
    ClassLeaves,
    Nodes,
    Rules,
    Tree,
    ValueLeaves,
    node_totals,
    parents,
    starts,
)


def prune_nodes(nodes: Nodes, is_split: Flags) -> tuple[Nodes, Flags, Flags]:
    """Keep these splits, whose ancestors are among them. Also tell which nodes and rules stay."""
    node_kept = is_split[parents(nodes.right)]
    node_kept[0] = True
    rule_counts, rules = np.diff(nodes.rule_start), nodes.rules
    rule_kept = np.repeat(is_split, rule_counts)
    level_counts = np.diff(rules.level_start)
    level_kept = np.repeat(rule_kept, level_counts)
    new_number = np.cumsum(node_kept, dtype=np.int32) - 1
    pruned = Nodes(
        right=(new_number[nodes.right] * is_split)[node_kept],
        missing_left=(nodes.missing_left & is_split)[node_kept],
        rule_start=starts((rule_counts * is_split)[node_kept]),
        rules=Rules(
            rules.feature[rule_kept],
            rules.threshold[rule_kept],
            rules.flipped[rule_kept],
            starts(level_counts[rule_kept]),
            rules.levels[level_kept],
            rules.level_left[level_kept],
        ),
    )
    return pruned, node_kept, rule_kept


def prune(tree: Tree, is_split: Flags) -> Tree:
    nodes, node_kept, rule_kept = prune_nodes(tree.nodes, is_split)
    rows, weight, summary = (totals[node_kept & ~is_split] for totals in node_totals(tree))
    return Tree(
        nodes,
        ClassLeaves.from_counts(summary)
        if isinstance(tree.leaves, ClassLeaves)
        else ValueLeaves(weight, summary[:, 0]),
        None if tree.leaf_rows is None else rows,
        None if tree.gain is None else tree.gain[rule_kept],
        None if tree.agreement is None else tree.agreement[rule_kept],
    )
