"""Rows with their target and weight, for training and for measuring a model."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from core.arrays import Floats
from core.data.spec import MAX_MAGNITUDE, Feature, Target
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.report import Notice
from service.tables.cells import shown
from service.tables.columns import column_of
from service.tables.encoding import Encoder, read_feature
from service.tables.matching import match_names, nearest_hint
from service.tables.notation import Hints


def labelled_table(
    frame: pl.DataFrame,
    hints: Hints,
    features: Sequence[Feature],
    target: Target,
    weight: Feature | None,
) -> tuple[Table, list[Notice]]:
    """Read a dataset as an existing model reads it, without the rows that lack target or weight."""
    names = labelled_names(features, target, weight)
    fields = dict(zip(names, require_columns(names, frame.columns), strict=True))
    outcomes = read_outcomes(column_of(frame, fields[target.name]), target, hints)
    weights = np.ones(frame.height)
    if weight:
        weights = read_weights(column_of(frame, fields[weight.name]), weight, hints)
    values, notices = Encoder(features).frame(frame, hints)
    table = Table(tuple(features), target, values, outcomes, weights)
    rows = np.flatnonzero(~np.isnan(outcomes) & (weights > 0))
    if not len(rows):
        needs = shown(target.name) + (f" and a positive {shown(weight.name)}" if weight else "")
        raise InvalidInput(f"No row has a value of {needs}; use another dataset.", "/dataset")
    if len(rows) == frame.height:
        return table, notices
    detail = f"{frame.height - len(rows):,} of the rows lack a target or a weight and are left out."
    return table.take(rows), [*notices, Notice(code="rows_left_out", detail=detail)]


def labelled_names(
    features: Sequence[Feature], target: Target, weight: Feature | None
) -> list[str]:
    return [column.name for column in (target, weight, *features) if column]


def require_columns(
    names: Sequence[str], columns: Collection[str], pointer: str = "/dataset"
) -> list[str]:
    """The column that holds each name."""
    fields = match_names(names, columns)
    if None in fields:
        name, used = names[fields.index(None)], set(fields)
        hint = nearest_hint(name, (column for column in columns if column not in used))
        raise InvalidInput(f"The dataset lacks the column {shown(name)}. {hint}", pointer)
    return [field for field in fields if field is not None]


def read_outcomes(cells: pl.Series, target: Target, hints: Hints) -> Floats:
    """Numbers or indexes of classes; NaN where there is none."""
    outcomes = _read(cells, target.column, hints)
    if len(rows := np.flatnonzero(np.abs(outcomes) > MAX_MAGNITUDE)):
        raise InvalidInput(
            f"In row {rows[0]}, the target {shown(target.name)} is {outcomes[rows[0]]:g}. "
            f"Rescale it to lie within {MAX_MAGNITUDE:g} of zero.",
            "/target",
        )
    return outcomes


def read_weights(cells: pl.Series, weight: Feature, hints: Hints) -> Floats:
    """Zero or NaN where a row has no weight."""
    weights = _read(cells, weight, hints)
    wrong = (weights != 0) & ((weights < 1 / MAX_MAGNITUDE) | (weights > MAX_MAGNITUDE))
    if len(rows := np.flatnonzero(wrong)):
        raise InvalidInput(
            f"In row {rows[0]}, the weight {shown(weight.name)} is {weights[rows[0]]:g}. Make it "
            f"zero, or from {1 / MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g}; it cannot be negative.",
            "/weight",
        )
    return weights


def _read(cells: pl.Series, feature: Feature, hints: Hints) -> Floats:
    return read_feature(cells, feature, hints, strict=feature.notation.invalid == "error").values
