import numpy as np
import pytest

from core.data.folds import assign_folds, hold_out
from core.evaluate.metrics import score_predictions
from core.predict.predictor import Predictions
from tests.core.tables import one_feature, random_table


@pytest.mark.parametrize("classes", [2, 4])
def test_classification_metrics_follow_their_definitions(classes):
    table = random_table(0, 60, classes, 0, weighted=True)
    tallies = np.random.default_rng(1).integers(1, 4, (60, classes))  # few values, so scores tie
    shares, actual = tallies / tallies.sum(axis=1, keepdims=True), table.outcomes.astype(int)
    predicted, weights = shares.argmax(axis=1), table.weights
    metrics = score_predictions(Predictions(predicted, shares), table)

    def area(label):
        inside = actual == label
        wins = (1 + np.sign(shares[inside, label][:, None] - shares[~inside, label])) / 2
        return np.average(wins, weights=np.outer(weights[inside], weights[~inside]))

    assert metrics.auc == pytest.approx(np.mean([area(label) for label in range(classes)]))
    assert metrics.error == pytest.approx(np.average(predicted != actual, weights=weights))
    surprise = -np.log(shares[np.arange(60), actual])
    assert metrics.log_loss == pytest.approx(np.average(surprise, weights=weights))
    cell = weights[(actual == 1) & (predicted == 0)].sum()
    assert metrics.confusion_matrix[1][0] == pytest.approx(cell)


def test_regression_metrics_follow_their_definitions():
    metrics = score_predictions(
        Predictions(np.array([2.0, 2, 3]), None), one_feature([0] * 3, [1, 2, 6])
    )
    assert [metrics.rmse, metrics.mae, metrics.r2] == pytest.approx(
        [(10 / 3) ** 0.5, 4 / 3, 4 / 14]
    )


def test_what_one_value_cannot_define_is_null():
    certain = Predictions(np.array([0, 0]), np.array([[1.0, 0], [1, 0]]))
    metrics = score_predictions(certain, one_feature([0, 1], [1, 1], classes=2))
    assert metrics.auc is None
    assert metrics.log_loss == pytest.approx(-np.log(1e-15))
    assert score_predictions(Predictions(np.zeros(2), None), one_feature([0, 1], [3, 3])).r2 is None


def test_folds_and_holdouts_keep_the_shares_of_the_classes():
    table = one_feature(np.arange(200), [0] * 170 + [1] * 30, classes=2)
    folds = assign_folds(table, 10, 0)
    assert np.bincount(folds, table.outcomes).tolist() == [3] * 10
    assert np.bincount(folds).tolist() == [20] * 10
    assert not np.array_equal(folds, assign_folds(table, 10, 1))
    kept, held = hold_out(table, 0.3, 0)
    assert (len(held), held.outcomes.sum()) == (60, 9)
    assert sorted([*kept.values[0], *held.values[0]]) == list(range(200))
