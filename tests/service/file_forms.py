"""A table in each form of file that is read."""

import io
import zipfile

import xlsxwriter

from tests.service.model_calls import parquet


def workbook(**sheets):
    """Each sheet is a list of rows. Text that begins with # is an error cell."""
    options = {"in_memory": True, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(file := io.BytesIO(), options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in rows.items() if isinstance(rows, dict) else enumerate(rows):
                for column, cell in enumerate(cells):
                    if str(cell).startswith("#"):
                        sheet.write_formula(row, column, "=1/0", None, cell)
                    else:
                        sheet.write(row, column, cell)
    return file.getvalue()


def zipped(*contents):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for at, content in enumerate(contents):
            archive.writestr(zipfile.ZipInfo(f"table{at}"), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def _delimited(separator, line_end, encoding):
    return lambda frame: frame.write_csv(separator=separator, line_terminator=line_end).encode(
        encoding
    )


WRITERS = {
    "csv": _delimited(",", "\n", "utf-8"),
    "utf-8 with a mark": _delimited("|", "\r", "utf-8-sig"),
    "windows-1252": _delimited(";", "\r\n", "cp1252"),
    "utf-16": _delimited("\t", "\r\n", "utf-16"),
    "json": lambda frame: frame.write_json().encode(),
    "json in utf-16": lambda frame: frame.write_json().encode("utf-16"),
    "json lines": lambda frame: frame.write_ndjson().encode(),
    "fenced json": lambda frame: f"```json\n{frame.write_json()}\n```\n".encode(),
    "parquet": parquet,
    "xlsx": lambda frame: workbook(table=[frame.columns, *frame.rows()]),
}
