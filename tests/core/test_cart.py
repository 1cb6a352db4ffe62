"""CART against a slow, obvious implementation, and the promises that it makes of any table."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.data.folds import assign_folds, hold_out
from core.data.spec import Feature, Target
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.metrics import score
from core.evaluate.validation import Folds, TestRows
from core.explain.rules import rules_text, rules_view, tree_view
from core.learners.cart.learner import Cart
from core.learners.cart.sequence import prune_again
from core.model.routing import find_leaves
from core.predict.predictor import Predictor
from tests.core.reference import fit, load_case, table_of
from tests.core.slow_cart import SlowCart, assert_same_cp_table
from tests.core.tables import one_feature, random_table

CLASS_CRITERIA = ["gini", "entropy", "misclassification"]


@st.composite
def problems(draw):
    seed, classes = draw(st.integers(0, 10**6)), draw(st.sampled_from([0, 2, 3, 5]))
    table = random_table(seed, 70, classes, draw(st.sampled_from([0, 0.2])), draw(st.booleans()))
    # With min_leaf above 1, the best cut of the ordered levels need not be the best division.
    min_leaf = 1 if classes < 3 else draw(st.integers(1, 4))
    options = {"min_leaf": min_leaf, "min_split": 12, "surrogates": draw(st.sampled_from([0, 2]))}
    options |= {"min_cp": draw(st.sampled_from([0.0, 0.02])), "max_depth": 4, "prune": "none"}
    if classes:
        random, labels = np.random.default_rng(seed), table.target.classes
        options["criterion"] = draw(st.sampled_from(CLASS_CRITERIA[:2]))
        if draw(st.booleans()):
            options["priors"] = dict(zip(labels, random.dirichlet([5] * classes), strict=True))
        if draw(st.booleans()):
            options["costs"] = {labels[1]: {labels[0]: random.uniform(2, 5)}}
    return table, Cart(**options)


def assert_same_tree(nodes, index, slow, leaves):
    node = nodes[index]
    assert node.rows == len(slow.rows)
    assert (node.split is None) == any(slow is leaf for leaf in leaves)
    if node.split is None:
        return
    assert node.split.gain == pytest.approx(slow.gain)
    assert [rule.left.feature for rule in (node.split, *node.surrogates)] == [
        f"x{rule.feature}" for rule in slow.rules
    ]
    rule, left = slow.rules[0], node.split.left.value
    same = rule.level_left is None or rule.level_left[left[0]]
    children = slow.children if same else slow.children[::-1]
    for child, slow_child in zip((node.left, node.right), children, strict=True):
        assert_same_tree(nodes, child, slow_child, leaves)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(problems())
def test_the_tree_and_its_cp_table_are_the_obvious_ones(problem):
    table, learner = problem
    folds = assign_folds(table, 3, 0)
    trained, slow = fit(table, learner, Folds("folds", folds)), SlowCart(table, learner)
    assert_same_tree(tree_view(trained.model).nodes, 0, slow.root, slow.leaves(learner.min_cp))
    assert_same_cp_table(trained.report, slow, folds)


@pytest.mark.parametrize("criterion", CLASS_CRITERIA)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_root_split_has_the_greatest_gain(criterion, classes, weighted):
    learner = Cart(criterion=criterion, min_leaf=1, min_cp=0.0, max_depth=3, prune="none")
    for seed in range(4):
        table = random_table(seed, 60, classes, 0.1, weighted)
        root = tree_view(fit(table, learner).model).nodes[0]
        assert root.split.gain == pytest.approx(SlowCart(table, learner).root.gain)


@pytest.mark.parametrize("rule", ["min", "one_se"])
@pytest.mark.parametrize("classes", [0, 3])
def test_each_fold_is_scored_at_the_size_that_the_others_chose(rule, classes):
    table = random_table(3, 120, classes, 0, weighted=True)
    learner, folds = Cart(prune=rule, min_leaf=1, min_split=20), assign_folds(table, 4, 0)
    report, slow = fit(table, learner, Folds("folds", folds)).report, SlowCart(table, learner)
    predictions, loss = assert_same_cp_table(report, slow, folds), 0
    for fold in range(4):
        errors, deviations = slow.cv_errors(predictions, np.flatnonzero(folds != fold))
        bar = errors.min() + (deviations[errors.argmin()] if rule == "one_se" else 0)
        rows = np.flatnonzero(folds == fold)
        chosen = predictions[np.argmax(errors <= bar + 1e-12), rows]
        loss += table.weights[rows] @ slow.losses(rows, chosen)
    metrics = report.validation.metrics
    reported = metrics.error if classes else metrics.rmse**2
    assert reported == pytest.approx(loss / table.weights.sum())


def flat(metrics):
    return np.hstack([np.ravel(value) for value in metrics.model_dump().values()])


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_pruning_again_gives_the_tree_and_the_metrics_of_that_cp(classes):
    table, test = hold_out(random_table(1, 900, classes, 0.1, weighted=True), 0.3, 0)
    validation = TestRows("holdout", test)
    first = fit(table, Cart(), validation)
    assert len(first.report.cp_table) > 3
    for row in first.report.cp_table[:: len(first.report.cp_table) // 3]:
        pruned = prune_again(first.pruning, row.cp)
        assert pruned.document == fit(table, Cart(prune=row.cp), validation).document
        assert pruned.report.leaves == row.splits + 1
        predictor = Predictor(pruned.model)
        assert flat(pruned.report.training.metrics) == pytest.approx(flat(score(predictor, table)))
        assert flat(pruned.report.validation.metrics) == pytest.approx(flat(score(predictor, test)))
    with pytest.raises(InvalidInput, match="min_cp"):
        prune_again(first.pruning, 0.00001)


def test_test_rows_tune_nothing():
    table, test = hold_out(random_table(2, 600, 2, 0.1), 0.3, 0)
    assert fit(table, Cart(), TestRows("dataset", test)).document == fit(table, Cart()).document


@pytest.mark.parametrize("classes", [0, 3])
def test_threads_change_no_byte(classes):
    table = random_table(4, 5000, classes, 0.2, weighted=True)
    folds = Folds("folds", assign_folds(table, 10, 7))
    one, many = (fit(table, Cart(min_cp=0.0), folds, threads=threads) for threads in (1, 5))
    assert (one.document, one.report) == (many.document, many.report)


def test_a_tree_larger_than_its_first_buffers_holds_every_row_where_it_predicts_it():
    table = random_table(5, 6000, 0, 0.2)
    model = fit(table, Cart(min_cp=0.0, min_leaf=1, max_depth=100, prune="none")).model
    (tree,) = model.trees
    assert tree.leaf_count > 2048
    complete = replace(table, values=np.nan_to_num(table.values))
    (tree,) = fit(complete, Cart(min_cp=0.0, min_leaf=1, prune="none")).model.trees
    reached = np.bincount(find_leaves(tree.nodes, complete.values), minlength=len(tree.is_leaf))
    assert reached[tree.is_leaf].tolist() == tree.leaves.weight.tolist()


def test_ties_go_to_the_earlier_feature_and_then_the_lower_threshold():
    values = np.array([[0.0, 1, 2, 3], [3, 2, 1, 0]]).repeat(5, axis=1)
    features = Feature("a", "numeric"), Feature("b", "numeric")
    outcomes = np.array([0.1, 0.7, 0.7, 0.1]).repeat(5)
    table = Table(features, Target("y", "regression"), values, outcomes, np.full(20, 0.3))
    split = tree_view(fit(table, Cart(min_leaf=1, prune="none")).model).nodes[0].split
    assert split.left.text == "a < 0.5"


@pytest.mark.parametrize("low", [1.0, 1e15, -1.7e308, 1.6e308, 0.0])
def test_neighbouring_doubles_are_kept_apart(low):
    values = np.repeat([low, np.nextafter(low, np.inf)], 20)
    outcomes = 1e12 + np.repeat([0.001, 0.002], 20)
    model = fit(one_feature(values, outcomes), Cart()).model
    assert Predictor(model).predict(values[None]).outcomes.tolist() == outcomes.tolist()


def test_hundreds_of_levels_and_many_classes_are_told_apart():
    levels = np.random.default_rng(0).integers(0, 600, 30_000)
    table = one_feature(levels, levels % 40, classes=40, levels=600)
    report = fit(table, Cart(), Folds("folds", assign_folds(table, 3, 0))).report
    assert report.validation.metrics.error < 0.01


def test_a_class_that_some_folds_lack_keeps_its_place():
    outcomes = np.array([0] * 30 + [1] + [2] * 30)
    table = one_feature(np.arange(61), outcomes, classes=3)
    report = fit(table, Cart(), Folds("leave_one_out", np.arange(61))).report
    confusion = np.array(report.validation.metrics.confusion_matrix)
    assert confusion.sum(axis=1).tolist() == [30, 1, 30]
    assert confusion[:, 1].sum() == 0


def test_titanic_gives_the_published_leaves():
    model = fit(table_of(load_case("rpart_titanic_figure1")), Cart(prune=0.038)).model
    assert rules_text(model).splitlines() == [
        "if pclass < 2.5 and age < 15.5 then survived = lived (34/36)",
        "if pclass < 1.5 and age >= 15.5 then survived = lived (174/276)",
        "if pclass >= 1.5 and pclass < 2.5 and age >= 15.5 then survived = died (145/233)",
        "if pclass >= 2.5 then survived = died (370/501)",
    ]


def test_each_complete_row_meets_the_rule_of_its_leaf():
    table = random_table(6, 400, 3, 0)
    model = fit(table, Cart(prune="none", min_leaf=3)).model
    rules = {rule.node: rule for rule in rules_view(model).rules}
    tests = {"<": np.less, ">=": np.greater_equal, "in": np.isin}
    for row, leaf in zip(
        table.values.T, find_leaves(model.trees[0].nodes, table.values), strict=True
    ):
        met = [
            node
            for node, rule in rules.items()
            if all(tests[c.operator](row[int(c.feature[1:])], c.value) for c in rule.conditions)
        ]
        assert met == [leaf]


@pytest.mark.parametrize(
    ("options", "pointer"),
    [
        ({"criterion": "squared_error"}, "/learner/criterion"),
        ({"priors": {"c0": 1.0}}, "/learner/priors"),
        ({"priors": {"c0": 0.7, "c1": 0.7}}, "/learner/priors"),
        ({"costs": {"c0": {"other": 2.0}}}, "/learner/costs/c0/other"),
        ({"costs": {"c0": {"c0": 2.0}}}, "/learner/costs/c0"),
        ({"prune": 0.001, "min_cp": 0.01}, "/learner/prune"),
        ({"folds": 50}, "/learner/folds"),
    ],
)
def test_parameters_that_do_not_suit_are_named(options, pointer):
    with pytest.raises(InvalidInput) as caught:
        fit(random_table(0, 40, 2, 0), Cart(**options))
    assert caught.value.pointer == pointer


def test_a_tree_without_a_split_says_so():
    trained = fit(random_table(0, 300, 2, 0), Cart())
    assert trained.report.warnings == []
    assert [each.code for each in prune_again(trained.pruning, 1.0).report.warnings] == ["no_split"]
