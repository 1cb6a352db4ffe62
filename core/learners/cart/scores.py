"""How some rows fare in every subtree of a pruning sequence, from one pass down the tree.

A node is a leaf while cp lies between its own complexity and its parent's. Adding up the nodes
that are leaves at some cp gives the loss, or all the metrics, of that subtree.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints, Longs, sum_by
from core.data.table import Table
from core.evaluate.forecasts import Forecasts
from core.evaluate.metrics import classification_metrics, regression_metrics
from core.evaluate.report import Metrics
from core.kernels import kernel
from core.learners.cart.pruning import ROUNDING, splits_kept
from core.model.decision import Decision
from core.model.model import Model
from core.model.routing import find_leaves
from core.model.tree import parents, sum_over_leaves
from core.predict.predictions import Predictions, node_predictions

# The columns of a regression's tally: weighted sums of powers of the error.
_WEIGHT, _ABSOLUTE, _SQUARED, _FOURTH = range(4)


class NodeScores(NamedTuple):
    """The nodes that the rows reach, of one tree or of all the folds' trees."""

    fold: Longs
    leaf_from: Floats
    leaf_until: Floats
    probabilities: Floats  # [node, class]; no columns in a regression
    tally: Floats  # [node, class] weights, or the sums of powers of the error

    @staticmethod
    def joined(folds: Sequence["NodeScores"]) -> "NodeScores":
        return NodeScores(*(np.concatenate(parts) for parts in zip(*folds, strict=True)))

    def metrics(self, cp_by_fold: Floats, decision: Decision, rows: int, spread: float) -> Metrics:
        tally, probabilities = self._leaves(cp_by_fold)
        if probabilities.shape[1] == 0:
            weight, absolute, squared, _ = tally.sum(axis=0)
            return regression_metrics(rows, weight, absolute, squared, spread)
        leaf, actual = np.nonzero(tally)
        predictions = Predictions(decision.choose(probabilities), probabilities)
        return classification_metrics(rows, predictions, leaf, actual, tally[leaf, actual])

    def forecasts(self, cp_by_fold: Floats, rows: int) -> Forecasts | None:
        """Only each leaf's weight per class is known, so it is shared among rows of mean weight."""
        tally, probabilities = self._leaves(cp_by_fold)
        if probabilities.shape[1] == 0:
            return None
        leaf, actual = np.nonzero(tally)
        weights = tally[leaf, actual]
        counts = np.maximum(np.rint(weights / weights.sum() * rows), 1).astype(np.int64)
        by_row = (np.repeat(each, counts) for each in (leaf, actual, weights / counts))
        return Forecasts.sampled(probabilities, *by_row)

    def _leaves(self, cp_by_fold: Floats) -> tuple[Floats, Floats]:
        cp = cp_by_fold[self.fold]
        leaves = splits_kept(self.leaf_until, cp) & ~splits_kept(self.leaf_from, cp)
        return self.tally[leaves], self.probabilities[leaves]

    def losses(self, cps: Floats, decision: Decision) -> Floats:
        """The weighted sums of the rows' losses, and of their squares, at each descending cp."""
        if self.probabilities.shape[1] == 0:
            by_node = [self.tally[:, _SQUARED], self.tally[:, _FOURTH]]
        else:
            loss = decision.losses(decision.choose(self.probabilities), self.tally.shape[1])
            by_node = [(self.tally * loss**power).sum(axis=1) for power in (1, 2)]
        return np.array([sum_at_leaves(self.leaf_from, self.leaf_until, x, cps) for x in by_node])


def leaf_until(right: Ints, complexity: Floats) -> Floats:
    until = complexity[parents(right)]
    until[0] = np.inf
    return until


def sum_at_leaves(leaf_from: Floats, until: Floats, by_node: Floats, cps: Floats) -> Floats:
    """Add up a value over the leaves of the subtree at each descending cp."""
    ascending = cps[::-1] * (1 + ROUNDING)
    enters, leaves = np.searchsorted(ascending, leaf_from), np.searchsorted(ascending, until)
    steps = len(cps) + 1
    # From the largest tree up, so that small sums are not found as differences of large ones.
    counted = by_node * (enters < leaves)
    change = np.bincount(enters, counted, steps) - np.bincount(leaves, counted, steps)
    return np.maximum(np.cumsum(change[:-1])[::-1], 0.0)


def score_nodes(model: Model, complexity: Floats, table: Table, fold: int = 0) -> NodeScores:
    (tree,) = model.trees
    right = tree.nodes.right
    reached = find_leaves(tree.nodes, table.values)
    outcomes, probabilities, _ = node_predictions(model, tree)
    if probabilities is None:
        probabilities, tally = np.empty((len(right), 0)), np.zeros((len(right), 4))
        means = np.array(outcomes, np.float64)
        _tally_errors(parents(right), means, reached, table.outcomes, table.weights, tally)
    else:
        cell = reached * probabilities.shape[1] + table.outcomes.astype(np.int64)
        by_node = sum_by(cell, table.weights, probabilities.size).reshape(probabilities.shape)
        tally = sum_over_leaves(right, by_node[tree.is_leaf])
    until = leaf_until(right, complexity)
    wanted = tally.any(axis=1) & (complexity < until)
    folds = np.full(np.count_nonzero(wanted), fold)
    return NodeScores(
        folds, complexity[wanted], until[wanted], probabilities[wanted], tally[wanted]
    )


@kernel
def _tally_errors(
    parent: Ints, means: Floats, reached: Ints, outcomes: Floats, weights: Floats, tally: Floats
) -> None:
    for row in range(len(reached)):
        node, weight = reached[row], weights[row]
        while node >= 0:
            error = abs(outcomes[row] - means[node])
            tally[node, _WEIGHT] += weight
            tally[node, _ABSOLUTE] += weight * error
            tally[node, _SQUARED] += weight * error**2
            tally[node, _FOURTH] += weight * error**4
            node = parent[node]
