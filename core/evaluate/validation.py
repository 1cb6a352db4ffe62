"""The ways to measure a model on rows that it has not seen."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from core.arrays import Longs
from core.data.table import Table
from core.evaluate.forecasts import Forecasts
from core.model.model import Model
from core.predict.predictor import Predictions, Predictor


@dataclass(frozen=True)
class Folds:
    """Cross-validation. `assignment` gives each row a fold from 0; no fold is empty."""

    method: Literal["folds", "leave_one_out", "fold_column"]
    assignment: Longs

    @property
    def count(self) -> int:
        return int(self.assignment.max()) + 1

    def joined(self, by_fold: Sequence[Predictions], table: Table) -> "Unseen":
        """From the predictions for each fold's rows, in the table's order."""
        place = np.argsort(np.argsort(self.assignment, kind="stable"))
        return Unseen(Predictions.joined(by_fold, place), table)


@dataclass(frozen=True)
class TestRows:
    """Rows that take no part in fitting or tuning."""

    __test__ = False  # not a pytest class

    method: Literal["holdout", "dataset"]
    table: Table

    def predicted_by(self, model: Model, executor: Executor) -> "Unseen":
        return Unseen(Predictor(model).predict(self.table.values, executor), self.table)


@dataclass(frozen=True)
class OwnRows:
    """The learner finds unseen rows itself: those a tree did not draw, or a share set aside."""

    method: Literal["out_of_bag", "held_out"]


class Unseen(NamedTuple):
    """Predictions for rows that their model has not seen."""

    predictions: Predictions
    rows: Table  # it need not have their features

    def forecasts(self) -> Forecasts | None:
        if (probabilities := self.predictions.probabilities) is None:
            return None
        rows, actual = np.arange(len(self.rows)), self.rows.outcomes.astype(np.int64)
        return Forecasts.sampled(probabilities, rows, actual, self.rows.weights)


Validation = Folds | TestRows | OwnRows | None
