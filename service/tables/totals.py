"""The row of totals that spreadsheets leave under a table."""

import re

import polars as pl

from core.evaluate.report import Notice
from service.tables.cells import shown
from service.tables.columns import column_of
from service.tables.reading import RawTable

_TOTALS = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|gesamt|average|mean)\W*")


def totals_notice(table: RawTable) -> Notice | None:
    """If the last row begins with a word for totals that no other row has in that column."""
    frame = table.frame
    if frame.height < 3:
        return None
    last_row = zip(frame.columns, frame.row(-1), strict=True)
    name, first = next(((name, cell) for name, cell in last_row if cell), ("", None))
    if not (isinstance(first, str) and _TOTALS.fullmatch(first)):
        return None
    cells, row = column_of(frame, name), frame.height - 1
    if cells.dtype == pl.Object or cells.eq(first).sum() > 1:
        return None
    where = f"line {table.lines[1]}" if table.lines else f"row {row}"
    detail = (
        f"The last row, {where}, begins with {shown(first)}, so it looks like a totals row. "
        "Remove it, or move it up if it is data."
    )
    return Notice(code="totals_row", detail=detail, column=name, row=row)
