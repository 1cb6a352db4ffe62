"""A dataset as the table that a resolved request trains on."""

from typing import NamedTuple

import numpy as np
import polars as pl

from core.arrays import Flags, Floats, Longs
from core.data.spec import Feature, Label, Target
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.report import Notice, RowCounts
from service.tables.cells import Markers, listed, shown
from service.tables.columns import read_column
from service.tables.faults import refusal_at
from service.tables.labelled import read_outcomes, read_weights
from service.tables.levels import levels_of, merged_notice
from service.tables.notation import NO_HINTS
from service.tables.profile import ColumnProfile, Flag, flag_reason
from service.tables.readers import reader_for
from service.training.column_checks import (
    LEVEL_KINDS,
    check_class_count,
    check_level_count,
    notation_for,
)
from service.training.plan import Columns
from service.training.request import ColumnOptions, TableRequest


class TrainingTable(NamedTuple):
    table: Table
    rows: Longs  # where in the dataset each of the table's rows is
    counts: RowCounts
    notices: list[Notice]


def training_table(
    stored: dict[str, pl.Series], columns: Columns, plan: TableRequest
) -> TrainingTable:
    """Takes each feature out of `stored` as it is read, so that both are never held whole."""
    notices = [_left_out(name, columns[name].flag or "constant") for name in plan.left_out]
    weights = np.ones(len(stored[plan.target]))
    if weight := weight_of(plan, columns):
        weights = read_weights(stored[weight.name], weight, NO_HINTS)
    has_weight = weights > 0
    target, outcomes, has_target = _target(stored[plan.target], columns, plan, has_weight, notices)
    kept = has_target & has_weight
    if not kept.any():
        raise InvalidInput("No row has both a target and a positive weight.", "/target")

    names = plan.features or []
    features: list[Feature] = []
    values = np.empty((len(names), kept.sum()))
    has_feature = np.zeros(values.shape[1], np.bool_)
    for name in names:
        cells = stored.pop(name)
        feature, found = _feature(cells, columns[name], plan.columns[name], kept, notices)
        is_known = ~np.isnan(found)
        if np.fmin.reduce(found) < np.fmax.reduce(found):
            values[len(features)] = found
            features.append(feature)
            has_feature |= is_known
        else:
            notices.append(_left_out(name, "constant" if is_known.any() else "empty"))
    if not features:
        raise InvalidInput("No feature varies among the rows that have a target.", "/features")

    rows = np.flatnonzero(kept)
    table = Table(tuple(features), target, values[: len(features)], outcomes[rows], weights[rows])
    if not has_feature.all():
        table, rows = table.take(np.flatnonzero(has_feature)), rows[has_feature]
    if target.classes:
        check_class_count(target.name, len(np.unique(table.outcomes)))
    counts = RowCounts(
        used=len(rows),
        without_target=int((~has_target).sum()),
        without_weight=int((has_target & ~has_weight).sum()),
        without_features=int((~has_feature).sum()),
    )
    return TrainingTable(table, rows, counts, notices)


def weight_of(plan: TableRequest, columns: Columns) -> Feature | None:
    if not (name := plan.weight):
        return None
    return Feature(name, "numeric", (), notation_for(columns[name], plan.columns[name]))


def _target(
    cells: pl.Series,
    columns: Columns,
    plan: TableRequest,
    has_weight: Flags,
    notices: list[Notice],
) -> tuple[Target, Floats, Flags]:
    """The target, its value in each row, and which rows have one."""
    name, options = plan.target, plan.columns[plan.target]
    notation = notation_for(columns[name], options)
    if plan.task == "regression":
        target = Target(name, "regression", (), notation)
        outcomes = read_outcomes(cells, target, NO_HINTS)
        return target, outcomes, ~np.isnan(outcomes)
    classes = _levels(cells.filter(has_weight), columns[name], options, notices)
    check_class_count(name, len(classes))
    target = Target(name, "classification", classes, notation)
    outcomes, unread = _read(cells, target.column, has_weight, notices)
    return target, outcomes, ~np.isnan(outcomes) | unread


def _feature(
    cells: pl.Series,
    column: ColumnProfile,
    options: ColumnOptions,
    kept: Flags,
    notices: list[Notice],
) -> tuple[Feature, Floats]:
    """The feature, and its values in the kept rows."""
    kind = options.kind or column.kind
    levels = _levels(cells.filter(kept), column, options, notices) if kind in LEVEL_KINDS else ()
    if kind == "ordered" and column.kind == "categorical" and not options.levels:
        detail = f'{shown(column.name)} is taken in the order {listed(levels)}; "levels" sets it.'
        notices.append(Notice(code="order_assumed", detail=detail, column=column.name))
    feature = Feature(column.name, kind, levels, notation_for(column, options))
    return feature, _read(cells, feature, kept, notices)[0][kept]


def _levels(
    cells: pl.Series, column: ColumnProfile, options: ColumnOptions, notices: list[Notice]
) -> tuple[Label, ...]:
    if options.levels:
        return tuple(options.levels)
    if column.invalid and options.invalid == "missing":
        reader = reader_for(Feature(column.name, column.kind, (), notation_for(column, options)))
        cells = cells.filter(~np.isnan(read_column(cells, reader).values))
    counts, merged, _ = levels_of(cells, Markers(column.notation.missing), quoted=column.quoted)
    check_level_count(column.name, len(counts))
    if merged:
        notices.append(merged_notice(column.name, merged))
    return tuple(counts)


def _read(
    cells: pl.Series, feature: Feature, used: Flags, notices: list[Notice]
) -> tuple[Floats, Flags]:
    """The values, and which of the rows that are not used hold a cell that was not read."""
    reader = reader_for(feature)
    values, bad, unknown, doubtful = read_column(cells, reader)
    if len(doubtful):
        raise refusal_at(feature, cells, int(doubtful[0]), reader)
    unread = np.zeros(len(cells), np.bool_)
    unread[bad] = unread[unknown] = True
    if len(rows := np.flatnonzero(unread & used)):
        if feature.notation.invalid == "error":
            raise refusal_at(feature, cells, int(rows[0]), reader)
        detail = f"{len(rows):,} invalid cells of {shown(feature.name)} were read as missing."
        notices.append(
            Notice(code="invalid_cells", detail=detail, column=feature.name, row=int(rows[0]))
        )
    return values, unread & ~used


def _left_out(name: str, flag: Flag) -> Notice:
    remedy = ' Name it in "features" to use it.' if flag == "id_like" else ""
    detail = f"{shown(name)} {flag_reason(flag)}, and was left out.{remedy}"
    return Notice(code=flag, detail=detail, column=name)
