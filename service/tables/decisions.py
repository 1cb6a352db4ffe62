"""What was decided about a column, in words."""

from collections import defaultdict
from collections.abc import Iterator

from core.data.spec import Notation
from core.evaluate.report import Notice
from service.tables.cells import folded, listed, shown
from service.tables.dates import FIRST_SHORT_YEAR
from service.tables.levels import merged_notice
from service.tables.numbers import CLOCK_UNIT
from service.tables.profile import ColumnProfile, flag_reason


def decisions(column: ColumnProfile) -> Iterator[Notice]:
    def notice(code: str, detail: str) -> Notice:
        return Notice(code=code, detail=f"{shown(column.name)} {detail}.", column=column.name)

    if column.flag:
        yield notice(column.flag, f"{flag_reason(column.flag)}, so it is no feature by default")
    if column.invalid:
        yield notice("invalid_cells", f"cannot be used as it is: {column.invalid}")
    if column.swappable:
        yield notice(
            "ambiguous_date",
            f"has dates such as {shown(column.swappable.value)}, whose day and month could be "
            'swapped. A job that uses it needs a "date_order", or upload it with ?date_order=',
        )
    if written := _how_written(column.notation):
        yield notice("notation", f"is read as {written}")
    if column.short_years:
        last = FIRST_SHORT_YEAR + 99
        yield notice(
            "short_years", f"has years of two digits, read as {FIRST_SHORT_YEAR} to {last}"
        )
    if column.merged:
        yield merged_notice(column.name, column.merged)
    if column.codes:
        yield notice("codes", "has leading zeros, so it is read as categories, not as numbers")
    if column.kind == "categorical":
        by_case = defaultdict(list)
        for level in column.levels or ():
            by_case[folded(str(level))].append(level)
        if apart := next((levels for levels in by_case.values() if len(levels) > 1), None):
            yield notice("spellings_kept", f"has short codes that stay apart: {listed(apart)}")


def _how_written(notation: Notation) -> str:
    if notation.unit == CLOCK_UNIT:
        return "hours since midnight, so that 13:45 is 13.75"
    if notation.unit:
        return f"numbers with the unit {shown(notation.unit)}, so that 12 of it is 12"
    return ""
