"""Predictions for unseen rows, of a version that was fitted to all its job's rows.

A report keeps only the metrics of folds and of rows out of bag. Jobs are seeded, so a small one is
run again and gives the very predictions behind its report. Otherwise the learner is fitted to part
of a sample, and predicts the rest.
"""

import time
from dataclasses import dataclass

import numpy as np

from core.data.folds import hold_out
from core.errors import InvalidInput
from core.evaluate.validation import TestRows, Unseen, Validation
from core.model.document import load
from core.tasks import InPlace, Tasks, check_wanted
from core.training import train
from service import blobs
from service.database import Database
from service.datasets import store as datasets
from service.models import catalog
from service.models.catalog import Located
from service.models.loaded import ENTRY_BYTES
from service.models.refs import Ref
from service.models.schemas import VersionView
from service.plots.rows import MOST_CELLS, Rows
from service.plots.schemas import UnseenBy
from service.training.request import TrainingRequest
from service.training.run import prepare

_MOST_WORK = 1_000_000_000  # some seconds on one core, in the units of `_work_per_row`
_MOST_SECONDS = 60  # for when that estimate is far out
_FEWEST_ROWS, _HELD_SHARE = 500, 0.3
_REPEATABLE = ("folds", "leave_one_out", "fold_column", "out_of_bag", "held_out")


@dataclass(frozen=True)
class Refit:
    unseen: Unseen
    method: UnseenBy
    fitted_rows: int

    @property
    def nbytes(self) -> int:
        rows = self.unseen.rows
        return ENTRY_BYTES + 8 * len(rows) * (3 + len(rows.target.classes))


def can_repeat(version: VersionView) -> bool:
    """Whether the job's own validation is cheap enough to run again."""
    assert version.report
    assert version.request
    validation, counts = version.report.validation, version.report.rows
    if not (counts and validation and validation.metrics and validation.method in _REPEATABLE):
        return False
    fits = {"leave_one_out": counts.used, "fold_column": 10, "out_of_bag": 0}.get(
        validation.method, 1
    )
    if validation.method == "folds":
        fits = version.request["validation"]["folds"]
    rows = sum(counts.model_dump().values())  # a job reads those that it leaves out, too
    cells = rows * (len(version.request["columns"]) + len(version.classes or ()))
    return cells <= MOST_CELLS and (fits + 1) * counts.used * _work_per_row(version) <= _MOST_WORK


def load_refit(database: Database, located: Located) -> Refit:
    with database.read() as session:
        version = catalog.describe(session, Ref(located.model, str(located.version)))
        request = TrainingRequest.model_validate(version.request)
        dataset = datasets.find(session, request.dataset)
    deadline = time.monotonic() + _MOST_SECONDS

    def check_time() -> None:
        if time.monotonic() > deadline:
            raise _no_unseen_rows(version, "refitting it takes too long")

    validation: Validation
    if repeats := can_repeat(version):
        table, validation, _, _ = prepare(database, request)
    else:
        most_rows = _MOST_WORK // _work_per_row(version)
        if most_rows < min(_FEWEST_ROWS, dataset.rows):
            raise _no_unseen_rows(version, "it is too costly to refit")
        model = load(blobs.read(database, located.document_blob_id))
        rows = Rows(database, dataset, request)
        sample = rows.sampled(rows.labelled(model.target), model.features, most_rows)
        table, held = hold_out(sample, _HELD_SHARE, request.seed)
        validation = TestRows("holdout", held)
    check_wanted.set(check_time)  # a load has a context of its own
    try:
        found = train(table, request.learner, validation, request.seed, Tasks(InPlace())).unseen
    except InvalidInput as error:
        if error.pointer == "/dataset":
            raise
        raise _no_unseen_rows(version, f"a refit fails ({error.detail.rstrip('.')})") from None
    assert found
    assert validation
    predictions, scored = found if isinstance(found, Unseen) else found()
    unseen = Unseen(predictions, scored.labels_of(np.arange(len(scored))))
    return Refit(unseen, validation.method if repeats else "refit", len(table))


def _work_per_row(version: VersionView) -> int:
    """Of one fit, roughly: the columns visited, times the passes over them."""
    assert version.report
    width, trees = 50 + len(version.features), version.report.trees or 1
    terms = sum(len(feature.levels) or 1 for feature in version.features)
    return {
        "forest": width * trees,
        "boosting": 2 * width * trees,  # once to find where to stop, and once on all rows
        "linear": 100 * terms + terms**2,
        "elastic_net": 300 * terms,
        "rulefit": 3000 * (terms + trees),
    }.get(version.method, width * (30 + len(version.classes or ())))


def _no_unseen_rows(version: VersionView, reason: str) -> InvalidInput:
    return InvalidInput(
        f"{version.model}@{version.version} has seen all its job's rows, and {reason}. Name a "
        "dataset with ?dataset=, or train with a holdout.",
        "/dataset",
    )
