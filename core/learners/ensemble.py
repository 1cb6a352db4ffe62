"""What forests and boosting have in common: their bins, their size, and validation by refitting."""

from abc import abstractmethod
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from core.arrays import Floats
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.metrics import score, score_predictions
from core.evaluate.report import Metrics, ValidationScore
from core.evaluate.validation import Folds, TestRows, Validation
from core.growth.binned.bins import BinnedTable, bin_table
from core.learners.base import Learner
from core.model.document import MAX_DOCUMENT_BYTES
from core.model.model import Model
from core.model.tree import MAX_DEPTH
from core.predict.predictor import Predictions, Predictor
from core.tasks import Tasks

Depth = Annotated[int, Field(strict=True, ge=1, le=MAX_DEPTH)]
Share = Annotated[float, Field(strict=True, gt=0, le=1)]

_MOST_THRESHOLDS = 5_000_000  # they must fit in the document's header


class Ensemble(Learner):
    bins: Annotated[int, Field(strict=True, ge=2, le=65_000)] | Literal["exact"] = Field(
        default=255, description="Per feature. One with no more values than this is cut exactly."
    )

    @abstractmethod
    def fit_model(self, table: Table, seed: int, tasks: Tasks) -> Model:
        """The model alone, with no report or document. Its steps of progress are `steps`."""

    @abstractmethod
    def steps(self, table: Table) -> int: ...

    def bin(self, table: Table, tasks: Tasks) -> BinnedTable:
        binned = bin_table(table, len(table) if self.bins == "exact" else self.bins, tasks)
        if (count := len(binned.coding.thresholds.values)) > _MOST_THRESHOLDS:
            raise InvalidInput(
                f"The features would have {count:,} thresholds, and a model holds at most "
                f"{_MOST_THRESHOLDS:,}. Ask for fewer bins.",
                "/learner/bins",
            )
        return binned

    def expect_steps(self, table: Table, validation: Validation, tasks: Tasks) -> None:
        folds = int(validation.assignment.max()) + 1 if isinstance(validation, Folds) else 0
        tasks.expect((1 + folds) * self.steps(table))

    def validate_by(
        self, validation: Validation, model: Model, table: Table, seed: int, tasks: Tasks
    ) -> ValidationScore:
        """Score on test rows or by folds. With the learner's own rows, it fills in the metrics."""
        metrics = None
        if isinstance(validation, TestRows):
            metrics = score(Predictor(model), validation.table, tasks.executor)
        elif isinstance(validation, Folds):
            metrics = self._cross_validate(table, validation, seed, tasks)
        return ValidationScore(method=validation.method if validation else "none", metrics=metrics)

    def _cross_validate(self, table: Table, folds: Folds, seed: int, tasks: Tasks) -> Metrics:
        """Whatever the learner tunes, it tunes anew inside each fold."""
        classes = len(table.target.classes)
        outcomes = np.empty(len(table), np.int64) if classes else np.empty(len(table))
        probabilities: Floats | None = np.empty((len(table), classes)) if classes else None
        for fold in range(folds.assignment.max() + 1):
            held = folds.assignment == fold
            model = self.fit_model(table.take(np.flatnonzero(~held)), seed, tasks)
            found = Predictor(model).predict(table.values.compress(held, axis=1), tasks.executor)
            outcomes[held] = found.outcomes
            if probabilities is not None:
                probabilities[held] = found.probabilities
        return score_predictions(Predictions(outcomes, probabilities), table)


def fits_in_a_document(tree_bytes: float, trees: int) -> bool:
    return tree_bytes * trees <= MAX_DOCUMENT_BYTES


def check_size(tree_bytes: float, trees: int, advice: str) -> None:
    """Fail on the evidence of the first trees, not after growing them all."""
    if not fits_in_a_document(tree_bytes, trees):
        raise InvalidInput(
            f"{trees:,} such trees would take about {tree_bytes * trees / 2**20:,.0f} MiB, and the "
            f"limit is {MAX_DOCUMENT_BYTES // 2**20} MiB. Ask for at most "
            f"{int(0.95 * MAX_DOCUMENT_BYTES / tree_bytes):,} trees, or {advice}.",
            "/learner/trees",
        )
