"""The table of thresholds that a document's trees point into."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.kernels import inline, kernel
from core.model.tree import Rules, Tree, starts

# No value is below this threshold, so a split on it parts the missing values from the others.
LOWEST = float(np.finfo(np.float64).min)


@inline
def midpoint(below: float, above: float) -> float:
    middle = below / 2 + above / 2  # halved first, so that it cannot overflow
    return middle if middle > below else above  # neighbouring doubles have no midpoint


def midpoints(below: Floats, above: Floats) -> Floats:
    middle = np.empty(len(below))
    _midpoints(below, above, middle)
    return middle


@kernel
def _midpoints(below: Floats, above: Floats, middle: Floats) -> None:
    for at in range(len(middle)):
        middle[at] = midpoint(below[at], above[at])


class Thresholds(NamedTuple):
    start: Ints  # per feature
    values: Floats  # ascending within a feature

    @staticmethod
    def from_lists(by_feature: Iterable[Floats | list[float]]) -> "Thresholds":
        arrays = [np.asarray(values, np.float64) for values in by_feature]
        return Thresholds(starts(np.array([len(part) for part in arrays])), np.concatenate(arrays))

    @staticmethod
    def used_by(all_rules: Iterable[Rules], features: int) -> "Thresholds":
        used = [(rules, np.diff(rules.level_start) == 0) for rules in all_rules]
        feature = np.concatenate([rules.feature[numeric] for rules, numeric in used])
        values = np.concatenate([rules.threshold[numeric] for rules, numeric in used])
        ends = np.cumsum(np.bincount(feature, minlength=features))
        by_feature = np.split(values[np.argsort(feature, kind="stable")], ends[:-1])
        return Thresholds.from_lists(np.unique(part) for part in by_feature)

    def lists(self) -> list[Floats]:
        return [self.values[low:high] for low, high in pairwise(self.start)]

    def cuts(self, rules: Rules) -> Ints:
        """Each rule's index among its feature's thresholds, or its number of levels."""
        cut = np.diff(rules.level_start)
        _locate(self, rules.feature, rules.threshold, cut)
        return cut


def with_used_thresholds(trees: Sequence[Tree], features: int) -> tuple[list[Tree], Thresholds]:
    """A table of those alone, and the trees pointing into it. Fewer are quicker to code rows by."""
    used = Thresholds.used_by((tree.nodes.rules for tree in trees), features)
    return [replace(tree, cuts=used.cuts(tree.nodes.rules)) for tree in trees], used


@kernel
def _locate(table: Thresholds, feature: Ints, threshold: Floats, cut: Ints) -> None:
    for rule in range(len(cut)):
        if cut[rule] == 0:
            first = at = np.int64(table.start[feature[rule]])
            span = table.start[feature[rule] + 1] - first
            while span > 1:
                half = span >> 1
                at += half * (table.values[at + half] <= threshold[rule])
                span -= half
            cut[rule] = at - first
