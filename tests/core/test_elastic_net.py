"""The elastic_net learner, against R's glmnet and on awkward tables."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from core.data.folds import assign_folds
from core.data.spec import Feature, Target
from core.data.table import Table
from core.evaluate.validation import Folds, TestRows
from core.learners.linear.elastic_net import ElasticNet
from core.model.document import decode, encode
from core.predict.predictor import Predictor
from core.tasks import InPlace, Tasks
from tests.core.reference import case_names, fit, load_case, table_of


def near(expected):
    return pytest.approx(expected, rel=1e-4, abs=1e-6)


def numbers_table(values, outcomes):
    features = tuple(Feature(f"x{index}", "numeric") for index in range(len(values)))
    return Table(features, Target("y", "regression"), values, outcomes, np.ones(len(outcomes)))


def sparse_truth(rows, features):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(features, rows))
    return numbers_table(values, 3 * values[1] - 2 * values[4] + rng.normal(size=rows) / 2)


def estimates(trained):
    return np.array([coefficient.estimate for coefficient in trained.report.coefficients])


@pytest.mark.parametrize("choose", ["min", "one_se"])
@pytest.mark.parametrize("name", case_names("glmnet"))
def test_glmnet_case(name, choose):
    case = load_case(name)
    table, options, expected = table_of(case), case["options"], case["expected"]
    learner = ElasticNet(l1_ratio=options["alpha"], lambdas=options["lambda"], choose=choose)
    trained = fit(table, learner, Folds("fold_column", np.array(case["folds"]) - 1))
    report, row = trained.report, expected["selected"][choose]["row"]

    assert [coefficient.term for coefficient in report.coefficients] == expected["terms"]
    assert [index for index, step in enumerate(report.path) if step.chosen] == [row]
    assert estimates(trained) == near(expected["path"][row]["coefficients"])
    plotted = {path.term: path.estimates for path in report.coefficient_paths}
    for index, (ours, theirs) in enumerate(zip(report.path, expected["path"], strict=True)):
        assert (ours.strength, ours.nonzero) == (theirs["lambda"], theirs["nonzero"])
        assert [ours.cv_error, ours.cv_se, ours.explained] == near(
            [theirs["cvm"], theirs["cvsd"], theirs["dev_ratio"]]
        )
        along = [plotted[t][index] if t in plotted else 0 for t in expected["terms"][1:]]
        assert along == near(theirs["coefficients"][1:])
    if choose == "one_se":
        predicted = Predictor(decode(trained.document)).predict(table.values, InPlace())
        values = predicted.probabilities[:, 1] if case["classes"] else predicted.outcomes
        assert values == near(expected["predictions"]["train"]["value"])
        first = fit(table, ElasticNet(l1_ratio=options["alpha"], lambdas=2)).report.path[0]
        assert first.strength == near(expected["lambda_max"])


def test_it_finds_two_features_among_more_than_there_are_rows():
    report = fit(sparse_truth(60, 400), ElasticNet()).report
    assert [entry.feature for entry in report.importance[:2]] == ["x1", "x4"]
    assert {"x1", "x4"} <= set(report.selected)
    assert len(report.selected) < 15
    assert len(report.coefficient_paths) == 50
    assert [path.term for path in report.coefficient_paths[:2]] == ["x1", "x4"]


def test_test_rows_tune_nothing_and_folds_serve_twice():
    table, learner = sparse_truth(100, 8), pickle.loads(pickle.dumps(ElasticNet()))
    alone = fit(table, learner).document
    test = replace(table, outcomes=-table.outcomes)
    assert fit(table, learner, TestRows("dataset", test)).document == alone
    folds = Folds("folds", assign_folds(table, 10, 0))
    assert fit(table, learner, folds, threads=3).document == alone
    assert encode(learner.fit_model(table, 0, Tasks(InPlace()))) == alone


def test_a_weight_counts_as_repeated_rows():
    table, learner = sparse_truth(60, 6), ElasticNet(l1_ratio=0.5)
    counts, folds = np.arange(60) % 4 + 1, np.arange(60) % 5
    weighted = fit(replace(table, weights=counts * 1.0), learner, Folds("folds", folds))
    rows = np.repeat(np.arange(60), counts)
    repeated = fit(table.take(rows), learner, Folds("folds", folds[rows]))
    assert estimates(weighted) == near(estimates(repeated))


@pytest.mark.parametrize("unit", [1e-40, 1e40])
def test_units_change_nothing(unit):
    table, learner = sparse_truth(80, 6), ElasticNet(l1_ratio=0.5)
    scaled = replace(table, values=table.values / unit, outcomes=table.outcomes * unit)
    assert estimates(fit(scaled, learner))[1:] / unit**2 == near(estimates(fit(table, learner))[1:])


@pytest.mark.parametrize("value", [7.0, np.nan])
@pytest.mark.parametrize("classes", [(), (0, 1)])
def test_features_that_say_nothing_leave_the_mean_and_a_warning(value, classes):
    table = numbers_table(np.full((2, 20), value), np.arange(20.0) % 2)
    table = replace(table, target=Target("y", "classification", classes)) if classes else table
    trained = fit(table, ElasticNet())
    assert estimates(trained) == near([0 if classes else 0.5, 0, 0])
    assert "nothing_selected" in [warning.code for warning in trained.report.warnings]
