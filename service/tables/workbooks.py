"""A sheet of an xlsx workbook, written out as the CSV that it would be saved as."""

import re
import string
import zipfile
from concurrent.futures import ThreadPoolExecutor
from typing import IO

import fastexcel
import polars as pl

from core.errors import InvalidInput
from core.evaluate.report import Notice
from service.errors import TooLarge
from service.tables.cells import listed, shown
from service.tables.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from service.tables.packing import check_unpacked_size, first_bytes, pieces, refusing_damage

_FILLED_CELL = r"""r=["'][A-Za-z]{1,9}[0-9]{1,12}["'](?:[^<>]*[^<>/])?>"""
_STRING_COUNT = re.compile(rb"""uniqueCount=["']([0-9]{1,30})""")
_SPARSE_CELLS = 5_000_000
_CLOCK = r"^\d{4}-\d\d-\d\d \d\d:"


def write_sheet(file: IO[bytes], name: str | None, limit: int, out: IO[bytes]) -> list[Notice]:
    """Without a name, the first visible sheet that holds something."""
    with (
        refusing_damage("an xlsx workbook", fastexcel.FastExcelError),
        ThreadPoolExecutor(1) as thread,
    ):
        _check_size(zipfile.ZipFile(file), min(limit, MAX_WORKBOOK_BYTES))
        data = first_bytes(file, -1)
        book = fastexcel.read_excel(data)
        if name is not None and name not in book.sheet_names:
            detail = f"No sheet is called {shown(name)}; there are {listed(book.sheet_names, 20)}."
            raise InvalidInput(detail, "/sheet")
        names, chosen, filled = book.sheet_names if name is None else [name], None, []
        # As text, a number is rounded to nine decimals; as a number, the text 007 is 7.
        ahead = {first: thread.submit(_numbers, data, first) for first in names[:1]}
        for each in names:
            sheet = book.load_sheet(each, header_row=None, skip_rows=0, dtypes="string")
            if sheet.width:
                filled.append(each)
                if chosen is None or (chosen.visible != "visible" and sheet.visible == "visible"):
                    chosen = sheet
        if chosen is None:
            raise InvalidInput("The sheet is empty. Send a header row and at least one more.")
        numbers = ahead.get(chosen.name) or thread.submit(_numbers, data, chosen.name)
        frame = _as_saved(pl.DataFrame(chosen), numbers.result())
    frame.write_csv(out, include_header=False)
    if len(filled) == 1:
        return []
    detail = f"The sheet {shown(chosen.name)} was read; ?sheet= chooses from {listed(filled, 20)}."
    return [Notice(code="sheet_chosen", detail=detail)]


def _numbers(workbook: bytes, sheet: str) -> pl.DataFrame:
    book = fastexcel.read_excel(workbook)
    return pl.DataFrame(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float"))


def _as_saved(texts: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    def saved(name: str) -> pl.Expr:
        text, number = pl.col(name), pl.lit(numbers[name])
        is_day = text.str.ends_with(" 00:00:00")
        return (
            pl.when(text.cast(pl.Float64, strict=False) != number)
            .then(number.cast(pl.String))
            .when(text.str.contains(r"^1899-12-31 \d\d:"))
            .then(text.str.strip_prefix("1899-12-31 "))
            .when(is_day & (is_day | ~text.str.contains(_CLOCK)).all())
            .then(text.str.strip_suffix(" 00:00:00"))
            .when(text != "")
            .then(text)
            .alias(name)
        )

    return texts.select(map(saved, texts.columns))


def _check_size(archive: zipfile.ZipFile, limit: int) -> None:
    """The reader allocates the rectangle around a sheet's cells, however few they are."""
    check_unpacked_size(sum(member.file_size for member in archive.infolist()), limit)
    for member in archive.infolist():
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("it is not packed with Deflate")
        rows = columns = cells = 0
        with archive.open(member) as content:
            rest = b""
            for piece in pieces(content):
                piece, rest = rest + piece, piece[-256:]
                if any(int(count) > member.file_size for count in _STRING_COUNT.findall(piece)):
                    raise zipfile.BadZipFile("it counts more strings than it holds")
                text = pl.Series([piece.decode("latin-1")])
                if len(found := text.str.extract_all(_FILLED_CELL).item()):
                    lowest, rightmost = _extent(found)
                    rows, columns = max(rows, lowest), max(columns, rightmost)
                    cells += len(found)
        if rows * columns > min(MAX_SHEET_CELLS, max(_SPARSE_CELLS, 100 * cells)):
            raise TooLarge(
                f"A sheet spans {rows:,} rows and {columns:,} columns, which is too large or too "
                "empty. Delete any stray cells far from the table, or save it as CSV."
            )


def _extent(tags: pl.Series) -> tuple[int, int]:
    """The last row and column among tags that begin as r="B7" does."""
    starts = tags.str.slice(len('r="'))
    places = starts.str.head(starts.str.find("[\"']"))
    rows = places.str.strip_chars_start(string.ascii_letters).cast(pl.Int64).to_numpy()
    columns = places.str.strip_chars_end(string.digits).unique()
    return int(rows.max()), max(map(_column_number, columns))


def _column_number(letters: str) -> int:
    return sum(
        (letter - 64) * 26**place for place, letter in enumerate(letters.upper().encode()[::-1])
    )
