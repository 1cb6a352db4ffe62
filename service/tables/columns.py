"""A reader applied to a whole column. It sees only the distinct cells that polars leaves over."""

import math
from collections import Counter
from collections.abc import Sequence
from types import NoneType
from typing import NamedTuple

import numpy as np
import polars as pl

from core.arrays import Floats, Longs
from service.tables.cells import BadCell, DoubtfulCell, UnknownLevel
from service.tables.dates import DateReader, is_date
from service.tables.numbers import NumberReader
from service.tables.readers import Reader

_FAULTS = (BadCell, UnknownLevel, DoubtfulCell)
_SAMPLE = 200


class ReadColumn(NamedTuple):
    values: Floats  # NaN where a cell is missing, and in the rows below
    bad: Longs  # the rows that the reader refused
    unknown: Longs  # the rows that hold none of the levels
    doubtful: Longs  # the rows that have two meanings


def column_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """Renamed, because polars reads a name such as `^a.*$` as a pattern."""
    return frame.get_column(name).alias("cell")


def cells_by_name(frame: pl.DataFrame) -> dict[str, pl.Series]:
    """To free them one by one: dropping each from a frame would take quadratic time."""
    return {name: column_of(frame, name) for name in frame.columns}


def is_all_finite(cells: pl.Series) -> bool:
    """Of floats. Unlike polars' own tests, a sum costs a wide table no query for each column."""
    return math.isfinite(cells.sum()) or bool(cells.is_finite().all())


def as_numbers_if_plain(cells: pl.Series) -> pl.Series:
    """Text that is nothing but plain numbers needs no search for other notations."""
    if cells.dtype != pl.String:
        return cells
    numbers = cells.cast(pl.Float64, strict=False)
    is_plain = numbers.null_count() == cells.null_count() and is_all_finite(numbers)
    return numbers if is_plain else cells


def read_column(cells: pl.Series, reader: Reader, usual: Floats | None = None) -> ReadColumn:
    """`usual` is the result of the reader's `read_usual`, if that is at hand."""
    if isinstance(cells.dtype, pl.Enum) or (is_date(cells) and type(reader) is not DateReader):
        cells = cells.cast(pl.String)
    values = reader.read_usual(cells) if usual is None else usual
    is_left = ~np.isfinite(values)
    none = np.empty(0, np.int64)
    if np.count_nonzero(is_left) == cells.null_count():
        return ReadColumn(values, none, none, none)
    rows = np.flatnonzero(is_left & cells.is_not_null().to_numpy())
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        return ReadColumn(values, rows, none, none)
    leftovers = cells if len(rows) == len(cells) else cells.gather(rows)
    distinct = leftovers.unique()
    meanings, faults = np.full(len(distinct), np.nan), np.full(len(distinct), -1, np.int8)
    for position, cell in enumerate(distinct.to_list()):
        try:
            meanings[position] = reader.read(cell)
        except BadCell as error:
            faults[position] = _FAULTS.index(type(error))
    positions = leftovers.replace_strict(distinct, pl.Series(np.arange(len(distinct)))).to_numpy()
    values[rows] = meanings[positions]
    bad, unknown, doubtful = (
        rows[faults[positions] == fault] if fault in faults else none for fault in range(3)
    )
    return ReadColumn(values, bad, unknown, doubtful)


def read_at_once(cells: Sequence[object], reader: Reader, out: Floats) -> bool:
    """Read JSON values without a loop over them. False if some cell needs a word of its own."""
    types = set(map(type, cells))
    try:
        if type(reader) is NumberReader and types <= {float, int, NoneType}:
            out[:] = reader.unmarked(np.fromiter(cells, np.float64, len(cells)))
            return not np.isinf(out).any()
        # To a set, true is 1. Lists and objects cannot be in one.
        if (bool in types and types & {int, float}) or types & {list, dict}:
            return False
        meanings = {cell: reader.read(cell) for cell in set(cells)}
    except (BadCell, OverflowError):
        return False
    out[:] = np.fromiter(map(meanings.__getitem__, cells), np.float64, len(cells))
    return True


def sample_of(texts: pl.Series) -> dict[str, float]:
    """Cells from all over a column without nulls, each with about how many it stands for."""
    sample = texts.sample(_SAMPLE, with_replacement=True, seed=0) if len(texts) > _SAMPLE else texts
    counts = Counter(text.strip() for text in sample.to_list())
    return {text: count * len(texts) / len(sample) for text, count in counts.items()}
