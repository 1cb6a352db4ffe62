"""CSV and its relatives, read as text with the spaces around each cell removed."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import polars as pl

from core.errors import InvalidInput
from core.evaluate.report import Notice
from service.tables.cells import composed, listed, shown
from service.tables.limits import check_shape

# In order of preference: commas are also common within the cells of the others.
SEPARATORS = ("\t", ";", "|", ",")
_SAMPLE_BYTES = 2**22
_SAMPLE_ROWS = 50

csv.field_size_limit(_SAMPLE_BYTES)


def read_delimited(
    data: bytes, separator: str | None
) -> tuple[list[str], list[pl.Series], list[Notice]]:
    """The header, the columns, and what was doubtful."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if declared := re.match(rb'"?sep=([,;|\t])"?\n', data):
        separator, data = separator or declared[1].decode(), data[declared.end() - 1 :]
    separator = separator or _find_separator(data[:_SAMPLE_BYTES].decode(errors="replace"))
    frame = _read_regular(data, separator)
    if frame is None:
        frame = _parse(_regularised(data, separator), ",")
    frame, skipped = _without_blank_rows(frame)
    if not frame.height:
        raise InvalidInput("The file holds no cells. Send a header line and at least one row.")
    # One at a time, since stripping copies a column's text.
    columns = [frame.drop_in_place(name).str.strip_chars() for name in frame.columns]
    names, columns = [cells[0] or "" for cells in columns], [cells[1:] for cells in columns]
    notices = [*_doubtful_points(names, columns)] if separator == ";" else []
    if skipped:
        notices.append(Notice(code="rows_skipped", detail=f"Blank rows skipped: {skipped:,}."))
    return names, columns, notices


def _doubtful_points(names: list[str], columns: list[pl.Series]) -> Iterator[Notice]:
    """Where semicolons separate cells, 3.750 is often three thousand seven hundred and fifty."""
    for name, cells in zip(names, columns, strict=True):
        pointed = cells.filter(cells.str.contains(".", literal=True))
        if len(pointed) and pointed.str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$").all():
            detail = (
                f"In {shown(name)}, the point in {pointed[0]} is read as a decimal point. "
                "If it separates thousands, remove it."
            )
            yield Notice(code="ambiguous_number", detail=detail, column=composed(name))


def _find_separator(sample: str) -> str:
    """The one that gives the header and most rows the same number of cells."""

    def fit(separator: str) -> tuple[bool, bool, float]:
        rows = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        widths = [len(row) for row in islice(filter(_has_text, rows), _SAMPLE_ROWS)] or [1]
        usual, count = Counter(widths[1:] or widths).most_common(1)[0]
        split = max(usual, widths[0]) > 1
        return widths[0] == usual > 1, usual > 1, split * count / len(widths)

    best = max(SEPARATORS, key=fit)
    return best if any(fit(best)) else ","


def _read_regular(data: bytes, separator: str) -> pl.DataFrame | None:
    """The table, if every line is as wide as the first and its quoting is plain.

    Polars pads short rows without a word, so the separators are counted.
    """
    mark = separator.encode()
    first_line = io.BytesIO(data).readline().decode(errors="replace")
    if first_line.startswith((" ", "\n")) or not data or len(first_line) > _SAMPLE_BYTES:
        return None
    width = len(next(csv.reader([first_line], delimiter=separator)))
    lines, marks = data.count(b"\n") + (not data.endswith(b"\n")), data.count(mark)
    has_quotes = b'"' in data
    if marks < lines * (width - 1) or (
        has_quotes and (mark + b' "' in data or b'  "' in data or b'\n "' in data)
    ):
        return None
    check_shape(lines - 1, width)
    try:
        frame = _parse(data, separator)
    except pl.exceptions.PolarsError:
        return None
    if has_quotes:
        within_cells = pl.all().str.count_matches(separator, literal=True).sum()
        marks -= sum(frame.select(within_cells).row(0))
    return frame if marks == frame.height * (width - 1) else None


def _parse(data: bytes, separator: str) -> pl.DataFrame:
    return pl.read_csv(
        data, separator=separator, has_header=False, infer_schema=False, raise_if_empty=False
    )


def _regularised(data: bytes, separator: str) -> bytes:
    """Rewrite the file with plain quoting and even rows, or name the line that prevents it."""
    data = re.sub(rb'" +(?=[%b\n]|$)' % separator.encode(), b'"', data)
    lines = (_decoded(line, number) for number, line in enumerate(io.BytesIO(data), 1))
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    header: list[str] = []
    last_line = written = 0
    try:
        for row in rows:
            line, last_line = last_line + 1, rows.line_num
            if not _has_text(row) and (len(row) < len(header) or not header):
                continue
            while not header and not row[-1].strip():
                row.pop()
            header = header or row
            if len(row) < len(header) or _has_text(row[len(header) :]):
                raise _uneven(line, row, header, separator)
            writer.writerow(row[: len(header)])
            written += 1
    except csv.Error as error:
        raise InvalidInput(
            f"Line {last_line + 1} cannot be read as CSV: {error}. "
            "Put quotes around a whole cell, and double any quote within it."
        ) from None
    check_shape(written - 1, len(header))
    return output.getvalue().encode()


def _decoded(line: bytes, number: int) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError as error:
        near = line[max(0, error.start - 20) : error.end + 20].decode(errors="replace").strip()
        raise InvalidInput(
            f"Line {number} is not in the UTF-8 encoding, near {near!r}. "
            'Save the file as UTF-8 ("CSV UTF-8" in Excel).'
        ) from None


def _uneven(line: int, row: list[str], header: list[str], separator: str) -> InvalidInput:
    return InvalidInput(
        f"Line {line} has {len(row)} cells ({listed(row, 3)}), but the header has {len(header)} "
        f"({listed(header, 3)}). Remove any title or notes above or below the table, give every "
        f"row one cell per name, and quote cells that hold {separator!r}. "
        "If that is not the separator, set ?separator=."
    )


def _has_text(row: list[str]) -> bool:
    return any(map(str.strip, row))


def _without_blank_rows(frame: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """A quoted empty cell is not blank: that is how a lone missing value is written."""
    blank = pl.repeat(True, frame.height, eager=True)
    for cells in frame.iter_columns():
        blank &= cells.str.contains(r"^\s+$").fill_null(True)
        if not blank.any():
            return frame, 0
    return frame.filter(~blank), int(blank.sum())
