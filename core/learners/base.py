"""What every learner offers.

A new one needs a `method` field and `fit_model`; the rest has defaults.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from core.arrays import Longs
from core.data.folds import assign_folds, check_fold_count, hold_out
from core.data.spec import Target
from core.data.table import Table
from core.evaluate.forecasts import Forecasts
from core.evaluate.report import Report
from core.evaluate.validation import Folds, OwnRows, TestRows, Unseen, Validation
from core.explain.describe import report_of
from core.model.document import encode
from core.model.model import Model
from core.predict.predictor import Predictions, Predictor
from core.tasks import InPlace, Tasks

Count = Annotated[int, Field(strict=True, ge=1, le=10**9)]

_FOLDS_PER_TASK = 16
_HELD_OUT, _HELD_SHARE = OwnRows("held_out"), 0.2


@dataclass(frozen=True)
class Trained:
    model: Model
    report: Report
    document: bytes
    pruning: bytes | None = None  # what it takes to prune the model again
    forecasts: Forecasts | None = None
    # A function, if the report has its validation metrics without the single predictions.
    unseen: Unseen | Callable[[], Unseen] | None = None


class Learner(BaseModel):
    """A method of training; its fields are the job's `learner` object."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    # Whether one fit keeps all the executor's threads busy. If not, each fold is a task.
    spreads_itself: ClassVar[bool] = False

    @property
    def default_validation(self) -> Literal["folds", "out_of_bag", "held_out"]:
        return "folds"

    def resolved(self, target: Target, rows: int) -> Self:
        """Fill in every default, and refuse what does not suit the target."""
        return self

    def check_features(self, terms: Mapping[str, int], rows: int) -> None:
        """Refuse features before any row is read. `terms` has the fewest that each would make."""

    @abstractmethod
    def fit_model(self, table: Table, seed: int, tasks: Tasks) -> Model:
        """The model alone, tuned on these rows alone. It advances `tasks` by `steps`."""

    def steps(self, table: Table) -> int:
        """How far `fit_model` advances its tasks."""
        return 1

    def fit(self, table: Table, validation: Validation, seed: int, tasks: Tasks) -> Trained:
        """Train on the whole table. `train` adds the metrics that the report lacks."""
        self.expect_steps(table, validation, tasks)
        model = self.fit_model(table, seed, tasks)
        unseen = self.unseen_by(validation, model, table, seed, tasks)
        return Trained(model, report_of(model), encode(model), unseen=unseen)

    def expect_steps(self, table: Table, validation: Validation, tasks: Tasks) -> None:
        refits = validation.count if isinstance(validation, Folds) else validation == _HELD_OUT
        tasks.expect((1 + refits) * self.steps(table))

    def unseen_by(
        self, validation: Validation, model: Model, table: Table, seed: int, tasks: Tasks
    ) -> Unseen | None:
        """Predict the test rows with `model`, or each fold with a model of the other folds."""
        if isinstance(validation, TestRows):
            return validation.predicted_by(model, tasks.executor)
        if isinstance(validation, Folds):
            return self.out_of_fold(table, validation, seed, tasks)
        if validation == _HELD_OUT:
            # These rows choose nothing: the whole method runs again without them.
            rest, held = hold_out(table, max(_HELD_SHARE, 1 / len(table)), seed)
            again = self.fit_model(rest, seed, tasks)
            return TestRows("holdout", held).predicted_by(again, tasks.executor)
        return None

    def out_of_fold(self, table: Table, folds: Folds, seed: int, tasks: Tasks) -> Unseen:
        refits = _Refits(self, table, folds, seed)
        if self.spreads_itself:
            return folds.joined([refits.predict(f, tasks) for f in range(folds.count)], table)
        parts = []
        for part in tasks.map(_Refits.predict, refits, range(folds.count), _FOLDS_PER_TASK):
            parts.append(part)
            tasks.advance(self.steps(table))
        return folds.joined(parts, table)


def tuning_folds(table: Table, validation: Validation, folds: int, seed: int) -> Longs:
    """The job's own folds if it has any, so that one pass both tunes and validates."""
    if isinstance(validation, Folds):
        return validation.assignment
    check_fold_count(folds, len(table), "/learner/folds")
    return assign_folds(table, folds, seed)


class _Refits(NamedTuple):
    learner: Learner
    table: Table
    folds: Folds
    seed: int

    def predict(self, fold: int, tasks: Tasks | None = None) -> Predictions:
        held, tasks = self.folds.assignment == fold, tasks or Tasks(InPlace())
        model = self.learner.fit_model(self.table.take(np.flatnonzero(~held)), self.seed, tasks)
        return Predictor(model).predict(self.table.values.compress(held, axis=1), tasks.executor)
