"""scikit-learn. Its forest takes missing values, and categories as codes."""

from types import ModuleType
from typing import Any

from sklearn import ensemble

from benchmarks.ensembles.rows import categorical, matrix
from benchmarks.ensembles.trial import THREADS, Result, Trial
from core.arrays import Floats
from core.data.table import Table


def forest(trial: Trial) -> Result:
    return measure(trial, new_forest(trial), matrix(trial.training), matrix(trial.held))


def boosting(trial: Trial) -> Result:
    """With its defaults only."""
    kind = (
        ensemble.HistGradientBoostingClassifier
        if trial.classes
        else ensemble.HistGradientBoostingRegressor
    )
    estimator = kind(categorical_features=categorical(trial.training), random_state=0)
    return measure(trial, estimator, matrix(trial.training), matrix(trial.held))


def new_forest(trial: Trial, module: ModuleType = ensemble) -> Any:
    kind = module.RandomForestClassifier if trial.classes else module.RandomForestRegressor
    settings = {"n_estimators": trial.trees, "max_features": trial.features_per_split}
    return kind(n_jobs=THREADS, random_state=0, **(settings if trial.trees else {}))


def measure(trial: Trial, estimator: Any, training: Floats, held: Floats) -> Result:
    predict = estimator.predict_proba if trial.classes else estimator.predict
    return trial.measure(
        lambda: estimator.fit(training, trial.training.outcomes), lambda _: predict(held)
    )


def trained(trial: Trial) -> Any:
    """A forest fitted on the table's own array, so that any copy is scikit-learn's."""
    return new_forest(trial).fit(trial.training.values.T, trial.training.outcomes)


def predictions(classifier: Any, table: Table) -> Floats:
    return classifier.predict_proba(matrix(table))
