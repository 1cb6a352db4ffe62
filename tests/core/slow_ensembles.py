"""Ensembles scored and split in the obvious way."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np

from core.model.routing import find_leaves
from core.model.tree import ClassLeaves, parents
from core.predict.predictor import Predictor


def leaf_numbers(tree, values):
    return (np.cumsum(tree.is_leaf) - 1)[find_leaves(tree.nodes, values)]


def tree_outputs(model, tree, values):
    """[row, column]"""
    if not isinstance(tree.leaves, ClassLeaves):
        return tree.leaves.value[leaf_numbers(tree, values), None]
    counts = tree.leaves.counts()[leaf_numbers(tree, values)]
    if model.combine == "majority":
        return np.eye(counts.shape[1])[counts.argmax(axis=1)]
    return counts / counts.sum(axis=1, keepdims=True)


def slow_predictions(model, values):
    """[row, class] probabilities, or one column of numbers."""
    outputs = [tree_outputs(model, tree, values) for tree in model.trees]
    if model.combine != "sum":
        return np.mean(outputs, axis=0)
    width = len(model.baseline)
    scores = model.baseline + np.hstack([np.sum(outputs[k::width], axis=0) for k in range(width)])
    if not model.target.classes:
        return scores
    odds = np.exp(scores if width > 1 else np.hstack([0 * scores, scores]))
    return odds / odds.sum(axis=1, keepdims=True)


def rows_in_nodes(tree, values):
    """[node, row] flags."""
    inside = np.zeros((len(tree.is_leaf), values.shape[1]), bool)
    inside[find_leaves(tree.nodes, values), np.arange(values.shape[1])] = True
    for node, parent in reversed([*enumerate(parents(tree.nodes.right))][1:]):
        inside[parent] |= inside[node]
    return inside


def divisions(feature, column):
    """Every way to send some rows left by one feature, with missing values on either side."""
    missing, distinct = np.isnan(column), np.unique(column[~np.isnan(column)])
    if feature.kind == "categorical":
        sizes = range(len(distinct))
        lefts = [np.isin(column, part) for size in sizes for part in combinations(distinct, size)]
    else:
        lefts = [column < value for value in distinct]
    return [left | side for left in lefts for side in (missing, False)]


def gain_of(left, weights, responses, l2=0.0):
    """`responses` is [row, column], already weighted."""

    def explained(rows):
        return (responses[rows].sum(axis=0) ** 2).sum() / (weights[rows].sum() + l2)

    return explained(left) + explained(~left) - explained(left | ~left)


def best_gain(features, values, weights, responses, min_leaf, l2=0.0):
    gains = [
        gain_of(left, weights, responses, l2)
        for feature, column in zip(features, values, strict=True)
        for left in divisions(feature, column)
        if min(left.sum(), (~left).sum()) >= min_leaf
    ]
    return max(gains, default=None)


def assert_scores_as_its_trees_say(model, values):
    with ThreadPoolExecutor(3) as executor:
        outcomes, probabilities, _ = Predictor(model).predict(values, executor)
    fast = outcomes[:, None] if probabilities is None else probabilities
    assert np.allclose(fast, slow_predictions(model, values), rtol=1e-11, atol=1e-12)
    predictor = Predictor(model)
    for count in (1, 3, 20):  # each way of scoring gives the same bits
        few = predictor.predict(values[:, 5 : 5 + count].copy())
        assert np.array_equal(few.outcomes, outcomes[5 : 5 + count])
        assert probabilities is None or np.array_equal(
            few.probabilities, probabilities[5 : 5 + count]
        )
