"""A row's way down a single tree, in words."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from core.arrays import Floats, Longs
from core.explain.wording import Wording, quoted
from core.kernels import int64, kernel
from core.model.model import Model
from core.model.routing import LEFT, UNDECIDED, node_side, rule_side
from core.model.tree import MAX_DEPTH, Nodes

_NO_RULE = -1


class Paths:
    def __init__(self, model: Model) -> None:
        self._wording, self._features = Wording(model, 0, shown_whole=False), model.features
        self._nodes = self._wording.tree.nodes

    def of(self, values: Floats) -> Iterator[list[str]]:
        """For each row, a sentence per split."""
        sentence, steps = cache(self._sentence), np.empty((MAX_DEPTH, 4), np.int64)
        for row in range(values.shape[1]):
            count = _trace(self._nodes, values, row, steps)
            yield [sentence(*step) for step in steps[:count].tolist()]

    def _sentence(self, own: int, deciding: int, left: int, is_missing: int) -> str:
        def condition(rule: int) -> str:
            split = self._wording.split(rule)
            return (split.left if left else split.right).text

        if deciding == own:
            return condition(own)
        name = quoted(self._features[self._nodes.rules.feature[own]].name)
        cause = "is missing" if is_missing else "has a level that no training row here had"
        means = "it goes with" if deciding == _NO_RULE else f"{condition(deciding)} stands in for"
        return f"{name} {cause}, so {means} {condition(own)}"


@kernel
def _trace(nodes: Nodes, values: Floats, row: int, steps: Longs) -> int:
    """Per split: its rule, the rule that placed the row, the side, and whether it lacks a value."""
    rules, node, count = nodes.rules, int64(0), 0
    while nodes.right[node]:
        own, deciding = nodes.rule_start[node], _NO_RULE
        for rule in range(nodes.rule_start[node + 1] - 1, own - 1, -1):
            if rule_side(rules, rule, values[rules.feature[rule], row]) != UNDECIDED:
                deciding = rule
        left = node_side(nodes, node, values, row) == LEFT
        steps[count, 0], steps[count, 1], steps[count, 2] = own, deciding, left
        steps[count, 3] = math.isnan(values[rules.feature[own], row])
        node, count = node + 1 if left else nodes.right[node], count + 1
    return count
