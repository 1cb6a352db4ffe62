"""Least squares, logit and probit: against R, and on tables that have no clean answer."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

from core.data.folds import assign_folds
from core.data.spec import Feature
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.validation import Folds
from core.explain.describe import report_of
from core.learners.linear import columns
from core.learners.linear.design import Design
from core.learners.linear.learner import LinearRegression
from core.model.document import decode, encode, load
from core.predict.predictor import Predictor
from tests.core.reference import case_names, fit, load_case, table_of
from tests.core.tables import one_feature, random_table, target_of

each_link = pytest.mark.parametrize("link", ["identity", "logit", "probit"])
each_likelihood = pytest.mark.parametrize("link", ["logit", "probit"])


def numbers(outcomes, classes=0, **by_name):
    features = tuple(Feature(name, "numeric") for name in by_name)
    values, outcomes = np.array(list(by_name.values()), float), np.array(outcomes, float)
    return Table(features, target_of(classes), values, outcomes, np.ones(len(outcomes)))


def fitted(table, link=None, folds=0, threads=1):
    validation = Folds("folds", assign_folds(table, folds, 0)) if folds else None
    return fit(table, LinearRegression(link=link), validation, threads=threads)


def terms(trained):
    return {row.term: row for row in trained.report.coefficients}


def notices(trained, code):
    return [notice.detail for notice in trained.report.warnings if notice.code == code]


def outputs(model, values):
    outcomes, shares, _ = Predictor(model).predict(np.ascontiguousarray(values))
    return outcomes if shares is None else shares[:, 1]


@pytest.mark.parametrize("name", case_names("glm"))
def test_it_agrees_with_glm(name):
    case = load_case(name)
    table, expected = table_of(case), case["expected"]
    trained = fitted(table, case["options"]["link"])
    for ours, theirs in zip(trained.report.coefficients, expected["coefficients"], strict=True):
        assert ours.term == theirs.pop("term")
        assert ours.model_dump(exclude={"term"}) == pytest.approx(theirs, rel=1e-5)
    for key in ("deviance", "null_deviance", "df_residual", "log_likelihood", "aic"):
        assert getattr(trained.report, key) == pytest.approx(expected[key], rel=1e-8)
    values = expected["predictions"]["train"]["value"]
    assert outputs(load(trained.document), table.values) == pytest.approx(values, rel=1e-6)


@each_link
def test_whole_weights_estimate_as_repeated_rows_do(link):
    table = random_table(1, 300, 2, missing=0.1)
    counts = np.random.default_rng(1).integers(1, 4, 300)
    weighted = fitted(replace(table, weights=counts * 1.0), link).report
    repeated = fitted(table.take(np.repeat(np.arange(300), counts)), link).report
    # Least squares counts rows, not weight, in its degrees of freedom.
    scale = np.sqrt(repeated.df_residual / weighted.df_residual) if link == "identity" else 1
    for ours, theirs in zip(weighted.coefficients, repeated.coefficients, strict=True):
        assert ours.estimate == pytest.approx(theirs.estimate)
        assert ours.std_error == pytest.approx(theirs.std_error * scale)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_the_linear_part_scores_as_the_matrix_does_and_rows_stand_alone(missing):
    table = random_table(2, 200, 0, missing, weighted=True)
    table = table.take(np.flatnonzero(table.values[2] != 0))  # a level that training lacks
    design, trained = Design.of(table), fitted(table)
    slopes = np.array([row.estimate for row in trained.report.coefficients[1:]])
    values = random_table(3, 70, 0, 0.3).values
    together = outputs(trained.model, values)
    mean = np.average(table.outcomes, weights=table.weights)
    assert together == pytest.approx(mean + slopes @ design.matrix(values))
    assert together.tolist() == [outputs(trained.model, values[:, [r]])[0] for r in range(70)]
    linear = trained.model.linear
    assert linear.intercept + sum(effect.mean for effect in linear.effects) == pytest.approx(mean)


def test_a_gap_has_the_mean_effect_unless_training_had_gaps():
    probes = [[np.nan, 2]]
    whole = fitted(one_feature([0, 0, 0, 1], [1, 2, 3, 10], levels=3))
    assert outputs(whole.model, probes) == pytest.approx([4, 4])
    gaps = fitted(one_feature([0, 0, 1, np.nan], [1, 3, 10, 7], levels=3))
    assert outputs(gaps.model, probes) == pytest.approx([7, 7])
    assert list(terms(gaps)) == ["(Intercept)", "x=1", "x is missing"]


def test_scales_offsets_and_near_collinearity_cost_no_accuracy():
    a, b, c, noise = np.random.default_rng(4).integers(-1000, 1000, (4, 500)) / 1024
    y = a + 2 * b + 3 * c + noise
    plain = terms(fitted(numbers(y, a=a, b=b, c=c)))
    awkward = terms(fitted(numbers(y, a=a * 1e-30, b=a + b / 2**20, c=c + 2**40)))
    assert awkward["b"].estimate == pytest.approx(plain["b"].estimate * 2**20, rel=1e-7)
    for term in "bc":
        assert awkward[term].statistic == pytest.approx(plain[term].statistic, rel=1e-7)


def test_a_date_is_counted_in_days():
    table = one_feature(1.7e9 + 86_400 * np.arange(4), [0, 3, 1, 4])
    trained = fitted(replace(table, features=(Feature("x", "date"),)))
    assert terms(trained)["x"].estimate == pytest.approx(1)
    assert outputs(trained.model, table.values) == pytest.approx([0.5, 1.5, 2.5, 3.5], abs=1e-12)


@each_link
def test_collinear_terms_are_named_and_change_nothing(link):
    a, b, noise = np.random.default_rng(5).normal(size=(3, 200))
    y = a + noise > 0
    trained = fitted(numbers(y, 2, a=a, b=b, total=a + b + 1e10, flat=0 * a + 0.1), link, folds=5)
    assert notices(trained, "collinear") == [
        "'total' is collinear with 'a', 'b', so it is left out and has no estimate.",
        "'flat' is constant, so it is left out and has no estimate.",
    ]
    assert terms(trained)["total"].estimate is None
    alone = terms(fitted(numbers(y, 2, a=a, b=b), link))["a"]
    assert terms(trained)["a"].model_dump() == pytest.approx(alone.model_dump())


@each_likelihood
def test_complete_separation_gives_predictions_and_no_p_values(link):
    a, b = np.random.default_rng(6).normal(size=(2, 200))
    trained = fitted(numbers(a > 0.3, 2, b=b, a=a), link, folds=10)
    assert "by 'a'" in notices(trained, "separation")[0]
    assert all(row.p_value is row.std_error is None for row in trained.report.coefficients)
    assert trained.report.validation.metrics.error < 0.04


@each_likelihood
@pytest.mark.parametrize("rows", [300, 40_000])
def test_quasi_separation_spares_the_other_terms(link, rows):
    a, noise = np.random.default_rng(7).normal(size=(2, rows))
    rare = np.arange(rows) < 6
    y = (a + noise > 0) | rare
    trained = fitted(numbers(y, 2, a=a, rare=rare), link, folds=3)
    assert "by 'rare', so" in notices(trained, "separation")[0]
    assert terms(trained)["rare"].p_value is None
    for term, limit in terms(fitted(numbers(y[6:], 2, a=a[6:]), link)).items():
        assert terms(trained)[term].estimate == pytest.approx(limit.estimate, abs=1e-2)
        assert terms(trained)[term].std_error == pytest.approx(limit.std_error, rel=1e-2)


@each_likelihood
def test_an_outlier_or_a_narrow_overlap_is_not_separation(link):
    x, noise = np.random.default_rng(8).normal(size=(2, 1000))
    outlier = numbers([*(x + noise > 0), 1], 2, x=[*x, 99_999_999])
    for table in (outlier, numbers(x + noise / 100 > 0, 2, x=x)):
        assert terms(fitted(table, link))["x"].p_value < 0.05


@each_link
def test_small_awkward_tables_survive_their_folds(link):
    for seed in range(12):
        table = random_table(seed, 18 + 3 * seed, 2, missing=0.1, weighted=seed % 2)
        if seed < 3:
            table = replace(table, outcomes=1.0 * (np.arange(len(table)) == 0))
        trained = fitted(table, link, folds=3)
        json.dumps(trained.report.model_dump(), allow_nan=False)
        assert all((row.std_error or 0) < 1e3 for row in trained.report.coefficients)
        assert encode(decode(trained.document)) == trained.document


@pytest.mark.parametrize(("seed", "rows"), [(61, 71), (193, 100), (321, 65)])
def test_one_separation_does_not_hide_another(seed, rows):
    for missing in (0, 0.03, 0.2):
        trained = fitted(random_table(seed, rows, 2, missing, weighted=True))
        assert all((row.std_error or 0) < 1e3 for row in trained.report.coefficients)


def test_an_exact_fit_has_no_standard_errors():
    trained = fitted(one_feature([1, 2, 3, 4], [0.3, 0.5, 0.7, 0.9]))
    assert notices(trained, "perfect_fit")
    assert terms(trained)["x"].estimate == pytest.approx(0.2)
    assert terms(trained)["x"].p_value is None


def test_probabilities_are_clipped_and_extreme_values_stay_finite():
    table = numbers([0, 0, 1, 0, 1, 1], 2, a=np.arange(6) / 1e3, b=[0, 0, 0, 1e-3, 0, 1e-3])
    shares = outputs(fitted(table, "identity").model, [[-9, 9, 1.7e308], [0, 0, 1.7e308]])
    assert shares.tolist()[:2] == [0, 1]
    assert 0 <= shares[2] <= 1


def test_threads_and_memory_do_not_change_the_bytes(monkeypatch):
    table = random_table(9, 20_000, 2, missing=0.05)
    first = fitted(table, folds=2)
    monkeypatch.setattr(columns, "_KEPT_CELLS", 0)
    second = fitted(table, folds=2, threads=3)
    assert (first.document, first.report) == (second.document, second.report)
    assert pickle.loads(pickle.dumps(LinearRegression())) == LinearRegression()


@pytest.mark.parametrize(
    ("table", "link", "advice"),
    [
        (random_table(0, 10, 0, 0.2), None, "Use elastic_net"),
        (random_table(0, 99, 3, 0), None, "Use boosting"),
        (random_table(0, 99, 0, 0), "probit", "needs two classes"),
        (one_feature(range(3000), range(3000), levels=3000), None, "'x' makes 2,999"),
        (one_feature([0, 1, 1e300], [1, 2, 4]), None, "rescale"),
    ],
)
def test_refusals_name_a_remedy(table, link, advice):
    with pytest.raises(InvalidInput, match=advice):
        fitted(table, link)


def test_a_document_shows_its_coefficients():
    trained = fitted(random_table(10, 300, 2, missing=0.1))
    shown = {row.term: row.estimate for row in report_of(decode(trained.document)).coefficients}
    assert shown == pytest.approx({term: row.estimate for term, row in terms(trained).items()})


@pytest.mark.parametrize(
    ("path", "value", "pointer"),
    [
        ("linear", None, "/linear"),
        ("method", "boosting", "/combine"),
        ("linear/link", "logit", "/linear/link"),
        ("linear/intercept", 1e300, "/linear/intercept"),
        ("linear/effects", [{}], "/linear/effects"),
        ("linear/effects/0", {"low": 2, "high": 1}, "/linear/effects/0/low"),
        ("linear/effects/0/levels", [1], "/linear/effects/0/levels"),
        ("linear/effects/2/levels", [1], "/linear/effects/2/levels"),
        ("linear/effects/2/slope", 1, "/linear/effects/2"),
        ("trees", [{}], "/trees"),
    ],
)
def test_a_faulty_document_is_refused_at_its_place(path, value, pointer):
    part = document = json.loads(fitted(random_table(11, 60, 0, 0)).document)
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("/"))
    for step in steps:
        part = part[step]
    part[last] = value
    with pytest.raises(InvalidInput) as refusal:
        decode(json.dumps(document).encode())
    assert refusal.value.pointer == pointer
