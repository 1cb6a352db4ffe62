"""A column's profile, and the form in which its cells are stored."""

import re
from collections import Counter
from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from core.arrays import Floats, Longs
from core.data.spec import MAX_LEVELS, PLAIN, Feature, Kind, Label, Notation, date_text
from service.tables.cells import Markers, shown
from service.tables.columns import is_all_finite, read_column
from service.tables.dates import day_and_clock, has_short_year, is_date
from service.tables.faults import fault_at, refusal_at
from service.tables.kinds import Verdict, judge
from service.tables.levels import levels_among, levels_of
from service.tables.notation import Hints, new_notation
from service.tables.readers import Reader, reader_for

Flag = Literal["empty", "constant", "id_like"]

_EXAMPLES = 5
_COMMONEST = 10
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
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
    cause: str = Field(description="What the first of them is.")
    examples: list[CellAt]

    def __str__(self) -> str:
        first, *others = [f"{shown(cell.value)} in row {cell.row}" for cell in self.examples]
        more = f" ({self.count:,} cells are invalid, also {', '.join(others)})" if others else ""
        return f"{first} is {self.cause}{more}"


class LevelCount(BaseModel):
    level: Label
    count: int


class Column(BaseModel):
    name: str
    kind: Kind
    missing: int
    distinct: int = Field(description="Without the missing and the invalid cells.")
    min: float | None = Field(default=None, description="Of a numeric column.")
    max: float | None = None
    quantiles: dict[str, float] = Field(default={}, description="Of a numeric column, by share.")
    earliest: str | None = Field(default=None, description="Of a date column.")
    latest: str | None = None
    commonest: list[LevelCount] = Field(default=[], description="Of a column of levels.")
    notation: Notation = Field(default=PLAIN, exclude_if=PLAIN.__eq__)
    markers: dict[str, int] = Field(default={}, description="The cells read as missing.")
    merged: list[list[str]] = Field(
        default=[], description="Spellings read as one level, the first."
    )
    invalid: InvalidCells | None = None
    swappable: CellAt | None = Field(
        default=None, description="A date whose day and month could be swapped."
    )
    flag: Flag | None = Field(default=None, description="Why it is no feature by default.")


class ColumnProfile(Column):
    """Also what checking a job needs."""

    quoted: bool = False  # its labels are strings, even if they spell numbers
    whole: bool = False  # it holds whole numbers only
    codes: bool = False
    short_years: bool = False
    levels: list[Label] | None = None  # of the valid cells, unless there are too many to keep


def profile_column(
    name: str, cells: pl.Series, hints: Hints, *, quoted: bool, most_levels: int
) -> tuple[ColumnProfile, pl.Series]:
    """The profile, and the cells as they are stored."""
    is_text = cells.dtype.base_type() in (pl.String, pl.Categorical)
    verdict = judge(cells, Markers(hints.missing)) if is_text else Verdict(_kind_of(cells))
    if is_text and verdict.kind != "categorical":
        cells = cells.cast(pl.String)
    is_plain = hints.decimal != "," and not hints.doubtful_points and not hints.missing
    plain = verdict.plain if is_plain else None
    if plain is None:
        notation = new_notation(cells, verdict.kind, hints)
    else:
        notation = Notation(missing=hints.missing)
    if cells.dtype.is_float() and not is_all_finite(cells):
        cells = cells.cast(pl.String)  # JSON has no infinity to show them with
    column = ColumnProfile(
        name=name,
        kind=verdict.kind,
        missing=0,
        distinct=0,
        notation=notation,
        quoted=quoted,
        codes=verdict.codes,
    )
    if verdict.kind in ("numeric", "date"):
        cells = _describe_values(column, cells, plain, most_levels)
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


def _describe_values(
    column: ColumnProfile, cells: pl.Series, plain: Floats | None, most_levels: int
) -> pl.Series:
    """Gives the cells as they are stored."""
    feature = Feature(column.name, column.kind, notation=column.notation)
    reader = reader_for(feature)
    values, bad, _, doubtful = read_column(cells, reader, plain)
    if len(doubtful) and column.kind == "numeric":
        raise refusal_at(feature, cells, int(doubtful[0]), reader)
    if len(doubtful):  # counted in either order, so that the rest of the profile holds
        column.swappable = _cell_at(cells, int(doubtful[0]))
        values[doubtful] = _distinct_stand_ins(cells.gather(doubtful))
    if len(bad):
        column.invalid = _invalid(cells, bad, reader)
    is_valid = ~np.isnan(values)
    ordered = np.sort(values)[: np.count_nonzero(is_valid)]
    column.missing = len(values) - len(ordered) - len(bad)
    if column.missing > cells.null_count():
        column.markers = levels_of(cells.filter(~is_valid), reader.markers, quoted=True).markers
    is_new = np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]
    column.distinct = int(np.count_nonzero(is_new))
    if len(ordered) and column.kind == "numeric":
        _describe_numbers(column, ordered, ordered[is_new])
        if max(-ordered[0], ordered[-1]) >= 2**53:  # floats merge neighbouring integers
            column.distinct = cells.filter(is_valid).n_unique()
    elif len(ordered):
        _describe_dates(column, cells, ordered)
    is_text = cells.dtype == pl.String
    if column.kind == "numeric" and is_text and not (len(bad) or column.quoted):
        cells = _as_numbers(column, cells, values)
    if column.distinct <= most_levels:
        if cells.dtype.is_numeric() and max(-(column.min or 0), column.max or 0) < 2**53:
            valid = pl.Series(ordered[is_new])
        else:
            valid = (cells if len(ordered) == len(cells) else cells.filter(is_valid)).unique()
        column.levels = [*levels_of(valid, reader.markers, quoted=column.quoted).counts]
    return cells


def _distinct_stand_ins(cells: pl.Series) -> Floats:
    ranks: Floats = cells.rank("dense").cast(pl.Float64).to_numpy()
    return ranks + 1e12  # past the year 9999


def _cell_at(cells: pl.Series, row: int) -> CellAt:
    return CellAt(row=row, value=cells[row][:100])


def _invalid(cells: pl.Series, rows: Longs, reader: Reader) -> InvalidCells:
    examples = [_cell_at(cells, row) for row in rows[:_EXAMPLES].tolist()]
    cause = str(fault_at(cells, examples[0].row, reader))
    return InvalidCells(count=len(rows), cause=cause, examples=examples)


def _describe_numbers(column: ColumnProfile, ordered: Floats, distinct: Floats) -> None:
    column.min, column.max = float(ordered[0]), float(ordered[-1])
    column.whole = bool((distinct == np.trunc(distinct)).all())
    for share in _QUANTILES:  # as R does by default
        at, rest = divmod(share * (len(ordered) - 1), 1)
        low, high = ordered[int(at)].item(), ordered[int(at) + (rest > 0)].item()
        column.quantiles[str(share)] = low if low == high else (1 - rest) * low + rest * high


def _describe_dates(column: ColumnProfile, cells: pl.Series, ordered: Floats) -> None:
    if not column.swappable:
        column.earliest, column.latest = date_text(ordered[0]), date_text(ordered[-1])
    if cells.dtype == pl.String:
        first_days = (day_and_clock(text)[0] for text in cells.drop_nulls().head(20))
        column.short_years = any(map(has_short_year, first_days))


def _as_numbers(column: ColumnProfile, cells: pl.Series, values: Floats) -> pl.Series:
    """Integers or floats, unless a unit or a digit of a whole number would be lost."""
    if column.notation.unit:
        return cells
    numbers = pl.Series(cells.name, values, nan_to_null=True)
    if max(-(column.min or 0), column.max or 0) < 2**53:
        return numbers.cast(pl.Int64) if column.whole else numbers
    for dtype in (pl.Int64, pl.UInt64) if column.whole else ():
        if (integers := cells.cast(dtype, strict=False)).null_count() == numbers.null_count():
            return integers
    large = cells.filter(np.abs(values) >= 2**53)
    return numbers if large.str.contains("[eE]").all() else cells


def _describe_levels(column: ColumnProfile, cells: pl.Series, most_levels: int) -> None:
    markers = Markers(column.notation.missing)
    found = cells.value_counts()
    # Merging spellings takes a Python call per distinct cell, and no job could use this many.
    if found.height > 2 * MAX_LEVELS:
        texts, counts = found.get_columns()
        is_missing = texts.cast(pl.String).str.strip_chars().is_in(markers.texts).fill_null(True)
        column.missing = int(counts.filter(is_missing).sum())
        column.distinct = int((~is_missing).sum())
        column.markers = levels_among(found.filter(is_missing), markers, quoted=True).markers
        return
    levels = levels_among(found, markers, quoted=column.quoted)
    column.missing, column.distinct = len(cells) - sum(levels.counts.values()), len(levels.counts)
    column.markers = levels.markers
    column.merged = [spellings[:10] for spellings in levels.merged[:20]]
    column.commonest = [
        LevelCount(level=level[:100] if isinstance(level, str) else level, count=count)
        for level, count in Counter(levels.counts).most_common(_COMMONEST)
    ]
    length = sum(len(str(level)) for level in levels.counts)
    if column.distinct <= most_levels and length <= 100 * most_levels:
        column.levels = [*levels.counts]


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
