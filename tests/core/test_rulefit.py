"""RuleFit: its rules say what its trees do, and it finds what was planted."""

import pickle
import re
from dataclasses import replace

import numpy as np
import pytest

from core.data.folds import assign_folds
from core.data.spec import Feature
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.validation import Folds, OwnRows
from core.learners.boosting.learner import Boosting
from core.learners.linear import rulefit
from core.learners.linear.rulefit import RuleFit
from core.model.document import decode, encode, load
from core.predict.effects import Effects
from core.predict.predictor import Predictor
from tests.core.reference import fit, load_case, table_of
from tests.core.tables import one_feature, random_table, target_of


def covered_by(text, table):
    """Read a rule as a person would."""
    text = re.sub(r"(\w+) is (not )?missing", r"(\2\1 != \1)", text)
    code, names = compile(text, "rule", "eval"), [feature.name for feature in table.features]
    return np.array([eval(code, dict(zip(names, row, strict=True))) for row in table.values.T])


def planted(rows):
    random = np.random.default_rng(0)
    values = random.integers(0, 10, (5, rows)) * 1.0
    a, b, c, d, _ = values
    outcomes = 4 * ((a >= 5) & (b < 3)) - 2 * (c >= 7) + 0.3 * d + random.normal(0, 0.5, rows)
    features = tuple(Feature(name, "numeric") for name in "abcde")
    return Table(features, target_of(0), values, outcomes, np.ones(rows))


@pytest.mark.parametrize("selection_rows", [30_000, 1_000])
def test_planted_rules_and_a_slope_are_found(monkeypatch, selection_rows):
    monkeypatch.setattr(rulefit, "_SELECTION_ROWS", selection_rows)
    report = fit(planted(3000), RuleFit(), OwnRows("held_out")).report
    first, second = report.rules[:2]
    assert set(first.text.split(" and ")) == {"a >= 4.5", "b < 2.5"}
    assert (first.coefficient, first.support) == pytest.approx((4, 0.15), rel=0.1)
    assert (second.text, second.coefficient) == ("c >= 6.5", pytest.approx(-2, rel=0.15))
    slopes = {row.term: row.estimate for row in report.coefficients}
    assert slopes["d"] == pytest.approx(0.3, rel=0.1)
    assert report.importance[-1].feature == "e"
    assert report.validation.metrics.rows == 600
    assert report.validation.metrics.rmse < 0.55


@pytest.mark.parametrize(("seed", "classes"), [(0, 0), (1, 2), (2, 0), (3, 2)])
def test_the_text_of_the_rules_gives_the_predictions(seed, classes):
    table = random_table(seed, 500, classes, missing=0.15, weighted=seed > 1)
    table.values[2 + seed % 3, np.argsort(table.outcomes)[-80:]] = np.nan
    trained = fit(table, RuleFit(trees=40, choose="min"))
    scores, partings = Effects.of(trained.model.linear).scores(table.values, range(500)), set()
    for rule in trained.report.rules:
        covered = covered_by(rule.text, table)
        assert rule.support == pytest.approx(np.average(covered, weights=table.weights))
        scores += rule.coefficient * covered
        partings.add((covered ^ covered[0]).tobytes())
    assert len(partings) == len(trained.report.rules) > 10
    predictor = Predictor(decode(trained.document))
    outcomes, shares, _ = predictor.predict(table.values)
    assert (np.log(shares[:, 1] / shares[:, 0]) if classes else outcomes) == pytest.approx(scores)
    alone = predictor.predict(table.values[:, [7]].copy())
    assert (alone.probabilities == shares[7]).all() if classes else alone.outcomes == outcomes[7]


@pytest.mark.parametrize("name", ["glm_hmda_logit", "glm_cps1985_linear"])
def test_it_predicts_nearly_as_well_as_boosting(name):
    table = table_of(load_case(name))
    folds = Folds("folds", assign_folds(table, 3, 0))
    ours, theirs = (fit(table, each, folds).report.validation for each in (RuleFit(), Boosting()))
    metric = "log_loss" if table.target.classes else "rmse"
    assert getattr(ours.metrics, metric) < 1.08 * getattr(theirs.metrics, metric)


@pytest.mark.parametrize("most", [1, 5])
def test_max_rules_is_kept_and_said_to_bind(most):
    report = fit(random_table(4, 2000, 0, missing=0.1), RuleFit(max_rules=most)).report
    assert 0 < len(report.rules) <= most
    assert "rules_capped" in [notice.code for notice in report.warnings]


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("values", [np.ones(12), np.full(12, np.nan), np.arange(12)])
def test_a_table_with_little_to_find_still_gives_a_model(values, classes):
    table = one_feature(values, np.arange(12) == 5, classes)
    trained = fit(table, RuleFit(trees=5), Folds("leave_one_out", np.arange(12)))
    assert encode(decode(trained.document)) == encode(load(trained.document)) == trained.document
    assert np.isfinite(Predictor(load(trained.document)).predict(table.values).outcomes).all()


def test_many_levels_enter_through_rules_alone():
    levels = np.arange(3000) % 60
    trained = fit(one_feature(levels, levels % 2 * 5.0, levels=60), RuleFit(trees=10))
    assert [row.term for row in trained.report.coefficients] == ["(Intercept)"]
    assert trained.report.training.metrics.r2 > 0.99


def test_threads_and_an_offset_change_nothing():
    table, learner = planted(1000), pickle.loads(pickle.dumps(RuleFit(trees=30)))
    first = fit(table, learner)
    assert fit(table, learner, threads=3).document == first.document
    shifted = fit(replace(table, outcomes=table.outcomes + 1e9), learner)
    assert shifted.report.training.metrics.rmse == pytest.approx(
        first.report.training.metrics.rmse, rel=0.01
    )


@pytest.mark.parametrize(
    ("learner", "rows", "classes", "advice"),
    [
        (RuleFit(), 100, 3, "Use boosting"),
        (RuleFit(), 5, 0, "needs 10 rows"),
        (RuleFit(max_depth=8), 100, 0, "fewer trees"),
    ],
)
def test_refusals_name_a_remedy(learner, rows, classes, advice):
    with pytest.raises(InvalidInput, match=advice):
        learner.resolved(target_of(classes), rows)
