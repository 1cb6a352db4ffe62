"""Conditional inference trees against a slow version, and on awkward tables."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2, chi2_contingency

from core.data.folds import assign_folds
from core.data.spec import Feature
from core.errors import InvalidInput
from core.evaluate.validation import Folds
from core.explain.rules import rules_text, tree_view
from core.growth.conditional.chi_square import upper_tail
from core.learners.base import Learner
from core.learners.ctree import Ctree
from core.model.document import decode, encode
from core.model.routing import find_leaves
from core.predict.predictor import Predictor
from core.tasks import InPlace, Tasks
from tests.core.reference import fit
from tests.core.slow_ctree import SlowCtree
from tests.core.tables import one_feature, random_table


def leaves(model, table):
    reached = find_leaves(model.trees[0].nodes, table.values)
    return sorted(np.flatnonzero(reached == leaf).tolist() for leaf in np.unique(reached))


def root(table, **options):
    return tree_view(fit(table, Ctree(max_depth=1, **options)).model).nodes[0].split


@pytest.mark.parametrize("classes", [0, 2, 3, 9])
@pytest.mark.parametrize(("missing", "surrogates"), [(0, 0), (0.2, 0), (0.2, 2)])
def test_agrees_with_the_slow_version(classes, missing, surrogates):
    table = random_table(classes + surrogates, 250, classes, missing, weighted=missing > 0)
    learner = Ctree(alpha=0.3, surrogates=surrogates)
    model, slow = fit(table, learner).model, SlowCtree(table, learner)
    assert len(slow.leaves) > 3
    assert leaves(model, table) == sorted(slow.leaves)
    ours = [
        (int(node.split.left.feature[1]), node.rows, node.split.statistic, node.split.p_value)
        for node in tree_view(model).nodes
        if node.split
    ]
    assert np.array(sorted(ours)) == pytest.approx(np.array(sorted(slow.splits)), 1e-7, 1e-13)


@pytest.mark.parametrize("df", [1, 2, 7, 300, 50_000, 49_000_000])
def test_chi_square_tail(df):
    for p in (0.999, 0.6, 0.4, 0.01, 1e-17, 1e-200):
        statistic = chi2.isf(p, df)
        assert upper_tail.py_func(statistic, df) == pytest.approx(p, rel=1e-6, abs=0)


@pytest.mark.parametrize("classes", [0, 3])
def test_whole_weights_are_repeated_rows(classes):
    table = random_table(1, 200, classes, 0.1)
    counts = np.random.default_rng(0).integers(1, 4, len(table))
    weighted = fit(replace(table, weights=counts * 1.0), Ctree())
    repeated = fit(table.take(np.repeat(np.arange(len(table)), counts)), Ctree())
    assert leaves(weighted.model, table) == leaves(repeated.model, table)
    assert weighted.model.trees[0].gain == pytest.approx(repeated.model.trees[0].gain)
    assert not weighted.report.warnings


def test_weights_that_are_no_counts_are_named():
    table = random_table(0, 300, 2, 0)
    with pytest.raises(InvalidInput, match=r"300 rows count as 0\.3.*average 1"):
        fit(replace(table, weights=table.weights / 1000), Ctree())
    for factor in (0.5, 1000, 1e49):
        trained = fit(replace(table, weights=table.weights * factor), Ctree())
        assert "weights_as_counts" in [warning.code for warning in trained.report.warnings]
        assert decode(trained.document).trees[0].leaf_count > 1


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize(("scale", "offset"), [(1, 2.0**45), (1e300, 0), (1e-300, 0)])
def test_offsets_and_scales_change_nothing(classes, scale, offset):
    table = random_table(2, 400, classes, 0.1)
    table = replace(
        table, values=np.round(table.values * 64) / 64, outcomes=np.round(table.outcomes * 64) / 64
    )
    values = table.values.copy()
    values[[0, 1, 4]] = values[[0, 1, 4]] * scale + offset
    moved = replace(table, values=values, outcomes=table.outcomes + (0 if classes else offset))
    plain, model = fit(table, Ctree()).model, decode(fit(moved, Ctree()).document)
    assert leaves(model, moved) == leaves(plain, table)
    assert model.trees[0].gain == pytest.approx(plain.trees[0].gain, rel=1e-9)


@pytest.mark.parametrize("cut", [0.0, 9.0, -1e300, 0.1])
def test_the_cut_value_goes_left_and_the_next_double_right(cut):
    above = np.nextafter(cut, np.inf)
    model = decode(fit(one_feature([cut, above] * 20, [0, 1] * 20), Ctree()).document)
    probes = np.array([[np.nextafter(cut, -np.inf), cut, above]])
    assert Predictor(model).predict(probes).outcomes.tolist() == [0, 0, 1]
    text = str(cut).removesuffix(".0")
    assert rules_text(model) == (
        f"if x <= {text} then y = 0 (20 rows)\nif x > {text} then y = 1 (20 rows)\n"
    )


def test_a_date_is_cut_on_an_observed_day():
    table = one_feature(np.arange(40) * 86400, np.arange(40) >= 10)
    split = root(replace(table, features=(Feature("x", "date"),)))
    assert (split.left.text, split.right.text) == ("x <= 1970-01-10", "x > 1970-01-10")


@pytest.mark.parametrize(("rows", "winner"), [(200, "number"), (20_000, "levels")])
def test_the_larger_statistic_wins_once_p_values_vanish(rows, winner):
    random = np.random.default_rng(0)
    x = np.arange(rows) % 20
    table = one_feature(x, x / 12 + random.standard_normal(rows))
    features = Feature("levels", "categorical", tuple(range(20))), Feature("number", "numeric")
    split = root(replace(table, features=features, values=table.values[[0, 0]]))
    assert split.left.feature == winner


def test_the_earlier_of_two_equal_features_wins():
    table = random_table(0, 60, 0, 0)
    features = tuple(Feature(name, "numeric") for name in "abc")
    values = table.values[0] * np.array([[0.1], [-7], [1 / 3]])
    assert root(replace(table, features=features, values=values)).left.feature == "a"


def test_many_levels_and_many_classes():
    random = np.random.default_rng(0)
    x = random.integers(50_000, size=100_000)
    table = one_feature(x, x % 1000, classes=1000, levels=50_000)
    model = Ctree(max_depth=2).fit_model(table, 0, Tasks(InPlace()))
    assert model.trees[0].leaf_count > 2
    assert model.trees[0].gain[0] == pytest.approx(99_999 * 999)  # the most that it can be


def test_a_tree_that_grows_too_large_is_refused(monkeypatch):
    monkeypatch.setattr("core.growth.exact.tables.MAX_TREE_CELLS", 1000)
    with pytest.raises(InvalidInput, match=r"reaches 1,024 nodes.*Raise min_leaf"):
        fit(one_feature(np.arange(30_000), np.arange(30_000) // 10, classes=0), Ctree())


def test_a_sparse_table_of_levels_has_pearsons_statistic():
    random = np.random.default_rng(0)
    x = random.integers(300, size=3000)
    y = (x + random.integers(5, size=3000)) % 40
    counts = np.histogram2d(x, y, (np.arange(301), np.arange(41)))[0]
    pearson = chi2_contingency(counts[counts.any(axis=1)]).statistic
    split = root(one_feature(x, y, classes=40, levels=300))
    assert split.statistic == pytest.approx(pearson * 2999 / 3000)


@pytest.mark.parametrize(("rows", "missing", "leaf"), [(700, 0, 8), (750, 0, 9), (1050, 400, 8)])
def test_a_side_needs_a_hundredth_of_the_observed_rows_and_one_more(rows, missing, leaf):
    """The sizes are those that party gives."""
    x, y = np.arange(rows) * 1.0, np.zeros(rows)
    x[0], y[0], x[100 : 100 + missing] = -1e4, 1000, np.nan
    assert root(one_feature(x, y)).left.value == leaf - 1


def test_a_row_that_no_rule_places_is_predicted_by_the_heavier_child():
    x = np.r_[np.arange(100), np.full(200, np.nan)]
    stand_in = np.r_[np.arange(100) // 8, np.full(200, 50)]
    table = one_feature(x, np.repeat([0, 10, 5], [60, 40, 200]))
    features = Feature("x", "numeric"), Feature("z", "numeric")
    table = replace(table, features=features, values=np.array([x, stand_in]))
    top, left, right = tree_view(fit(table, Ctree(max_depth=1, surrogates=1)).model).nodes
    assert (top.split.left.text, top.missing, left.rows, right.rows) == (
        "x <= 59",
        "right",
        60,
        240,
    )


def test_noise_gives_a_single_leaf():
    random = np.random.default_rng(0)
    trained = fit(one_feature(*random.standard_normal((2, 100))), Ctree())
    assert trained.report.leaves == 1
    assert rules_text(decode(trained.document)).startswith("always y = ")


@pytest.mark.parametrize("classes", [0, 3])
def test_folds_that_share_a_sort_equal_plain_refits(classes):
    table, tasks = random_table(3, 400, classes, 0.02), Tasks(InPlace())
    learner = pickle.loads(pickle.dumps(Ctree(surrogates=2).resolved(table.target, len(table))))
    folds = Folds("folds", assign_folds(table, 5, 0))
    one, three = (fit(table, learner, folds, threads=threads) for threads in (1, 3))
    assert (one.document, one.report) == (three.document, three.report)
    assert one.document == encode(decode(one.document))
    plain = Learner.out_of_fold(learner, table, folds, 0, tasks).predictions
    assert one.unseen.predictions.outcomes.tolist() == plain.outcomes.tolist()
    shared = pickle.loads(pickle.dumps(learner.grower(table, tasks))).out_of_fold(folds, tasks)
    assert shared.predictions.outcomes.tolist() == plain.outcomes.tolist()
