"""Contributions against Shapley values found by trying every set of features."""

from itertools import combinations
from math import factorial

import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy.special import expit, ndtr, softmax

from core.data.spec import Feature
from core.data.table import Table
from core.explain.explainer import Explainer
from core.learners.registry import AnyLearner
from core.model.document import decode
from core.model.routing import find_leaves
from core.model.tree import ClassLeaves, link_children, node_totals
from core.predict.predictions import node_predictions
from core.predict.predictor import Predictor
from tests.core.reference import fit
from tests.core.tables import random_table, target_of

TREES = {
    "cart": {"prune": "none", "min_leaf": 2},
    "ctree": {"method": "ctree", "surrogates": 2},
    "forest": {"method": "forest", "trees": 3, "min_leaf": 3},
    "boosting": {"method": "boosting", "trees": 3, "early_stopping": False},
}
FOR_CLASSES = {
    "priors": {"priors": {"c0": 0.7, "c1": 0.2, "c2": 0.1}, "prune": "none"},
    "majority": TREES["forest"] | {"vote": "majority"},
}


def trained(table, learner):
    return decode(fit(table, TypeAdapter(AnyLearner).validate_python(learner)).document)


def expected_output(model, tree, label, leaf, known):
    """The mean over the leaves, where a split on an unknown feature goes both ways."""
    nodes, totals = tree.nodes, node_totals(tree)
    outputs, shares, _ = node_predictions(model, tree)
    if isinstance(tree.leaves, ClassLeaves):
        outputs = (outputs == label) * 1.0 if model.combine == "majority" else shares[:, label]

    def below(node):
        left, right = node + 1, nodes.right[node]
        if not right:
            return outputs[node]
        if nodes.rules.feature[nodes.rule_start[node]] in known:
            return below(left if leaf(node) else right)
        sides = [totals.weight[child] * below(child) for child in (left, right)]
        return sum(sides) / totals.weight[node]

    return below(0)


def goes_left(tree, values):
    """At any split, by routing the row through a stump with that split's rules."""
    nodes, (right, _) = tree.nodes, link_children(np.array([True, False, False]))

    def at(node):
        rules = nodes.rule_start[[node, node + 1, node + 1, node + 1]]
        missing_left = nodes.missing_left[[node] * 3]
        stump = nodes._replace(right=right, missing_left=missing_left, rule_start=rules)
        return find_leaves(stump, values)[0] == 1

    return {node: at(node) for node in np.flatnonzero(nodes.right)}.get


def shapley_values(model, values, label):
    count, trees = len(values), list(model.trees)
    if model.combine == "sum" and len(model.target.classes) > 2:
        trees = trees[label :: len(model.target.classes)]
    sides = [(tree, goes_left(tree, values)) for tree in trees]
    sets = [frozenset(s) for size in range(count + 1) for s in combinations(range(count), size)]
    worth = {
        known: sum(expected_output(model, t, label, side, known) for t, side in sides)
        for known in sets
    }
    found = [
        sum(
            factorial(len(s)) * factorial(count - len(s) - 1) * (worth[s | {feature}] - worth[s])
            for s in sets
            if feature not in s
        )
        for feature in range(count)
    ]
    return np.array(found) / factorial(count) / (1 if model.combine == "sum" else len(trees))


@pytest.mark.parametrize(
    ("learner", "classes"),
    [(each, classes) for each in TREES.values() for classes in (0, 2, 3)]
    + [(each, 3) for each in FOR_CLASSES.values()],
)
def test_contributions_are_shapley_values(learner, classes):
    table = random_table(classes, 150, classes, missing=0.15, weighted=True)
    model, label = trained(table, learner), max(classes - 1, 0)
    values = random_table(9, 70, classes, missing=0.3).values
    found = Explainer(model).explain(values, np.full(70, label)).contributions
    for row in (0, 1, 2, 69):
        expected = shapley_values(model, values[:, [row]].copy(), label)
        assert np.abs(expected).max() > 0
        np.testing.assert_allclose(found[:, row], expected, atol=1e-12)


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize(
    "learner",
    [
        *TREES.values(),
        *({"method": "linear", "link": link} for link in ("identity", "logit", "probit")),
        {"method": "elastic_net"},
        {"method": "rulefit", "trees": 10},
    ],
)
def test_they_add_up_to_the_prediction(learner, classes):
    if not classes and learner.get("link", "identity") != "identity":
        learner = TREES["boosting"] | {"loss": "absolute_error"}
    table = random_table(1, 300, classes, missing=0.1)
    model, labels = trained(table, learner), np.arange(300) % max(classes, 1)
    explainer, predicted = Explainer(model), Predictor(model).predict(table.values)
    baseline, output, contributions = explainer.explain(table.values, labels)
    np.testing.assert_allclose(baseline + contributions.sum(axis=0), output, atol=1e-10)
    unlink = {"log_odds": expit, "probit": ndtr, "linear_probability": lambda x: x.clip(0, 1)}
    expected = predicted.probabilities[np.arange(300), labels] if classes else predicted.outcomes
    np.testing.assert_allclose(unlink.get(explainer.scale, np.array)(output), expected, atol=1e-10)


def test_the_scores_of_many_classes_give_the_probabilities():
    table = random_table(2, 200, 4, missing=0.1)
    model = trained(table, TREES["boosting"])
    scores = [Explainer(model).explain(table.values, np.full(200, at)).output for at in range(4)]
    expected = Predictor(model).predict(table.values).probabilities
    np.testing.assert_allclose(softmax(scores, axis=0).T, expected, atol=1e-12)


def test_a_path_of_sixty_features_still_adds_up():
    values = np.tile(np.eye(61, 62), 2)
    features = tuple(Feature(f"x{at}", "numeric") for at in range(61))
    table = Table(
        features, target_of(0), values, np.tile(1.2 ** np.arange(62)[::-1], 2), np.ones(124)
    )
    model = trained(table, {"min_leaf": 1, "min_split": 2, "max_depth": 60, "prune": 0})
    assert link_children(~model.trees[0].is_leaf)[1] >= 40
    rows = np.ascontiguousarray(np.random.default_rng(0).random((61, 200)) < 0.02, float)
    baseline, output, contributions = Explainer(model).explain(rows, np.zeros(200, np.int64))
    np.testing.assert_allclose(baseline + contributions.sum(axis=0), output, rtol=0, atol=1e-8)
    np.testing.assert_allclose(output, Predictor(model).predict(rows).outcomes, rtol=0, atol=1e-8)
