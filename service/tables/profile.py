"""A column's profile, and the form in which its cells are stored."""

import re
from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from core.arrays import Floats, Longs
from core.data.spec import MAX_LEVELS, Feature, Kind, Label
from service.tables.cells import reader_for, shown
from service.tables.columns import is_date, read_column
from service.tables.kinds import STRAYS, Verdict, judge
from service.tables.levels import levels_of

Flag = Literal["empty", "constant", "id_like"]

_EXAMPLES = 5
_INDEX_NAME = re.compile(
    r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.1|#|.*[a-z](Id|ID)"
    r"|(?i:(.*[\W_])?id|id[\W_].*|index|idx|row[\W_]?(names?|no|num|number|id)?|no\.?|obs)"
)


class CellAt(BaseModel):
    row: int
    value: str


class InvalidCells(BaseModel):
    """Cells that cannot be read as the column's kind."""

    count: int
    cause: str
    examples: list[CellAt]

    def __str__(self) -> str:
        examples = ", ".join(f"{shown(cell.value)} in row {cell.row}" for cell in self.examples)
        return f"{self.cause} ({self.count:,} of its cells, such as {examples})"


class Column(BaseModel):
    name: str
    kind: Kind
    missing: int
    distinct: int = Field(description="Without the missing and the invalid cells.")
    min: float | None = Field(default=None, description="Of a numeric column.")
    max: float | None = None
    markers: dict[str, int] = Field(default={}, description="The cells read as missing.")
    merged: list[list[str]] = Field(
        default=[], description="Spellings read as one level, the first."
    )
    invalid: InvalidCells | None = None
    flag: Flag | None = Field(default=None, description="Why it is no feature by default.")


class ColumnProfile(Column):
    """Also what checking a job needs."""

    quoted: bool = False  # its labels are strings, even if they spell numbers
    whole: bool = False  # it holds whole numbers only
    codes: bool = False
    levels: list[Label] | None = None  # of the valid cells, unless there are too many to keep


def profile_column(
    name: str, cells: pl.Series, *, quoted: bool, most_levels: int
) -> tuple[ColumnProfile, pl.Series]:
    """The profile, and the cells as they are stored."""
    verdict = judge(cells) if cells.dtype == pl.String else Verdict(_kind_of(cells), "", {})
    if cells.dtype.is_float() and cells.is_infinite().any():
        cells = cells.cast(pl.String)  # JSON has no infinity to show them with
    column = ColumnProfile(
        name=name,
        kind=verdict.kind,
        missing=0,
        distinct=0,
        markers=verdict.markers,
        quoted=quoted,
        codes=verdict.codes,
    )
    if verdict.kind in ("numeric", "date"):
        values, bad, _ = read_column(cells, verdict.kind, reader_for(Feature(name, verdict.kind)))
        if len(bad):
            column.invalid = _invalid(cells, bad, verdict.cause or STRAYS)
        elif verdict.kind == "numeric" and cells.dtype == pl.String and not quoted:
            cells = _as_numbers(cells, values)
        _describe_values(column, cells, values, most_levels)
    else:
        _describe_levels(column, cells, most_levels)
    column.flag = _flag(column, len(cells))
    return column, cells


def _kind_of(cells: pl.Series) -> Kind:
    if cells.dtype.is_numeric():
        return "numeric"
    if is_date(cells):
        return "date"
    return "ordered" if isinstance(cells.dtype, pl.Enum) else "categorical"


def _invalid(cells: pl.Series, rows: Longs, cause: str) -> InvalidCells:
    examples = [CellAt(row=row, value=cells[row][:100]) for row in rows[:_EXAMPLES].tolist()]
    return InvalidCells(count=len(rows), cause=cause, examples=examples)


def _as_numbers(cells: pl.Series, values: Floats) -> pl.Series:
    """Integers or floats if they keep every digit of every whole number; otherwise the text."""
    numbers = pl.Series(cells.name, values, nan_to_null=True)
    for dtype in (pl.Int64, pl.UInt64) if _are_whole(values) else ():
        if (integers := cells.cast(dtype, strict=False)).null_count() == numbers.null_count():
            return integers
    large = cells.filter(np.abs(values) >= 2**53)
    return cells if large.str.contains(r"^[-+]?[0-9]+(\.0*)?$").any() else numbers


def _are_whole(values: Floats) -> bool:
    return not (np.abs(values - np.trunc(values)) > 0).any()


def _describe_values(
    column: ColumnProfile, cells: pl.Series, values: Floats, most_levels: int
) -> None:
    is_valid = ~np.isnan(values)
    valid = values[is_valid]
    column.missing = len(values) - len(valid) - (column.invalid.count if column.invalid else 0)
    column.distinct = len(np.unique(valid))
    if column.kind == "numeric" and len(valid):
        column.min, column.max = float(valid.min()), float(valid.max())
        column.whole = _are_whole(valid)
        if max(-column.min, column.max) >= 2**53:  # floats merge neighbouring integers
            column.distinct = cells.filter(is_valid).n_unique()
    if column.distinct <= most_levels:
        column.levels = [*levels_of(cells.filter(is_valid), quoted=column.quoted).counts]


def _describe_levels(column: ColumnProfile, cells: pl.Series, most_levels: int) -> None:
    # Merging spellings takes a Python call per distinct cell, and no job could use this many.
    if cells.n_unique() > 2 * MAX_LEVELS:
        text = cells.cast(pl.String).str.strip_chars()
        known = text.filter(~text.is_in(["", *column.markers]))
        column.missing, column.distinct = len(cells) - len(known), known.n_unique()
        return
    counts, merged = levels_of(cells, quoted=column.quoted)
    column.missing, column.distinct = len(cells) - sum(counts.values()), len(counts)
    column.merged = [spellings[:10] for spellings in merged[:20]]
    if len(counts) <= most_levels and sum(len(str(level)) for level in counts) <= 100 * most_levels:
        column.levels = [*counts]


def _flag(column: ColumnProfile, rows: int) -> Flag | None:
    filled = rows - column.missing
    if column.invalid:
        return None
    if column.distinct <= 1:
        return "constant" if column.distinct else "empty"
    if column.kind == "date" or not (column.whole or column.kind == "categorical"):
        return None
    if _INDEX_NAME.fullmatch(column.name) and column.distinct == filled > 2:
        return "id_like"
    # Not quite all: two passengers may share a name.
    is_unique_text = column.kind == "categorical" and column.distinct >= 0.95 * filled >= 10
    return "id_like" if is_unique_text else None


def flag_reason(flag: Flag) -> str:
    return {
        "empty": "has no values",
        "constant": "has one value only",
        "id_like": "looks like an id or an index, with a value of its own in each row",
    }[flag]
