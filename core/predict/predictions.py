"""Predictions, and how they follow from the leaves that rows reach."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.model.decision import Decision
from core.model.linear import Link
from core.model.model import Model
from core.model.tree import ClassLeaves, Tree, node_totals
from core.predict.effects import normal_tails

_PLAIN = Decision()


class Predictions(NamedTuple):
    outcomes: Floats | Longs  # numbers, or indexes of classes
    probabilities: Floats | None  # [row, class]
    bounds: Floats | None = None  # [row, lower or upper]

    @staticmethod
    def joined(parts: Sequence["Predictions"], order: Longs | slice = slice(None)) -> "Predictions":
        return Predictions._make(
            None if arrays[0] is None else np.concatenate(arrays)[order]
            for arrays in zip(*parts, strict=True)
        )


def node_predictions(model: Model, tree: Tree) -> Predictions:
    """What each node of one tree would give if it were a leaf."""
    summary = node_totals(tree).summary
    if not isinstance(tree.leaves, ClassLeaves):
        return Predictions(summary[:, 0], None)
    return _decide(model.decision, model.decision.probabilities(summary))


def from_means(means: Floats, classes: int) -> Predictions:
    """From a forest's [row, column] mean outputs. Two classes have one column, for the second."""
    if not classes:
        return Predictions(means[:, 0], None)
    return _decide(_PLAIN, _both(1 - means[:, 0], means[:, 0]) if classes == 2 else means)


def from_scores(scores: Floats, classes: int) -> Predictions:
    """From a boosted model's [row, column] sums, which for classes are log odds."""
    if not classes:
        return Predictions(scores[:, 0], None)
    if classes == 2:
        odds = np.exp(np.clip(scores[:, 0], -700, 700))
        return _decide(_PLAIN, _both(1 / (1 + odds), odds / (1 + odds)))
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return _decide(_PLAIN, _PLAIN.probabilities(odds))


def from_link(scores: Floats, link: Link, classes: int) -> Predictions:
    """From a linear model's score for each row."""
    if link == "probit":
        tails = np.empty((len(scores), 2))
        normal_tails(scores, tails)
        return _decide(_PLAIN, tails)
    if link == "identity" and classes:
        return from_means(scores.clip(0, 1)[:, None], classes)
    return from_scores(scores[:, None], classes)


def _both(first: Floats, second: Floats) -> Floats:
    both = np.empty((len(first), 2))  # column_stack is slow for a single row
    both[:, 0], both[:, 1] = first, second
    return both


def _decide(decision: Decision, probabilities: Floats) -> Predictions:
    return Predictions(decision.choose(probabilities), probabilities)
