"""Lines of CSV as rows of text. Polars reads the regular stretches, and `csv` what lies between."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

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


class Dialect(NamedTuple):
    separator: str
    width: int
    length: int  # of a usual row, which trailing separators make more than the width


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


def _schema(count: int) -> dict[str, type[pl.String]]:
    return dict.fromkeys(map(str, range(count)), pl.String)


def _regular(block: bytes, line: int, dialect: Dialect) -> Part | None:
    """The rows, if all are of the usual length and their quoting is plain.

    Polars pads short rows without a word, so the separators are counted.
    """
    separator, width, length = dialect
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
    try:
        frame = pl.read_csv(
            data, separator=separator, has_header=False, skip_lines=1, schema=_schema(length)
        )
    except pl.exceptions.PolarsError:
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
    if has_quotes or _may_have_padding(data, separator):
        stripped = frame.select(pl.all().str.strip_chars().replace("", None))
    if any(cells.count() for cells in stripped.get_columns()[width:]):
        return None
    blank = _blank_rows(frame, stripped)
    rows = pl.DataFrame([*stripped.get_columns()[:width], numbers.alias(LINE)])
    return Part(rows.filter(~blank) if blank.any() else rows, [], int(blank.sum()))


def _may_have_padding(data: bytes, separator: str) -> bool:
    """Whether a cell may begin or end with a space. Stripping costs as much as parsing."""
    codes = np.frombuffer(data, np.uint8)
    if any(lead in data for lead in _WIDE_SPACE_LEADS):
        return True
    spaces = np.flatnonzero((codes <= ord(" ")) & (codes != ord("\n")) & (codes != ord(separator)))
    beside = np.append(codes[spaces - 1], codes[spaces + 1])
    return bool(((beside == ord(separator)) | (beside == ord("\n"))).any())


def _has_loose_quote(data: bytes, separator: str) -> bool:
    starts = (f'{separator} "', '  "', '\n "')
    return b' "' in data and any(start.encode() in data for start in starts)


def _within_cells(frame: pl.DataFrame, mark: str) -> pl.Series:
    counts = pl.all().str.count_matches(mark, literal=True)
    return frame.select(counts).sum_horizontal().fill_null(0)


def _blank_rows(frame: pl.DataFrame, stripped: pl.DataFrame) -> pl.Series:
    """A quoted empty cell is not blank: that is how a lone missing value is written."""
    blank = pl.repeat(True, frame.height, eager=True)
    for at in range(frame.width):
        blank &= stripped.to_series(at).is_null() & frame.to_series(at).ne_missing("")
        if not blank.any():
            break
    return blank


def _row_by_row(text: str, first_line: int, dialect: Dialect) -> Part:
    separator, width, _ = dialect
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
