"""Carrying out a resolved request."""

from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.folds import assign_folds, check_fold_count, hold_out
from core.data.spec import Feature
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.report import Notice, RowCounts
from core.evaluate.validation import Folds, OwnRows, TestRows, Validation
from core.tasks import Tasks
from core.training import Trained, train
from service.database import Database
from service.datasets import store
from service.tables.cells import Markers, shown
from service.tables.columns import cells_by_name, read_column
from service.tables.labelled import labelled_names, labelled_table
from service.tables.levels import levels_of
from service.tables.matching import match_names
from service.tables.profile import ColumnProfile
from service.tables.readers import LevelReader
from service.training.plan import in_test_dataset, missing_folds
from service.training.request import (
    ByDataset,
    ByFoldColumn,
    ByFolds,
    ByHoldout,
    TableRequest,
    TrainingRequest,
)
from service.training.training_table import training_table, weight_of

# Warnings of the upload that bear on what a model means.
_DOUBTS = ("notation", "short_years", "spellings_kept")


class Prepared(NamedTuple):
    table: Table
    validation: Validation
    counts: RowCounts
    notices: list[Notice]


def run(database: Database, request: TrainingRequest, tasks: Tasks) -> Trained:
    table, validation, counts, notices = prepare(database, request)
    extras = request.bootstrap, request.stability
    trained = train(table, request.learner, validation, request.seed, tasks, *extras)
    trained.report.rows = counts
    trained.report.warnings = [*notices, *trained.report.warnings]
    return trained


def prepare(database: Database, request: TableRequest) -> Prepared:
    with database.read() as session:
        dataset = store.find(session, request.dataset)
    names = [*request.columns, *([request.fold_column] if request.fold_column else [])]
    stored = cells_by_name(store.load_frame(database, dataset, names))
    profile = store.profile_of(dataset)
    columns = {column.name: column for column in profile.columns}
    table, rows, counts, notices = training_table(stored, columns, request)
    notices += [
        notice
        for notice in profile.warnings
        if notice.code in _DOUBTS and notice.column in request.columns
    ]

    validation: Validation = None
    match request.validation:
        case ByFolds(folds=int(folds)):
            check_fold_count(folds, len(table), "/validation/folds")
            validation = Folds("folds", assign_folds(table, folds, request.seed))
        case ByFolds():
            check_fold_count(len(table), len(table), "/validation/folds")
            validation = Folds("leave_one_out", np.arange(len(table)))
        case ByFoldColumn(fold_column=name):
            validation = _column_folds(columns[name], stored[name].gather(rows))
        case ByHoldout(holdout=share):
            table, held = hold_out(table, share, request.seed)
            counts.used, counts.held_out = len(table), len(held)
            validation = TestRows("holdout", held)
        case ByDataset(dataset=test_id):
            test, test_notices = _test_table(
                database, test_id, request, table, weight_of(request, columns)
            )
            validation = TestRows("dataset", test)
            notices += test_notices
        case "out_of_bag" | "held_out" as method:
            validation = OwnRows(method)
    return Prepared(table, validation, counts, notices)


def _column_folds(column: ColumnProfile, cells: pl.Series) -> Folds:
    name, notation = column.name, column.notation
    folds = levels_of(cells, Markers(notation.missing), quoted=False).counts
    if missing := len(cells) - sum(folds.values()):
        raise missing_folds(name, missing)
    check_fold_count(len(folds), len(cells), "/validation/fold_column")
    reader = LevelReader(Feature(name, "categorical", tuple(folds), notation))
    assignment = read_column(cells, reader).values
    return Folds("fold_column", assignment.astype(np.int64))


def _test_table(
    database: Database,
    test_id: str,
    request: TableRequest,
    training: Table,
    weight: Feature | None,
) -> tuple[Table, list[Notice]]:
    with database.read() as session:
        dataset = store.find(session, test_id)
    needed = labelled_names(training.features, training.target, weight)
    frame, hints = store.load_matching(database, dataset, needed), store.profile_of(dataset).hints
    notices = []
    if weight and match_names([weight.name], frame.columns) == [None]:
        detail = f"There is no weight {shown(weight.name)}, so each row counts once."
        notices, weight = [Notice(code="unweighted", detail=detail, column=weight.name)], None
    if test_id == request.dataset:
        detail = "It is the training dataset, so its metrics are not those of unseen rows."
        notices.append(Notice(code="tested_on_training_rows", detail=detail))
    try:
        table, read_notices = labelled_table(
            frame, hints, training.features, training.target, weight
        )
    except InvalidInput as error:
        raise in_test_dataset(error) from None
    return table, [
        notice.model_copy(update={"detail": f"Test dataset: {notice.detail}"})
        for notice in notices + read_notices
    ]
