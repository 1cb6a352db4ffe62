"""CSV and its relatives, read as text with the spaces around each cell removed.

The file is read in blocks, so that it is never in memory whole.
"""

import csv
import io
import os
import re
from collections import deque
from collections.abc import Iterator, Set
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import NamedTuple

import polars as pl

from core.errors import InvalidInput
from core.evaluate.report import Notice
from service.tables.blocks import LINE, Dialect, Part, parse_block
from service.tables.cells import Markers, listed
from service.tables.compact import Compactor, MarkerCounts
from service.tables.layout import (
    EDGE_ROWS,
    Head,
    Row,
    find_head,
    is_comment,
    notes_below,
    skipped,
    usual_length,
)
from service.tables.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, cell_too_long, check_shape
from service.tables.packing import count_of, pieces
from service.tables.text import Text

# In order of preference: commas are also common within the cells of the others.
SEPARATORS = ("\t", ";", "|", ",")
_BLOCK_LENGTH = 4 * 2**20
_BLOCK_LENGTH_PER_COLUMN = 4096
_SAMPLE_LENGTH = 2**20
_BLOCKS_AHEAD = 2
_COMPACT_BYTES = 2**18
_DECLARED = re.compile(rb'(?i)"?sep=([,;|\t])"?[,;\t]*(?=\n)')
_AS_R_WRITES = re.compile(r'"[^"\n]*"( "[^"\n]*")+\n')


class Delimited(NamedTuple):
    names: list[str]
    frame: pl.DataFrame
    notices: list[Notice]
    separator: str
    lines: tuple[int, int]  # of the header and of the last row
    markers: list[MarkerCounts]  # per column: the missing markers that are null by now


def read_delimited(
    text: Text,
    separator: str | None,
    header_line: int | None,
    markers: Markers | None,
    as_text: Set[str] = frozenset(),
) -> Delimited:
    """With `markers`, the plain numbers of a large file need not stay text, but `as_text` do."""
    block = text.block(0)  # short, since it is read as text, and alone
    if b"\n" not in block:
        raise InvalidInput(
            "The body is one line, so it has no rows. Send a header line and rows, or JSON "
            "records. With curl, use --data-binary @FILE: -d drops a file's line ends."
        )
    if declared := _DECLARED.match(block):
        separator, block = separator or declared[1].decode(), block[declared.end() :]
    head, dialect, line = _read_head(block, separator, header_line)
    width = len(head.names)
    _check_size(text, width, len(block) / count_of(block, "\n"))
    frames, uneven, blank_rows = list[pl.DataFrame](), list[Row](), 0
    block = b"".join(block.split(b"\n", line - 1)[line - 1 :])
    first = [*parse_block(block, line, dialect)]
    compactor = None
    if markers and first[0].frame.height and len(block) > _COMPACT_BYTES:
        compactor = Compactor(first[0].frame, markers, as_text)
    later = _later_parts(text, line + count_of(block, "\n"), head, dialect, compactor)
    for part in chain(first, later):
        frames.append(compactor.compact(part.frame) if compactor else part.frame)
        uneven += part.uneven
        blank_rows += part.blank_rows
        if len(uneven) > EDGE_ROWS and sum(not is_comment(row) for row in uneven) > EDGE_ROWS:
            _refuse_uneven(uneven, head, dialect)
    if compactor and compactor.mistaken:
        frames.clear()
        text.rewind()
        return read_delimited(text, separator, header_line, markers, as_text | compactor.mistaken)
    frame, found = pl.concat(frames, rechunk=False), compactor.found if compactor else {}
    frames.clear()
    frame, repeats = _without_headers(frame, head.names)
    frame, notes = _without_notes(frame, uneven, width)
    uneven = [row for row in uneven if not notes or row.line < notes[0].line]
    _refuse_uneven(uneven, head, dialect)
    notices = [*head.notices, *skipped("header_repeated", "as the header again", repeats)]
    notices += skipped("notes_skipped", "as notes", uneven + notes)
    if blank_rows:
        notices.append(Notice(code="rows_skipped", detail=f"Blank rows skipped: {blank_rows:,}."))
    lines = frame.drop_in_place(LINE)
    span = head.line, lines[-1] if len(lines) else head.line
    counts = [dict(sorted(found.get(name, {}).items())) for name in frame.columns]
    return Delimited(head.names, frame, notices, dialect.separator, span, counts)


def _later_parts(
    text: Text, line: int, head: Head, dialect: Dialect, compactor: Compactor | None
) -> Iterator[Part]:
    """In order. Some blocks are parsed ahead, while the next is decoded."""
    length = max(_BLOCK_LENGTH, dialect.width * _BLOCK_LENGTH_PER_COLUMN)
    ahead: deque[Future[list[Part]]] = deque()
    with ThreadPoolExecutor(_BLOCKS_AHEAD) as parsers:
        while block := text.block(length):
            line_count = count_of(block, "\n")
            check_shape(line + line_count - head.line - 1, dialect.width)
            dialect = dialect._replace(numbers=compactor.plain_so_far if compactor else {})
            ahead.append(parsers.submit(list, parse_block(block, line, dialect)))
            line += line_count
            if len(ahead) > _BLOCKS_AHEAD:
                yield from ahead.popleft().result()
        for parsing in ahead:
            yield from parsing.result()


def _read_head(
    block: bytes, separator: str | None, header_line: int | None
) -> tuple[Head, Dialect, int]:
    """Also the line at which the rows begin."""
    start = len(block) - len(block.lstrip())
    end = block.find(b"\n", block.find(b"\n", start + _SAMPLE_LENGTH) + 1 or len(block))
    sample = block[: end + 1 or None].decode()
    separator = separator or _find_separator(sample)
    ends = {row.line: end for row, end in _first_rows(sample, separator)}
    rows = [row for row, _ in _first_rows(sample, separator)]
    if not rows:
        raise InvalidInput("The file holds no cells. Send a header line and at least one row.")
    check_shape(0, max(row.extent for row in rows[:2]))

    def has_row_names(body: list[Row]) -> bool:
        """R quotes or numbers them. Unquoted decimal commas also make rows one cell longer."""
        is_quoted = sample.split("\n", body[0].line)[body[0].line - 1].startswith('"')
        return is_quoted or (separator != "," and all(row.cells[0].isdigit() for row in body))

    head = find_head(rows, header_line, has_row_names)
    length = max(usual_length([len(row.cells) for row in head.body]), len(head.names))
    last_of_head = rows[len(rows) - len(head.body) - 1]
    dialect = Dialect(separator, len(head.names), min(length, MAX_COLUMNS + 1))
    return head, dialect, ends[last_of_head.line] + 1


def _first_rows(sample: str, separator: str) -> Iterator[tuple[Row, int]]:
    """Those that hold something, each with the line on which it ends."""
    reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    line, count = 1, 0
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield Row(line, cells), reader.line_num
                if (count := count + 1) == EDGE_ROWS:
                    return
            line = reader.line_num + 1
    except csv.Error:
        raise cell_too_long(f"Line {line}") from None


def _find_separator(sample: str) -> str:
    """The one that gives most lines the same number of cells."""

    def fit(separator: str) -> tuple[int, int]:
        if separator not in sample:
            return 0, 0
        rows = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        lengths = [len(row) for row in islice(filter(None, rows), EDGE_ROWS)] or [1]
        usual = usual_length(lengths)
        near = sum(length > 1 and abs(length - usual) <= 1 for length in lengths)
        return (near, lengths.count(usual)) if near > 1 or lengths[0] > 1 else (0, 0)

    if _AS_R_WRITES.match(sample):
        return " "
    fits = {separator: fit(separator) for separator in SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    return best if any(fits[best]) else ","


def _check_size(text: Text, width: int, line_bytes: float) -> None:
    """Count the lines first, if the file begins as one with too many would."""
    position = text.file.tell()
    check_shape(0, width)
    if text.file.seek(0, os.SEEK_END) / line_bytes > min(MAX_ROWS, MAX_CELLS / width) / 2:
        text.file.seek(0)
        check_shape(sum(count_of(piece, "\n") for piece in pieces(text.file)) - 1, width)
    text.file.seek(position)


def _without_headers(frame: pl.DataFrame, names: list[str]) -> tuple[pl.DataFrame, list[Row]]:
    """Files that were joined end to end repeat their header, and their byte order mark."""
    if len(names) == 1 or any(dtype.is_numeric() for dtype in frame.drop(LINE).dtypes):
        return frame, []
    repeats = frame
    for at in reversed(range(len(names))):
        found = (
            repeats.to_series(at).is_in([names[at], "\ufeff" + names[at]]).fill_null(not names[at])
        )
        if not found.any():
            return frame, []
        repeats = repeats.filter(found)
    lines = repeats[LINE]
    return frame.filter(~frame[LINE].is_in(lines.implode())), [Row(line, names) for line in lines]


def _without_notes(
    frame: pl.DataFrame, uneven: list[Row], width: int
) -> tuple[pl.DataFrame, list[Row]]:
    last = [
        Row(line, ["" if cell is None else str(cell) for cell in cells])
        for *cells, line in frame.tail(EDGE_ROWS).rows()
    ]
    notes = notes_below(sorted(last + uneven)[-EDGE_ROWS:], width)
    dropped = sum(row.line >= notes[0].line for row in last) if notes else 0
    return frame.head(frame.height - dropped), notes


def _refuse_uneven(rows: list[Row], head: Head, dialect: Dialect) -> None:
    if row := next((row for row in rows if not is_comment(row)), None):
        raise InvalidInput(
            f"Line {row.line} has {len(row.cells)} cells ({listed(row.cells, 3)}), but the header "
            f"in line {head.line} has {len(head.names)} ({listed(head.names, 3)}). Give every row "
            f"one cell per name, and quote cells that hold {dialect.separator!r}. If that is not "
            "the separator or the header, set ?separator= or ?header_line=."
        )
