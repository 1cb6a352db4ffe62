"""What a sender may say about how its cells are written."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query

from core.data.spec import MAX_MARKERS, DateOrder, DecimalMark


@dataclass
class CellOptions:
    decimal: Annotated[
        DecimalMark | None,
        Query(description="The decimal mark, for columns in which 1,234 or 1.234 could be either."),
    ] = None
    date_order: Annotated[
        DateOrder | None, Query(description="The order of day, month and year in 01/02/03.")
    ] = None
    missing: Annotated[
        list[str] | None,
        Query(
            max_length=MAX_MARKERS,
            description="The cells that mean missing, separated by commas, in place of the usual "
            "ones such as NA. An empty cell is always missing.",
        ),
    ] = None
