"""Lines of CSV as rows of text. Polars reads the regular stretches, and `csv` what lies between."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from core.errors import InvalidInput
from service.tables.layout import Row
from service.tables.limits import MAX_LINE_LENGTH
from service.tables.packing import count_of

LINE = "line"
_SMALL_BYTES = 2**18
_WIDE_SPACE_LEADS = b"\xc2\xe1\xe2\xe3"  # the first bytes of the other spaces in UTF-8

csv.field_size_limit(2 * MAX_LINE_LENGTH)


Schema = Mapping[str, pl.DataType | type[pl.DataType]]


class Dialect(NamedTuple):
    separator: str
    width: int
    length: int  # of a usual row, which trailing separators make more than the width
    numbers: Mapping[str, pl.DataType] = {}  # columns that need not be text where they are plain


class Part(NamedTuple):
    frame: pl.DataFrame  # a column per name, and then LINE
    uneven: list[Row]
    blank_rows: int


def parse_block(block: bytes, line: int, dialect: Dialect) -> Iterator[Part]:
    """A block that is not regular is halved, so that one odd line does not slow all the others."""
    if part := _regular(block, line, dialect):
        yield part
        return
    middle = block.find(b"\n", len(block) // 2) + 1
    first = block[:middle]
    if len(block) < _SMALL_BYTES or middle in (0, len(block)) or count_of(first, '"') % 2:
        yield _row_by_row(block.decode(), line, dialect)
    else:
        yield from parse_block(first, line, dialect)
        yield from parse_block(block[middle:], line + count_of(first, "\n"), dialect)


def _schema(count: int) -> Schema:
    return dict.fromkeys(map(str, range(count)), pl.String)


def _regular(block: bytes, line: int, dialect: Dialect) -> Part | None:
    """The rows, if all are of the usual length and their quoting is plain.

    Polars pads short rows without a word, so the separators are counted.
    """
    separator, width, length, _ = dialect
    has_quotes, has_spaces = b'"' in block, b" " in block
    # The leading line end keeps polars from taking the first letters for a compressed file's.
    data = b"\n" + block + (b"" if block.endswith(b"\n") else b"\n")
    if not block or (has_quotes and has_spaces and _has_loose_quote(data, separator)):
        return None
    ends = np.frombuffer(data, np.uint8) == ord("\n")
    lines = int(np.count_nonzero(ends)) - 1
    empty_lines = int(np.count_nonzero(ends[1:] & ends[:-1]))
    marks = count_of(data, separator)
    if not has_quotes and marks != (lines - empty_lines) * (length - 1):
        return None
    if lines * length > 4 * len(data):  # polars would fill each blank line with nulls
        return None
    text = pl.Series([data]).cast(pl.String)  # for polars' patterns, which are many times faster
    is_bare = not _may_need_stripping(data, text, separator)
    frame = _with_numbers(data, text, dialect) if is_bare else None
    if frame is None and (frame := _parsed(data, separator, _schema(length))) is None:
        return None
    numbers = pl.int_range(line, line + frame.height, dtype=pl.UInt32, eager=True)
    if frame.height != lines:
        breaks = _within_cells(frame, "\n")
        numbers += breaks.cum_sum() - breaks
        empty_lines = 0
    expected = (frame.height - empty_lines) * (length - 1)
    may_be_short = marks != expected or frame.to_series(length - 1).null_count() > empty_lines
    if has_quotes and may_be_short and marks - expected != _within_cells(frame, separator).sum():
        return None
    stripped = frame
    if not is_bare:
        stripped = frame.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    if any(cells.count() for cells in stripped.get_columns()[width:]):
        return None
    blank = _blank_rows(frame, stripped)
    rows = pl.DataFrame([*stripped.get_columns()[:width], numbers.alias(LINE)])
    return Part(rows.filter(~blank) if blank.any() else rows, [], int(blank.sum()))


def _parsed(data: bytes, separator: str, schema: Schema) -> pl.DataFrame | None:
    try:
        return pl.read_csv(data, separator=separator, has_header=False, skip_lines=1, schema=schema)
    except pl.exceptions.PolarsError:
        return None


def _with_numbers(data: bytes, text: pl.Series, dialect: Dialect) -> pl.DataFrame | None:
    """None if a number might say less than its text: a code such as 007, or too many digits."""
    has_codes = f"{_edge(dialect.separator)}0[0-9]"
    if not dialect.numbers or text.str.contains(has_codes).item():
        return None
    frame = _parsed(data, dialect.separator, {**_schema(dialect.length), **dialect.numbers})
    is_exact = frame is not None and all(are_exact(cells) for cells in frame)
    return frame if is_exact else None


def are_exact(cells: pl.Series) -> bool:
    """Whether, if they are floats, all are finite and no whole number among them was rounded."""
    if not cells.dtype.is_float():
        return True
    least, most = cast(tuple[float, float], (cells.min() or 0, cells.max() or 0))
    return max(-least, most) < 2**53 and math.isfinite(cells.sum())


def _edge(separator: str) -> str:
    return rf'[\n"\x{ord(separator):02x}]'


def _may_need_stripping(data: bytes, text: pl.Series, separator: str) -> bool:
    """Whether a cell may be padded, or empty within quotes. Stripping costs as much as parsing."""
    edge, space = _edge(separator), "[" + " \t\v\f\r".replace(separator, "") + "]"
    is_wide = any(lead in data for lead in _WIDE_SPACE_LEADS)
    return is_wide or bool(text.str.contains(f'{edge}{space}|{space}{edge}|""').item())


def _has_loose_quote(data: bytes, separator: str) -> bool:
    starts = (f'{separator} "', '  "', '\n "')
    return b' "' in data and any(start.encode() in data for start in starts)


def _within_cells(frame: pl.DataFrame, mark: str) -> pl.Series:
    counts = pl.col(pl.String).str.count_matches(mark, literal=True)
    none = pl.repeat(0, pl.len(), dtype=pl.UInt32).alias(LINE)
    return frame.select(counts, none).sum_horizontal().fill_null(0)


def _blank_rows(frame: pl.DataFrame, stripped: pl.DataFrame) -> pl.Series:
    """A quoted empty cell is not blank: that is how a lone missing value is written."""
    blank = pl.repeat(True, frame.height, eager=True)
    for at in range(frame.width):
        if not (cells := stripped.to_series(at)).has_nulls():
            return pl.repeat(False, frame.height, eager=True)
        blank &= cells.is_null()
        if cells.dtype == pl.String:
            blank &= frame.to_series(at).ne_missing("")
        if not blank.any():
            break
    return blank


def _row_by_row(text: str, first_line: int, dialect: Dialect) -> Part:
    separator, width, *_ = dialect
    mark = re.escape(separator)
    text = re.sub(rf'(?<![^{mark}\n])( *+"(?:[^"]++|"")*+") *?(?=[{mark}\n]|$)', r"\1", text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[list[str | int | None]] = []
    uneven, blank_rows, line = [], 0, first_line
    try:
        for written in reader:
            cells = [cell.strip() for cell in written]
            if not any(cells) and not (width == 1 and written == [""]):
                blank_rows += 1
            elif len(cells) < width or any(cells[width:]):
                uneven.append(Row(line, cells))
            else:
                rows.append([*(cell or None for cell in cells[:width]), line])
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InvalidInput(
            f"Line {line} cannot be read as CSV: {error}. "
            "Put quotes around a whole cell, and double any quote within it."
        ) from None
    frame = pl.DataFrame(rows, {**_schema(width), LINE: pl.UInt32}, orient="row")
    return Part(frame, uneven, blank_rows)
