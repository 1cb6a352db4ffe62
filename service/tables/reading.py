"""A file's bytes as a table with sound names, before any column's kind is decided."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from tempfile import TemporaryFile
from typing import IO, Annotated, Any, Literal, NamedTuple

import polars as pl
from fastapi import Query
from polars import selectors

from core.errors import InvalidInput
from core.evaluate.report import Notice
from service.tables.cell_options import CellOptions
from service.tables.cells import Markers, composed, listed, shown
from service.tables.columns import is_all_finite
from service.tables.compact import MarkerCounts
from service.tables.dates import is_date
from service.tables.delimited import read_delimited
from service.tables.json_rows import count_fields, lazy_rows, parse_rows, to_series
from service.tables.limits import (
    MAX_CELL_BYTES,
    MAX_JSON_BYTES,
    MAX_NAME_LENGTH,
    MAX_UNPACKED_BYTES,
    cell_too_long,
    check_shape,
)
from service.tables.notation import Hints
from service.tables.packing import GZIP, ZIP, first_bytes, refusing_damage, unpacked
from service.tables.text import Text
from service.tables.workbooks import write_sheet

Format = Literal["csv", "json", "parquet", "xlsx"]

# A CSV header may begin with a name in brackets.
_JSON_START = re.compile(r'\s*(?:```\w*\s*|//.*\n\s*)?(?:\{|\[\s*(?:[\[\]{"/0-9-]|null|$))')
_MARKUP_START = re.compile(r"(?i)\s*<(?:!doctype|!--|\?xml|(?:html|head|body|table|div|meta)[\s>])")
_OTHER_FILES = {
    (b"%PDF-",): "a PDF document",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"): "an image",
    (b"\xd0\xcf\x11\xe0",): "an old (xls) or password-protected Office file",
    (b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh91AY", b"7z\xbc\xaf"): "packed, not by gzip or zip",
    (GZIP,): "packed twice",
}
_SEND = "Send the table as CSV, xlsx, JSON or Parquet."


@dataclass
class ReadOptions(CellOptions):
    format: Annotated[Format | None, Query(description="By default the content decides.")] = None
    separator: Annotated[
        Literal[",", ";", "|", "tab"] | None,
        Query(description="Of a CSV file. By default the content decides."),
    ] = None
    encoding: Annotated[
        str | None,
        Query(max_length=40, description="Of text that is not UTF-8, UTF-16 or Windows-1252."),
    ] = None
    sheet: Annotated[
        str | None, Query(description="Of a workbook. By default the first that holds something.")
    ] = None
    header_line: Annotated[
        int | None,
        Query(ge=1, description="The line that holds the names. By default the content decides."),
    ] = None


class RawTable(NamedTuple):
    frame: pl.DataFrame
    quoted: frozenset[str]  # columns that the format itself calls text, so that "1" is not 1
    notices: list[Notice]
    semicolons: bool = False  # they separate cells where the comma is the decimal mark
    lines: tuple[int, int] | None = None  # of the header and of the last row, in CSV or a sheet
    markers: Mapping[str, MarkerCounts] = {}  # those that are null by now


class Records(NamedTuple):
    rows: Sequence[Any]
    notices: list[Notice]


class _Json(NamedTuple):
    data: bytes
    notices: list[Notice]


def read_table(
    source: bytes | IO[bytes], options: ReadOptions, limit: int = MAX_UNPACKED_BYTES
) -> RawTable:
    """`limit` bounds the bytes once unpacked. A field that a JSON record lacks is null there."""
    content = _read(source, options, limit, Markers(Hints.told(options).missing))
    return content if isinstance(content, RawTable) else _json_table(*content)


def read_rows(
    body: bytes, options: ReadOptions, limit: int, query_options: Iterable[str]
) -> RawTable | Records:
    """JSON stays records: in a table, a field that one row lacks could not be told from a null."""
    if options.format in (None, "json") and body.startswith((b'{"', b"[{")) and body.isascii():
        return Records(lazy_rows(body, query_options), [])  # the usual call: nothing to decode
    content = _read(body, options, limit, None)
    if isinstance(content, RawTable):
        return content
    return Records(lazy_rows(content.data, query_options), content.notices)


def as_written(data: bytes, table: RawTable, names: list[str]) -> pl.DataFrame:
    """Some columns of `table` in the file's own types, which reading Parquet makes plainer."""
    if table.lines:
        return table.frame
    with _opened(data, MAX_UNPACKED_BYTES) as file:
        header = [*pl.read_parquet_schema(_rewound(file))]
        positions = {_name_at(position, name): position for position, name in enumerate(header)}
        frame = pl.read_parquet(_rewound(file), columns=[positions[name] for name in names])
    frame.columns = names
    return frame


@contextmanager
def _opened(source: bytes | IO[bytes], limit: int) -> Iterator[IO[bytes]]:
    with unpacked(io.BytesIO(source) if isinstance(source, bytes) else source, limit) as file:
        yield file


def _rewound(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    return file


def _read(
    source: bytes | IO[bytes], options: ReadOptions, limit: int, markers: Markers | None
) -> RawTable | _Json:
    with _opened(source, limit) as file:
        start = first_bytes(file)
        form = options.format or _binary_format(start)
        if form == "parquet":
            return _read_parquet(file)
        if form == "xlsx":
            with TemporaryFile() as sheet:
                notices = write_sheet(file, options.sheet, limit, sheet)
                return _read_csv(Text(sheet, "utf-8"), ",", options.header_line, notices, markers)
        text = Text(file, options.encoding)
        if not text.start:
            raise InvalidInput(
                "The body is empty. Send a table, as in: curl --data-binary @table.csv"
            )
        if form == "json" or (not form and _JSON_START.match(text.start)):
            return _Json(text.whole(MAX_JSON_BYTES), text.notices)
        if not form and _MARKUP_START.match(text.start):
            raise InvalidInput(f"The file is HTML or XML, as a failed download often is. {_SEND}")
        separator = "\t" if options.separator == "tab" else options.separator
        return _read_csv(text, separator, options.header_line, text.notices, markers)


def _binary_format(start: bytes) -> Format | None:
    for marks, what in _OTHER_FILES.items():
        if start.startswith(marks):
            raise InvalidInput(f"The file is {what}. {_SEND}")
    if start.startswith(b"PAR1") and (b"\0" in start or start.endswith(b"PAR1")):
        return "parquet"
    return "xlsx" if start.startswith(ZIP) else None


def _name_at(position: int, name: str) -> str:
    return composed(name) or f"Unnamed: {position}"


def _read_csv(
    text: Text,
    separator: str | None,
    header_line: int | None,
    notices: list[Notice],
    markers: Markers | None,
) -> RawTable:
    names, frame, found, separator, lines, counts = read_delimited(
        text, separator, header_line, markers
    )
    columns, header = frame.get_columns(), f"header in line {lines[0]}"
    for position in range(1, len(names)):
        if names[position - 1] and not names[position] and _has_cells(columns[position]):
            raise InvalidInput(
                f"Column {position + 1} has no name in the {header} ({listed(names)}). Name "
                "every column in one line; if another line does, set ?header_line=."
            )
    table = _assembled(names, columns, [False] * len(names), notices + found, header)
    nulled = {_name_at(at, names[at]): each for at, each in enumerate(counts) if each}
    return table._replace(semicolons=separator == ";", lines=lines, markers=nulled)


def _json_table(data: bytes, notices: list[Notice]) -> RawTable:
    rows = parse_rows(data)
    fields = count_fields(rows)
    columns = [to_series([record.get(field) for record in rows]) for field in fields]
    notices = notices + [
        Notice(
            code="absent_field",
            detail=f"{len(rows) - count:,} records lack {shown(field)}; it is missing there.",
            column=field,
        )
        for field, count in fields.items()
        if count < len(rows)
    ]
    return _assembled([*fields], [c for c, _ in columns], [q for _, q in columns], notices)


def _read_parquet(file: IO[bytes]) -> RawTable:
    with refusing_damage("Parquet", pl.exceptions.PolarsError, pl.exceptions.PanicException):
        rows = pl.scan_parquet(_rewound(file)).select(pl.len()).collect().item()
        check_shape(rows, len(pl.read_parquet_schema(_rewound(file))))
        frame = pl.read_parquet(_rewound(file))
        columns = [_plain(cells.alias("cell")) for cells in frame.iter_columns()]
    for name, cells in zip(frame.columns, columns, strict=True):
        if is_date(cells) and not cells.cast(pl.Date).is_between(date.min, date.max).all():
            raise InvalidInput(f"{shown(name)} has dates outside the years 1 to 9999; remove them.")
    quoted = [
        dtype.base_type() in (pl.String, pl.Categorical, pl.Enum, pl.Binary)
        for dtype in frame.dtypes
    ]
    return _assembled(frame.columns, columns, quoted, [])


def _plain(cells: pl.Series) -> pl.Series:
    """One of the few types that the readers know."""
    match cells.dtype:
        case pl.Float16() | pl.Float32() | pl.Float64():
            cells = cells.cast(pl.Float64)
            return cells if is_all_finite(cells) else cells.fill_nan(None)
        case pl.Duration():
            return cells.dt.total_seconds(fractional=True)
        case pl.Datetime():
            return cells.dt.epoch("us").cast(pl.Datetime("us"))
        case pl.Categorical() | pl.Decimal() | pl.Time() | pl.Null():
            return cells.cast(pl.String)
        case pl.Binary():
            with suppress(pl.exceptions.PolarsError):  # old writers do not mark text as such
                return cells.cast(pl.String)
    return cells


def _has_cells(cells: pl.Series) -> bool:
    return bool(cells.str.len_bytes().max() if cells.dtype == pl.String else cells.count())


def _assembled(
    header: list[str],
    columns: list[pl.Series],
    quoted: list[bool],
    notices: list[Notice],
    where: str = "header",
) -> RawTable:
    """Name the unnamed columns as pandas does, and drop those of them that are empty."""
    kept = {
        position: _name_at(position, name)
        for position, (name, cells) in enumerate(zip(header, columns, strict=True))
        if name.strip() or _has_cells(cells)
    }
    if repeated := [name for name, count in Counter(kept.values()).items() if count > 1]:
        raise InvalidInput(
            f"The {where} has repeated names: {listed(repeated)}. Give each column a name of its "
            "own, in a single header line above the rows."
        )
    for name in kept.values():
        if len(name) > MAX_NAME_LENGTH or "\0" in name:
            raise InvalidInput(
                f"Rename the column {shown(name)}: a name has at most {MAX_NAME_LENGTH:,} "
                "characters, none of them NUL."
            )
    texts = pl.DataFrame([columns[at].alias(str(at)) for at in kept])
    lengths = pl.col(pl.String).str.len_bytes(), selectors.categorical().cat.len_bytes()
    for longest in texts.select(length.max() for length in lengths):
        if (longest[0] or 0) > MAX_CELL_BYTES:
            raise cell_too_long(f"The column {shown(kept[int(longest.name)])}")
    frame = pl.DataFrame([columns[position].alias(name) for position, name in kept.items()])
    return RawTable(frame, frozenset(name for at, name in kept.items() if quoted[at]), notices)
