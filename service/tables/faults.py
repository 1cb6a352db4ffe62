"""What is said about cells that cannot be read. Rows count from 0."""

import polars as pl

from core.data.spec import Feature
from core.errors import InvalidInput, pointer_to
from core.evaluate.report import Notice
from service.tables.cells import BadCell, DoubtfulCell, UnknownLevel, listed, shown
from service.tables.readers import Reader


def fault_at(cells: pl.Series, row: int, reader: Reader) -> BadCell:
    """Why `read_column` did not read this row."""
    try:
        reader.read(cells.slice(row, 1).to_list()[0])
    except BadCell as error:
        return error
    return BadCell("not a value of this column")


def refusal_at(feature: Feature, cells: pl.Series, row: int, reader: Reader) -> InvalidInput:
    return refusal(feature, row, cells.slice(row, 1).to_list()[0], fault_at(cells, row, reader))


def refusal(feature: Feature, row: int, cell: object, error: BadCell) -> InvalidInput:
    levels = f" ({listed(feature.levels, 10)})" if isinstance(error, UnknownLevel) else ""
    remedy = "Correct it, or leave it null if it is missing."
    if isinstance(error, DoubtfulCell):
        remedy = f"Send the table with ?{error.option}= set to {error.values}."
    return InvalidInput(
        f"In row {row}, {shown(feature.name)} is {shown(cell)}, which is {error}{levels}. {remedy}",
        pointer_to("rows", row, feature.name),
    )


def is_tolerated(feature: Feature, error: type[BadCell], strict: bool) -> bool:
    """Whether such a cell is read as missing, with a warning."""
    if strict or error is DoubtfulCell:
        return False
    return error is UnknownLevel or feature.notation.invalid == "missing"


def unread_notice(feature: Feature, row: int, count: int, cells: list[object]) -> Notice:
    examples = listed([*{shown(cell): cell for cell in cells[:1000]}.values()])
    fault = (
        f"has no level {examples}, so it is" if feature.levels else f"holds {examples}, which is"
    )
    return Notice(
        code="unknown_category" if feature.levels else "invalid_cells",
        detail=f"{shown(feature.name)} {fault} treated as missing in {count:,} of the rows, "
        f"first in row {row}.",
        column=feature.name,
        row=row,
    )
