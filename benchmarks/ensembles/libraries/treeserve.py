"""Our learners and predictor, in this process."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.ensembles.trial import (
    BINS,
    L2,
    LEARNING_RATE,
    LEAVES,
    MIN_LEAF,
    THREADS,
    Result,
    Trial,
)
from core.arrays import Floats
from core.data.table import Table
from core.evaluate.validation import OwnRows
from core.learners.boosting.learner import Boosting
from core.learners.forest.learner import Forest
from core.model.model import Model
from core.predict.predictor import Predictor
from core.tasks import Tasks
from core.training import Trained, train

_EXECUTOR = ThreadPoolExecutor(THREADS)


def forest(trial: Trial) -> Result:
    seconds, model = trial.timed(lambda: _fit(trial))
    predictor = Predictor(model)
    return Result(seconds, *trial.timed(lambda: _predict(predictor, trial.held)))


boosting = forest


def trained(trial: Trial) -> Trained:
    """What a job does, with its report and document."""
    learner, tasks = _learner(trial), Tasks(_EXECUTOR, threads=THREADS)
    return train(trial.training, learner, OwnRows(learner.default_validation), 0, tasks)


def predictions(result: Trained, table: Table) -> Floats:
    return _predict(Predictor(result.model), table)


def _fit(trial: Trial) -> Model:
    if not trial.trees:
        return trained(trial).model
    learner = _learner(trial).resolved(trial.training.target, len(trial.training))
    return learner.fit_model(trial.training, 0, Tasks(_EXECUTOR, threads=THREADS))


def _predict(predictor: Predictor, table: Table) -> Floats:
    predicted = predictor.predict(table.values, _EXECUTOR)
    return predicted.probabilities if table.target.classes else predicted.outcomes


def _learner(trial: Trial) -> Forest | Boosting:
    if not trial.trees:
        return Forest() if trial.method == "forest" else Boosting()
    if trial.method == "forest":
        return Forest(trees=trial.trees, features_per_split=trial.features_per_split, min_leaf=1)
    return Boosting(
        trees=trial.trees,
        learning_rate=LEARNING_RATE,
        max_leaves=LEAVES,
        max_depth=LEAVES - 1,
        min_leaf=MIN_LEAF,
        bins=BINS,
        l2=L2,
        subsample=1.0,
        early_stopping=False,
    )
