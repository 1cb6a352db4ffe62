from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.data.folds import assign_folds, hold_out
from core.data.spec import Feature, Target
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.metrics import score
from core.evaluate.validation import Folds, OwnRows, TestRows
from core.explain.rules import rules_view
from core.learners.forest.learner import Forest
from core.model.document import decode, encode, load
from core.predict.predictor import Predictor
from core.tasks import Tasks
from tests.core.reference import fit, load_case, table_of
from tests.core.slow_ensembles import (
    assert_scores_as_its_trees_say,
    best_gain,
    gain_of,
    leaf_numbers,
    rows_in_nodes,
    tree_outputs,
)
from tests.core.tables import one_feature, random_table, without_categories

OUT_OF_BAG = OwnRows("out_of_bag")
ONE_WHOLE_TREE = {"trees": 1, "features_per_split": "all", "replace": False, "sample_fraction": 1.0}


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([0, 2, 5]), st.booleans(), st.integers(1, 3))
def test_every_split_is_the_best_and_every_leaf_holds_its_rows(seed, classes, weighted, min_leaf):
    table = random_table(seed, 60, classes, 0.15, weighted)
    if classes > 2 or min_leaf > 1:  # only otherwise is a cut of the ordered levels the best
        table = without_categories(table)
    trained = fit(table, Forest(**ONE_WHOLE_TREE, min_leaf=min_leaf), seed=seed)
    (tree,) = trained.model.trees
    targets = np.eye(classes)[table.outcomes.astype(int)] if classes else table.outcomes[:, None]
    responses, inside = targets * table.weights[:, None], rows_in_nodes(tree, table.values)
    importance = np.zeros(len(table.features))
    for node, rows in enumerate(inside):
        sums = table.weights[rows], responses[rows]
        squares = (responses[rows] * targets[rows]).sum() - (sums[1].sum(axis=0) ** 2).sum() / sums[
            0
        ].sum()
        chance = [
            2 / np.pi * (len(np.unique(column)) - 2) * squares / rows.sum()
            if feature.kind == "categorical"
            else 0
            for feature, column in zip(table.features, table.values[:, rows], strict=True)
        ]
        offers = [
            best_gain([feature], [column], *sums, min_leaf)
            for feature, column in zip(table.features, table.values[:, rows], strict=True)
        ]
        fair = [
            max(gain - luck, 0)
            for gain, luck in zip(offers, chance, strict=True)
            if gain is not None
        ]
        best = max(fair, default=None)
        if tree.is_leaf[node]:
            assert best is None or len(set(table.outcomes[rows])) == 1
        else:
            chosen = tree.nodes.rules.feature[tree.nodes.rule_start[node]]
            gain = gain_of(inside[node + 1, rows], *sums)
            assert gain == pytest.approx(offers[chosen], abs=1e-9)
            assert max(gain - chance[chosen], 0) == pytest.approx(best, abs=1e-9)
            importance[chosen] += best
    totals = inside[tree.is_leaf] @ responses
    if classes:
        assert tree.leaves.counts() == pytest.approx(totals)
    else:
        assert tree.leaves.value * tree.leaves.weight == pytest.approx(totals[:, 0])
    reported = {entry.feature: entry.value for entry in trained.report.impurity_importance}
    assert [reported[feature.name] for feature in table.features] == pytest.approx(importance)


@pytest.mark.parametrize(
    ("classes", "vote"),
    [(0, "average"), (2, "average"), (2, "majority"), (6, "average"), (6, "majority")],
)
def test_the_fast_layout_scores_as_the_trees_say(classes, vote):
    table = random_table(0, 800, classes, 0.1, weighted=True)
    trained = fit(table, Forest(trees=15, min_leaf=2, vote=vote, bins=40))
    model = decode(trained.document)
    assert encode(model) == encode(load(trained.document)) == trained.document
    values = random_table(1, 5000, classes, 0.3).values
    thresholds = model.thresholds.lists()[0][1:]
    for start, offset in enumerate((-np.inf, None, np.inf)):
        near = thresholds if offset is None else np.nextafter(thresholds, offset)
        values[0, 100 * start : 100 * start + len(near)] = near
    assert_scores_as_its_trees_say(model, values)
    ours, scored = trained.report.training.metrics, score(Predictor(model), table)
    assert ours.model_dump(exclude="confusion_matrix") == pytest.approx(
        scored.model_dump(exclude="confusion_matrix"), abs=1e-4
    )


@pytest.mark.parametrize("classes", [0, 30])
def test_exact_cuts_of_many_values_and_thousands_of_levels(classes):
    random = np.random.default_rng(0)
    values = np.array([random.random(80_000), random.integers(0, 3000, 80_000)])
    outcomes = (np.floor(values[0] * 3) + 3 * (values[1] % 10)) + (not classes) * values[0]
    values[random.random(values.shape) < 0.01] = np.nan
    features = Feature("x", "numeric"), Feature("code", "categorical", tuple(range(3000)))
    target = one_feature([], [], classes).target
    table = Table(features, target, values, outcomes, np.ones(80_000))
    trained = fit(
        table, Forest(trees=5, min_leaf=1, bins="exact", features_per_split=2), OUT_OF_BAG
    )
    assert len(trained.model.thresholds.values) > 2**16
    metrics = trained.report.validation.metrics
    assert (metrics.error if classes else 1 - metrics.r2) < 0.05
    assert_scores_as_its_trees_say(trained.model, values)


def test_many_levels_are_divided_by_a_pattern_across_many_classes():
    random = np.random.default_rng(0)
    levels = random.integers(0, 1000, 20_000)
    table = one_feature(levels, random.integers(0, 15, 20_000) + 15 * (levels % 2), 30, 1000)
    for tree in fit(table, Forest(trees=5, min_leaf=1, max_depth=1)).model.trees:
        together = np.mean(leaf_numbers(tree, table.values) == levels % 2)
        assert max(together, 1 - together) > 0.99


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_out_of_bag_rows_are_scored_by_the_trees_that_never_saw_them(classes):
    table, learner = random_table(2, 300, classes, 0.1, True), Forest(trees=7, min_leaf=2)
    trained = fit(table, learner, OUT_OF_BAG)
    planter = learner.resolved(table.target, 300)._planter(table, 0, Tasks(ThreadPoolExecutor(1)))
    sums, votes, curve = 0, np.zeros(300), []
    for index, tree in enumerate(trained.model.trees):
        unseen = planter.study(index).out_of_bag
        assert len(set(leaf_numbers(tree, table.values)[~unseen])) == tree.leaf_count
        sums = sums + tree_outputs(trained.model, tree, table.values) * unseen[:, None]
        votes += unseen
        means, actual = sums[votes > 0] / votes[votes > 0, None], table.outcomes[votes > 0]
        losses = means.argmax(axis=1) != actual if classes else (means[:, 0] - actual) ** 2
        curve.append(
            np.average(losses, weights=table.weights[votes > 0]) ** (1 if classes else 0.5)
        )
    assert [point.error for point in trained.report.error_curve] == pytest.approx(curve)
    metrics = trained.report.validation.metrics
    assert (metrics.rows, metrics.error if classes else metrics.rmse) == pytest.approx(
        (np.count_nonzero(votes), curve[-1])
    )
    assert [warning.code for warning in trained.report.warnings] == ["never_out_of_bag"]


@pytest.mark.parametrize(
    "name", ["randomForest_hmda", "randomForest_mpg_bagging", "ranger_cps1985"]
)
def test_errors_and_importance_lie_in_the_bands_of_r(name):
    case = load_case(name)
    options, table = case["options"], table_of(case)
    learner = Forest(
        trees=options.get("ntree") or options["num.trees"],
        features_per_split=options["mtry"],
        min_leaf=1,
        min_split=options.get("min.node.size", 2),
        vote="majority" if case["classes"] else "average",
    )
    runs = [fit(table, learner, OUT_OF_BAG, seed) for seed in range(5)]
    found = {
        "oob_error": [run.report.validation.metrics for run in runs],
        "train_error": [run.report.training.metrics for run in runs],
    }
    if case["test_rows"]:
        found["test_error"] = [score(Predictor(r.model), table_of(case, "test_rows")) for r in runs]
    for key, band in case["expected"]["bands"].items():
        error = np.mean([m.error if case["classes"] else m.rmse**2 for m in found[key]])
        assert band["min"] - band["sd"] - 1e-9 <= error <= band["max"] + band["sd"] + 1e-9, key
    expected = case["expected"]["importance"]["permutation"]
    for run in runs:
        assert run.report.importance[0].feature == expected[0]["feature"]
        values = {entry.feature: entry.value for entry in run.report.importance}
        for theirs in expected:
            assert values[theirs["feature"]] == pytest.approx(
                theirs["mean"], abs=0.25 * expected[0]["mean"]
            )
        assert all(entry.std_error > 0 for entry in run.report.importance)


def test_intervals_cover_new_rows_and_widen_with_the_noise():
    random = np.random.default_rng(0)
    values = random.uniform(0, 3, (3, 12_000))
    outcomes = 1e9 + np.sin(values[0]) + values[1] * (2 + random.standard_normal(12_000))
    features = tuple(Feature(name, "numeric") for name in "abc")
    whole = Table(features, Target("y", "regression"), values, outcomes, np.ones(12_000))
    table, test = hold_out(whole, 0.6, 0)
    predictor = Predictor(load(fit(table, Forest()).document))
    for level in 0.5, 0.8, 0.95:
        lower, upper = predictor.predict(test.values, interval=level).bounds.T
        assert np.mean((lower <= test.outcomes) & (test.outcomes <= upper)) == pytest.approx(
            level, abs=0.025
        )
        quiet = test.values[1] < 1
        assert np.mean((upper - lower)[~quiet]) > 1.5 * np.mean((upper - lower)[quiet])
        assert predictor.predict(np.empty((3, 0)), interval=level).bounds.shape == (0, 2)


def test_the_leaf_size_follows_the_noise():
    random = np.random.default_rng(0)
    values = random.random(5000)
    clean, noisy = (np.sin(20 * values) + noise * random.standard_normal(5000) for noise in (0, 3))
    sizes = [
        fit(one_feature(values, y), Forest(trees=50, bins="exact")).report.min_leaf
        for y in (clean, noisy)
    ]
    assert sizes[0] <= 4
    assert sizes[1] >= 32


@pytest.mark.parametrize(
    ("options", "drawn"),
    [
        ({}, 500),
        ({"sample_fraction": 0.2}, 100),
        ({"replace": False}, 316),
        ({"balanced": True}, [50, 50]),
        ({"balanced": True, "replace": False, "sample_fraction": 0.5}, [25, 25]),
    ],
)
def test_each_way_of_sampling_draws_what_it_says(options, drawn):
    table = one_feature(np.arange(500), np.arange(500) % 10 == 0, classes=2)
    for tree in fit(table, Forest(trees=3, min_leaf=1, **options)).model.trees:
        counts = tree.leaves.counts()
        assert counts.sum(axis=0 if options.get("balanced") else None).tolist() == drawn


@pytest.mark.parametrize("replace", [False, True])
def test_only_replacement_draws_a_row_twice(replace):
    table = one_feature(np.arange(200), np.arange(200))
    (tree,) = fit(table, Forest(trees=1, min_leaf=1, replace=replace)).model.trees
    assert (tree.leaves.weight.max() > 1) == replace


def test_folds_and_test_rows_score_forests_that_never_saw_them():
    table, test = hold_out(random_table(3, 400, 0, 0.1), 0.25, 0)
    learner, folds = Forest(trees=10), assign_folds(table, 3, 0)
    squares = 0
    for fold in range(3):
        model = fit(table.take(np.flatnonzero(folds != fold)), learner).model
        metrics = score(Predictor(model), table.take(np.flatnonzero(folds == fold)))
        squares += metrics.rows * metrics.rmse**2
    by_folds, by_test = (
        fit(table, learner, v) for v in (Folds("folds", folds), TestRows("holdout", test))
    )
    assert by_folds.report.validation.metrics.rmse**2 == pytest.approx(squares / len(table))
    assert by_test.report.validation.metrics == score(Predictor(by_test.model), test)
    assert by_folds.document == by_test.document


@pytest.mark.parametrize("classes", [0, 5])
def test_threads_change_no_byte_and_the_seed_does(classes):
    table = random_table(4, 3000, classes, 0.2, weighted=True)
    one, many = (fit(table, Forest(trees=20), OUT_OF_BAG, 1, threads) for threads in (1, 5))
    assert (one.document, one.report) == (many.document, many.report)
    assert fit(table, Forest(trees=20), OUT_OF_BAG, 2).document != one.document


def test_a_tree_of_a_forest_reads_as_rules_that_place_every_level():
    levels = np.arange(600) % 6
    model = fit(one_feature(levels, levels % 3, levels=6), Forest(trees=2, min_leaf=1)).model
    rules = rules_view(model, 1).rules
    assert {rule.prediction: rule.conditions[0].value for rule in rules} == {
        0: [0, 3],
        1: [1, 4],
        2: [2, 5],
    }


@pytest.mark.parametrize(
    ("options", "pointer"),
    [
        ({"features_per_split": 6}, "/learner/features_per_split"),
        ({"balanced": True}, "/learner/balanced"),
        ({"vote": "majority"}, "/learner/vote"),
        ({"trees": 100_000, "min_leaf": 1}, "/learner/trees"),
    ],
)
def test_what_cannot_be_grown_is_refused(options, pointer):
    table = random_table(0, 2000, 0, 0)
    with pytest.raises(InvalidInput) as caught:
        fit(table, Forest(**options))
    assert caught.value.pointer == pointer
