"""A file's bytes as a table with sound names, before any column's kind is decided."""

import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal, NamedTuple

import polars as pl
from fastapi import Query

from core.errors import InvalidInput
from core.evaluate.report import Notice
from service.tables.cell_options import CellOptions
from service.tables.cells import composed, listed, shown
from service.tables.columns import is_date
from service.tables.delimited import read_delimited
from service.tables.json_rows import count_fields, parse_rows, to_series
from service.tables.limits import MAX_NAME_LENGTH, check_shape

Format = Literal["csv", "json", "parquet"]

# A CSV header may begin with a name in brackets.
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*(?:[\[\]{"0-9-]|null|$))')
_UNREAD_FILES = {
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"PK\x03\x04": "an Excel workbook or a zip archive. Save or unpack the table as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\xff\xfe": "in the UTF-16 encoding. Save it as UTF-8",
    b"\xfe\xff": "in the UTF-16 encoding. Save it as UTF-8",
}


@dataclass
class ReadOptions(CellOptions):
    format: Annotated[Format | None, Query(description="By default the content decides.")] = None
    separator: Annotated[
        Literal[",", ";", "|", "tab"] | None,
        Query(description="Of a CSV file. By default the content decides."),
    ] = None


class RawTable(NamedTuple):
    frame: pl.DataFrame
    quoted: frozenset[str]  # columns that the format itself calls text, so that "1" is not 1
    notices: list[Notice]
    semicolons: bool = False  # they separate cells where the comma is the decimal mark


def format_of(data: bytes, options: ReadOptions) -> Format:
    if options.format:
        return options.format
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:1024]):
        return "parquet"
    return "json" if _JSON_START.match(data) else "csv"


def read_table(data: bytes, options: ReadOptions) -> RawTable:
    """A field that some JSON records lack is null there; predictions use `parse_rows` instead."""
    if not data or data.isspace():
        raise InvalidInput("The body is empty. Send a table, as in: curl --data-binary @table.csv")
    match format_of(data, options):
        case "parquet":
            return _read_parquet(data)
        case "json":
            return _read_json(data)
        case "csv":
            return _read_csv(data, "\t" if options.separator == "tab" else options.separator)


def as_written(
    data: bytes, options: ReadOptions, table: RawTable, names: list[str]
) -> pl.DataFrame:
    """Some columns of `table` in the file's own types, which reading Parquet makes plainer."""
    if format_of(data, options) != "parquet":
        return table.frame
    header = [*pl.read_parquet_schema(io.BytesIO(data))]
    positions = {_name_at(position, name): position for position, name in enumerate(header)}
    frame = pl.read_parquet(io.BytesIO(data), columns=[positions[name] for name in names])
    frame.columns = names
    return frame


def _name_at(position: int, name: str) -> str:
    return composed(name) or f"Unnamed: {position}"


def _read_csv(data: bytes, separator: str | None) -> RawTable:
    for start, cause in _UNREAD_FILES.items():
        if data.startswith(start):
            raise InvalidInput(f"The file is {cause}.")
    if b"\0" in data:
        raise InvalidInput(
            "The file holds NUL bytes, so it is binary or in an encoding such as UTF-16. "
            "Send CSV in UTF-8, JSON records or Parquet."
        )
    if b"\n" not in data and b"\r" not in data:
        raise InvalidInput(
            "The body is one line, so it has no rows. Send a header line and rows, or JSON "
            "records. With curl, use --data-binary @FILE: -d drops a file's line ends."
        )
    names, columns, notices = read_delimited(data, separator)
    for position in range(1, len(names)):
        if names[position - 1] and not names[position] and _has_cells(columns[position]):
            raise InvalidInput(
                f"Column {position + 1} has no name in the first line ({listed(names)}). Remove "
                "any title or notes above the header, and name every column in that one line."
            )
    return _assembled(names, columns, [False] * len(names), notices)


def _read_json(data: bytes) -> RawTable:
    rows = parse_rows(data)
    fields = count_fields(rows)
    columns = [to_series([record.get(field) for record in rows]) for field in fields]
    notices = [
        Notice(
            code="absent_field",
            detail=f"{len(rows) - count:,} records lack {shown(field)}; it is missing there.",
            column=field,
        )
        for field, count in fields.items()
        if count < len(rows)
    ]
    return _assembled([*fields], [c for c, _ in columns], [q for _, q in columns], notices)


def _read_parquet(data: bytes) -> RawTable:
    try:
        rows = pl.scan_parquet(io.BytesIO(data)).select(pl.len()).collect().item()
        check_shape(rows, len(pl.read_parquet_schema(io.BytesIO(data))))
        frame = pl.read_parquet(io.BytesIO(data))
        columns = [_plain(cells.alias("cell")) for cells in frame.iter_columns()]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InvalidInput(
            f"The file cannot be read as Parquet: {shown(str(error))}. Check that it is whole, "
            "and send it with curl's --data-binary, not -d."
        ) from None
    for name, cells in zip(frame.columns, columns, strict=True):
        if is_date(cells) and not cells.cast(pl.Date).is_between(date.min, date.max).all():
            raise InvalidInput(f"{shown(name)} has dates outside the years 1 to 9999; remove them.")
    quoted = [dtype in (pl.String, pl.Categorical, pl.Enum, pl.Binary) for dtype in frame.dtypes]
    return _assembled(frame.columns, columns, quoted, [])


def _plain(cells: pl.Series) -> pl.Series:
    """One of the few types that the readers know."""
    match cells.dtype:
        case pl.Float16() | pl.Float32() | pl.Float64():
            return cells.cast(pl.Float64).fill_nan(None)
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
    return cells.dtype != pl.String or bool(cells.str.len_bytes().max())


def _assembled(
    header: list[str], columns: list[pl.Series], quoted: list[bool], notices: list[Notice]
) -> RawTable:
    """Name the unnamed columns as pandas does, and drop those of them that are empty."""
    kept = {
        position: _name_at(position, name)
        for position, (name, cells) in enumerate(zip(header, columns, strict=True))
        if name.strip() or _has_cells(cells)
    }
    if repeated := [name for name, count in Counter(kept.values()).items() if count > 1]:
        raise InvalidInput(
            f"The header has repeated names: {listed(repeated)}. Give each column a name of its "
            "own, in a single header line at the top."
        )
    for name in kept.values():
        if len(name) > MAX_NAME_LENGTH or "\0" in name:
            raise InvalidInput(
                f"Rename the column {shown(name)}: a name has at most {MAX_NAME_LENGTH:,} "
                "characters, none of them NUL."
            )
    frame = pl.DataFrame([columns[position].alias(name) for position, name in kept.items()])
    return RawTable(frame, frozenset(name for at, name in kept.items() if quoted[at]), notices)
