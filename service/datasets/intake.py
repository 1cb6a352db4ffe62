"""From an uploaded file to a stored table and its profile."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import polars as pl
from pydantic import BaseModel

from core.data.spec import MAX_CLASSES
from core.errors import InvalidInput
from core.evaluate.report import Notice
from service.tables.cell_options import CellOptions
from service.tables.cells import is_missing, listed, number_in, shown
from service.tables.columns import cells_by_name
from service.tables.decisions import decisions
from service.tables.notation import Hints
from service.tables.profile import ColumnProfile, profile_column
from service.tables.reading import RawTable
from service.tables.totals import totals_notice

# A profile is read at every submission, so a wide table keeps fewer levels per column.
_PROFILE_LEVELS = 100_000
_THREADS = 2  # each holds a few copies of its column
_ROWS_WORTH_A_THREAD = 20_000  # on shorter columns, threads only queue for the GIL


class Profile(BaseModel):
    columns: list[ColumnProfile]
    warnings: list[Notice]
    hints: Hints


def take_in(table: RawTable, options: CellOptions) -> tuple[list[pl.Series], Profile]:
    """The columns as they are stored. Pass the only reference, so that text is freed early."""
    frame = table.frame
    if not frame.height:
        raise InvalidInput("The table has no rows. Send a header and at least one row.")
    totals = totals_notice(table)
    most_levels = max(20, min(MAX_CLASSES, _PROFILE_LEVELS // frame.width))
    hints = Hints.of(frame, options, table.semicolons)
    waiting = cells_by_name(frame)
    threads = _THREADS if frame.height >= _ROWS_WORTH_A_THREAD else 1
    table = table._replace(frame=(frame := pl.DataFrame()))
    for name, cells in waiting.items():
        if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
            raise InvalidInput(
                f"The column {shown(name)} holds lists, objects or bytes. A cell is a number, "
                "text, true, false or null: flatten the column or leave it out."
            )

    def profiled(name: str) -> tuple[ColumnProfile, pl.Series]:
        column, cells = profile_column(
            name, waiting.pop(name), hints, quoted=name in table.quoted, most_levels=most_levels
        )
        column.markers |= table.markers.get(name, {})
        return column, cells

    with ThreadPoolExecutor(threads) as executor:
        done = [*executor.map(profiled, [*waiting])]
    columns, stored = [column for column, _ in done], [cells for _, cells in done]
    if totals and any(column.kind == "numeric" for column in columns):
        raise InvalidInput(totals.detail)
    warnings = [*table.notices, *_header_notices(columns, table)]
    warnings += [notice for column in columns for notice in decisions(column)]
    return stored, Profile(columns=columns, warnings=warnings, hints=hints)


def _header_notices(columns: list[ColumnProfile], table: RawTable) -> Iterator[Notice]:
    names = [column.name for column in columns]
    if len(names) == 1:
        detail = (
            f"The table has the single column {shown(names[0])}. If it should have more, "
            "separate them by commas, semicolons, tabs or pipes."
        )
        yield Notice(code="single_column", detail=detail)
    like_cells = sum(map(_is_named_like_a_cell, columns))
    if 2 * like_cells <= len(names) or names == [*map(str, range(len(names)))]:
        return
    where = f"Line {table.lines[0]}" if table.lines else "The header"
    detail = (
        f"{where} ({listed(names)}) looks like a row of data. Begin the table with a "
        "header of names."
    )
    if like_cells == len(names) and not all(map(str.isdigit, names)):
        raise InvalidInput(detail)
    yield Notice(code="doubtful_header", detail=detail)


def _is_named_like_a_cell(column: ColumnProfile) -> bool:
    name = column.name
    examples = [cell.value for cell in column.invalid.examples] if column.invalid else []
    return (
        is_missing(name)
        or (column.kind == "numeric" and number_in(name) is not None)
        or (column.kind == "date" and name[0].isdigit())
        or name in [*(column.levels or ()), *examples]
    )
