"""Which way a row goes at a node: the one definition, for growing and for predicting."""

import numpy as np

from core.arrays import Floats, Ints
from core.kernels import inline, int64, kernel
from core.model.tree import MISSING_LEVEL, Nodes, Rules

LEFT, RIGHT, UNDECIDED = 0, 1, 2


@inline
def rule_side(rules: Rules, rule: int, value: float) -> int:
    at = int64(rules.level_start[rule])
    span = rules.level_start[rule + 1] - at
    if span == 0:
        goes_right = (value >= rules.threshold[rule]) != rules.flipped[rule]
        return UNDECIDED if np.isnan(value) else int(goes_right)
    level = MISSING_LEVEL if np.isnan(value) else int(value)
    while span > 1:
        half = span >> 1
        at += half * (rules.levels[np.uint64(at + half)] <= level)
        span -= half
    if rules.levels[np.uint64(at)] != level:
        return UNDECIDED
    return RIGHT - int(rules.level_left[np.uint64(at)])


@inline
def node_side(nodes: Nodes, node: int, values: Floats, row: int) -> int:
    """Try the split, then each surrogate, then the side for missing values."""
    rules = nodes.rules
    for rule in range(nodes.rule_start[node], nodes.rule_start[node + 1]):
        side = rule_side(rules, rule, values[rules.feature[rule], row])
        if side != UNDECIDED:
            return side
    return RIGHT - int(nodes.missing_left[node])


def find_leaves(nodes: Nodes, values: Floats, rows: range | None = None) -> Ints:
    """The node where each row of a [feature, row] matrix ends."""
    rows = range(values.shape[1]) if rows is None else rows
    reached = np.empty(len(rows), np.int32)
    _find_leaves(nodes, values, rows.start, reached)
    return reached


@kernel
def _find_leaves(nodes: Nodes, values: Floats, first: int, reached: Ints) -> None:
    for row in range(len(reached)):
        node = int64(0)
        while nodes.right[node]:
            goes_left = node_side(nodes, node, values, first + row) == LEFT
            node = node + 1 if goes_left else nodes.right[node]
        reached[row] = node
