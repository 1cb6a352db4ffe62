import numpy as np
import pytest

from core.data.folds import assign_folds
from core.data.spec import Feature, Target
from core.data.table import Table
from core.evaluate.bootstrap import METRICS, Bootstrap, Scorer, intervals
from core.evaluate.metrics import score_predictions
from core.evaluate.validation import Folds, Unseen
from core.learners.cart.learner import Cart
from core.predict.predictions import Predictions
from core.tasks import InPlace, Tasks
from tests.core.reference import fit

TASKS = Tasks(InPlace())


def noisy_table(rows, classes, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=(2, rows))
    signal = values[0] + random.normal(size=rows)
    outcomes = np.digitize(signal, np.linspace(-1, 1, classes + 1)[1:-1]) if classes else signal
    target = Target("y", "classification" if classes else "regression", tuple(range(classes)))
    features = Feature("a", "numeric"), Feature("b", "numeric")
    return Table(
        features, target, values, outcomes.astype(float), random.integers(1, 4, rows) * 1.0
    )


def guessed(table):
    """By a rule that no row has tuned."""
    classes = len(table.target.classes)
    if not classes:
        return Unseen(Predictions(table.values[0], None), table)
    odds = np.exp(np.outer(table.values[0].round(1), np.arange(classes)))
    return Unseen(Predictions(odds.argmax(1), odds / odds.sum(1, keepdims=True)), table)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_draw_scores_as_its_rows_do(classes):
    table = noisy_table(300, classes)
    names, draw = METRICS[table.target.task], np.random.default_rng(1).integers(300, size=200)
    expected = score_predictions(*guessed(table.take(draw)))
    found = Scorer(guessed(table), names).of(draw)
    assert found == pytest.approx([getattr(expected, name) for name in names])


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("rows", [None, 100])
def test_intervals_cover_the_truth_as_often_as_they_say(classes, rows):
    truth = score_predictions(*guessed(noisy_table(400_000, classes, 999)))
    options, covered = Bootstrap(resamples=150, level=0.8, rows=rows), []
    for seed in range(60):
        found = intervals(guessed(noisy_table(500, classes, seed)), options, seed, TASKS).metrics
        covered += [
            each.lower <= getattr(truth, name) <= each.upper for name, each in found.items()
        ]
    assert 0.68 < np.mean(covered) < 0.9


def test_a_class_of_one_row_gives_no_interval_for_auc():
    table = noisy_table(50, 2)
    table.outcomes[:] = np.arange(50) == 0
    found = intervals(guessed(table), Bootstrap(), 0, TASKS).metrics
    assert found["auc"] is None
    assert found["error"].lower < found["error"].upper


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("prune", ["min", 0.01])
def test_a_tree_s_single_predictions_give_its_reported_metrics(classes, prune):
    table = noisy_table(400, classes)
    folds = Folds("folds", assign_folds(table, 5, 0))
    trained = Cart(prune=prune).resolved(table.target, 400).fit(table, folds, 0, TASKS)
    found, reported = score_predictions(*trained.unseen()), fit(table, Cart(prune=prune), folds)
    for name in METRICS[table.target.task]:
        expected = getattr(reported.report.validation.metrics, name)
        assert getattr(found, name) == pytest.approx(expected)
