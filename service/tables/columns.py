"""The readers of `cells`, applied to whole columns.

Polars casts what it can; the reader sees only the distinct cells that are left over.
"""

from collections.abc import Sequence
from types import NoneType
from typing import NamedTuple

import numpy as np
import polars as pl

from core.arrays import Flags, Floats, Longs
from core.data.spec import Kind
from service.tables.cells import CLOCK, DAY, OFFSET, BadCell, Reader, UnknownLevel, read_number

_NATIVE_DATE = f"^{DAY}(?:{CLOCK}{OFFSET}?)?$"
_DATE_FORMATS = ("%F", "%FT%T%.f", "%FT%T%.f%#z", "%FT%R")


class ReadColumn(NamedTuple):
    values: Floats  # NaN where a cell is missing, bad or unknown
    bad: Longs  # the rows that the reader refused
    unknown: Longs  # the rows that hold none of the levels


def column_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """Renamed, because polars reads a name such as `^a.*$` as a pattern."""
    return frame.get_column(name).alias("cell")


def is_date(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.Date | pl.Datetime)


def read_column(cells: pl.Series, kind: Kind, read: Reader) -> ReadColumn:
    if isinstance(cells.dtype, pl.Enum) or (kind != "date" and is_date(cells)):
        cells = cells.cast(pl.String)
    values = native_values(cells, kind)
    rows = np.flatnonzero(~np.isfinite(values) & present(cells))
    if not len(rows):
        return ReadColumn(values, rows, rows)
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        return ReadColumn(values, rows, rows[:0])
    leftovers = cells.gather(rows)
    distinct = leftovers.unique()
    meanings = np.full(len(distinct), np.nan)
    bad, unknown = np.zeros((2, len(distinct)), np.bool_)
    for position, cell in enumerate(distinct.to_list()):
        try:
            meanings[position] = read(cell)
        except UnknownLevel:
            unknown[position] = True
        except BadCell:
            bad[position] = True
    positions = leftovers.replace_strict(distinct, pl.Series(np.arange(len(distinct)))).to_numpy()
    values[rows] = meanings[positions]
    return ReadColumn(values, rows[bad[positions]], rows[unknown[positions]])


def read_at_once(cells: Sequence[object], read: Reader, out: Floats) -> bool:
    """Read JSON values without a loop over them. False if some cell needs a word of its own."""
    types = set(map(type, cells))
    try:
        if read is read_number and types <= {float, int, NoneType}:
            out[:] = np.array(cells, np.float64)
            return not np.isinf(out).any()
        # To a set, true is 1. Lists and objects cannot be in one.
        if (bool in types and types & {int, float}) or types & {list, dict}:
            return False
        meanings = {cell: read(cell) for cell in set(cells)}
    except (BadCell, OverflowError):
        return False
    out[:] = np.fromiter(map(meanings.__getitem__, cells), np.float64, len(cells))
    return True


def present(cells: pl.Series) -> Flags:
    return cells.is_not_null().to_numpy()


def native_values(cells: pl.Series, kind: Kind) -> Floats:
    """The values on which polars and the readers agree; anything else is not finite."""
    if kind == "numeric" and (cells.dtype.is_numeric() or cells.dtype == pl.String):
        return cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    if kind == "date" and cells.dtype == pl.String:
        cells = _parsed_dates(cells)
    if kind == "date" and is_date(cells):
        microseconds: Floats = cells.dt.epoch("us").cast(pl.Float64).to_numpy()
        return microseconds / 1e6
    return np.full(len(cells), np.nan)


def _parsed_dates(cells: pl.Series) -> pl.Series:
    cell = pl.first()
    is_plain = cell.str.contains(_NATIVE_DATE) & ~cell.str.starts_with("0000")
    text = cells.to_frame().select(pl.when(is_plain).then(cell.str.replace(" ", "T"))).to_series()
    moments = pl.repeat(None, len(cells), dtype=pl.Datetime("us"), eager=True)
    for spelling in _DATE_FORMATS:
        if moments.null_count() > text.null_count():
            parsed = text.str.to_datetime(spelling, time_unit="us", strict=False)
            moments = moments.fill_null(parsed.dt.replace_time_zone(None))
    return moments
