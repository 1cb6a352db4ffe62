from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.data.folds import hold_out
from core.errors import InvalidInput
from core.evaluate.metrics import score
from core.evaluate.validation import OwnRows
from core.explain.rules import rules_text
from core.learners.boosting.learner import Boosting
from core.model.document import decode, encode
from core.predict.predictor import Predictor
from tests.core.reference import fit, load_case, table_of
from tests.core.slow_ensembles import (
    assert_scores_as_its_trees_say,
    best_gain,
    gain_of,
    leaf_numbers,
    rows_in_nodes,
)
from tests.core.tables import one_feature, random_table, without_categories

LOSSES = [
    ("squared_error", 0),
    ("absolute_error", 0),
    ("quantile", 0),
    ("log_loss", 2),
    ("log_loss", 3),
    ("exponential", 2),
]


def derivatives(loss, scores, outcomes, column):
    """Each row's loss, the slope downhill, and the curvature, straight from the definitions."""
    errors = outcomes - scores[:, 0]
    if loss == "squared_error":
        return errors**2, errors, np.ones_like(errors)
    if loss in ("absolute_error", "quantile"):
        level, scale = (0.8, 1) if loss == "quantile" else (0.5, 2)
        slope = np.where(np.abs(errors) < 1e-12, 0, np.where(errors > 0, level, level - 1))
        return scale * slope * errors, slope, np.ones_like(errors)
    if loss == "exponential":
        sign = 2 * outcomes - 1
        losses = np.exp(-sign * scores[:, 0] / 2)
        return losses, sign * losses / 2, losses / 4
    classes = scores.shape[1]
    odds = np.exp(scores if classes > 1 else np.hstack([0 * scores, scores]))
    shares, label = odds / odds.sum(axis=1, keepdims=True), column if classes > 1 else 1
    own, factor = shares[:, label], classes / (classes - 1) if classes > 1 else 1
    losses = -np.log(shares[np.arange(len(shares)), outcomes.astype(int)])
    return losses, (outcomes == label) - own, factor * own * (1 - own)


@pytest.mark.parametrize(("loss", "classes"), LOSSES)
@settings(max_examples=4, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10**6), weighted=st.booleans())
def test_each_tree_is_the_obvious_one_for_the_trees_before_it(loss, classes, seed, weighted):
    table = without_categories(random_table(seed, 90, classes, 0.15, weighted))
    options = {"learning_rate": 0.3, "max_leaves": 4, "min_leaf": 5, "subsample": 1.0, "l2": 0.5}
    options |= {"quantile": 0.8} if loss == "quantile" else {}
    trained = fit(table, Boosting(loss=loss, trees=3, early_stopping=False, **options))
    model, weights = trained.model, table.weights / table.weights.mean()
    scores, width = np.tile(model.baseline, (90, 1)), len(model.baseline)
    for index, tree in enumerate(model.trees):
        if index % width == 0:
            before = scores.copy()
        _, slope, curvature = derivatives(loss, before, table.outcomes, index % width)
        inside, split_gains, leaf_gains = rows_in_nodes(tree, table.values), [], []
        for node, rows in enumerate(inside):
            sums = (weights * curvature)[rows], (weights * slope)[rows, None]
            best = best_gain(table.features, table.values[:, rows], *sums, 5, 0.5) or 0
            (leaf_gains if tree.is_leaf[node] else split_gains).append(best)
            if not tree.is_leaf[node]:
                assert gain_of(inside[node + 1, rows], *sums, 0.5) == pytest.approx(best)
        assert tree.gain == pytest.approx(split_gains)
        assert tree.leaf_count == 4 or max(leaf_gains) <= 1e-12
        for rows, value in zip(inside[tree.is_leaf], tree.leaves.value, strict=True):
            if loss in ("absolute_error", "quantile"):
                level, errors = options.get("quantile", 0.5), (table.outcomes - before[:, 0])[rows]
                step = np.quantile(errors, level, weights=weights[rows], method="inverted_cdf")
            else:
                step = (weights * slope)[rows].sum() / ((weights * curvature)[rows].sum() + 0.5)
            assert value == pytest.approx(0.3 * step, abs=1e-9)
        scores[:, index % width] += tree.leaves.value[leaf_numbers(tree, table.values)]
    losses = derivatives(loss, scores, table.outcomes, 0)[0]
    assert trained.report.loss_curve[-1].training == pytest.approx(
        np.average(losses, weights=weights)
    )


@pytest.mark.parametrize(("loss", "classes"), LOSSES)
def test_threads_change_no_byte_and_the_document_scores_as_its_trees_say(loss, classes):
    table = random_table(1, 25_000, classes, 0.1, weighted=True)
    learner = Boosting(loss=loss, trees=8, learning_rate=0.3)
    one, many = (fit(table, learner, OwnRows("held_out"), threads=count) for count in (1, 5))
    assert (one.document, one.report) == (many.document, many.report)
    model = decode(one.document)
    assert encode(model) == one.document
    assert_scores_as_its_trees_say(model, random_table(2, 6000, classes, 0.3).values)


def test_rows_outside_a_sample_follow_its_splits():
    table = random_table(3, 2000, 0, 0.2)
    report = fit(table, Boosting(trees=30, early_stopping=False, subsample=0.3)).report
    assert report.loss_curve[-1].training == pytest.approx(report.training.metrics.rmse**2)


@pytest.mark.parametrize("name", ["gbm_hmda", "gbm_diamonds"])
def test_errors_and_importance_lie_in_the_bands_of_gbm(name):
    case = load_case(name)
    options, test = case["options"], table_of(case, "test_rows")
    learner = Boosting(
        trees=options["n.trees"],
        max_leaves=options["interaction.depth"] + 1,
        learning_rate=options["shrinkage"],
        subsample=options["bag.fraction"],
        min_leaf=options["n.minobsinnode"],
        l2=0.0,
        early_stopping=False,
    )
    runs = [fit(table_of(case), learner, seed=seed) for seed in range(5)]
    scores = [score(Predictor(run.model), test) for run in runs]
    for key, band in case["expected"]["bands"].items():
        values = [getattr(m, key[5:]) if case["classes"] else m.rmse**2 for m in scores]
        assert band["min"] - band["sd"] <= np.mean(values) <= band["max"] + band["sd"], key
    leaders = {entry["feature"] for entry in case["expected"]["importance"]["impurity"][:3]}
    assert all(run.report.importance[0].feature in leaders for run in runs)


@pytest.mark.parametrize("rows", [1500, 15_000])
def test_it_stops_where_the_held_out_loss_is_lowest(rows):
    table, test = hold_out(random_table(4, 2 * rows, 2, 0.1), 0.5, 0)
    stopped = fit(table, Boosting(learning_rate=0.2), OwnRows("held_out"))
    curve = [point.held_out for point in stopped.report.loss_curve]
    assert len(stopped.model.trees) == len(curve) == np.argmin(curve) + 1 < 200
    unseen = score(Predictor(stopped.model), test).log_loss
    overgrown = fit(table, Boosting(learning_rate=0.2, trees=300, early_stopping=False))
    assert unseen < score(Predictor(overgrown.model), test).log_loss
    assert stopped.report.validation.metrics.rows == rows // 5
    assert stopped.report.validation.metrics.log_loss > stopped.report.training.metrics.log_loss
    assert fit(table, Boosting(trees=5)).report.warnings[0].code == "did_not_stop"


def test_a_quantile_has_its_share_of_new_rows_below_it():
    table, test = hold_out(random_table(5, 12_000, 0, 0), 0.5, 0)
    model = fit(table, Boosting(loss="quantile", quantile=0.9)).model
    below = test.outcomes <= Predictor(model).predict(test.values).outcomes
    assert below.mean() == pytest.approx(0.9, abs=0.025)


def test_missing_values_and_levels_find_their_side():
    random = np.random.default_rng(0)
    values = random.integers(0, 400, 20_000).astype(float)
    outcomes = 1e12 + np.where(values < 40, 1, values % 2)
    values[values < 40] = np.nan
    learner = Boosting(
        trees=1, early_stopping=False, learning_rate=1.0, max_depth=1, l2=0.0, bins="exact"
    )
    model = fit(one_feature(values, outcomes, levels=400), learner).model
    assert Predictor(model).predict(values[None]).outcomes == pytest.approx(outcomes, abs=1e-3)
    for odd_one in (values < 100, values > 300, np.zeros(20_000, bool)):
        outcomes = odd_one | np.isnan(values)
        model = fit(one_feature(values, outcomes), learner).model
        assert Predictor(model).predict(values[None]).outcomes == pytest.approx(outcomes * 1.0)


@pytest.mark.parametrize(("classes", "subject"), [(0, "y"), (2, "score of c1"), (3, "score of c2")])
def test_a_rule_names_the_score_that_it_adds_to(classes, subject):
    model = fit(random_table(0, 200, classes, 0), Boosting(trees=3, early_stopping=False)).model
    assert all(f"then {subject} += " in rule for rule in rules_text(model, 2).splitlines())


def test_classes_that_part_perfectly_stay_finite():
    table = one_feature(np.arange(300), np.arange(300) // 100, classes=4)
    learner = Boosting(trees=500, learning_rate=1.0, l2=0.0, early_stopping=False)
    report = fit(replace(table, weights=np.full(300, 1e40)), learner).report
    assert report.training.metrics.error == 0
    assert np.isfinite([point.training for point in report.loss_curve]).all()


@pytest.mark.parametrize(
    ("options", "pointer"),
    [
        ({"loss": "exponential"}, "/learner/loss"),
        ({"loss": "squared_error"}, "/learner/loss"),
        ({"quantile": 0.9}, "/learner/quantile"),
        ({"trees": 50_000}, "/learner/trees"),
        (
            {"trees": 30_000, "max_leaves": 999, "min_leaf": 1, "l2": 0.0, "early_stopping": False},
            "/learner/trees",
        ),
    ],
)
def test_what_cannot_be_grown_is_refused(options, pointer):
    with pytest.raises(InvalidInput) as caught:
        fit(random_table(0, 4000, 3, 0), Boosting(**options))
    assert caught.value.pointer == pointer
