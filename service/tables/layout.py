"""Where a table lies among the titles and notes of a CSV file or a sheet."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from core.errors import InvalidInput
from core.evaluate.report import Notice
from service.tables.cells import is_missing, listed, shown

# How far from either end of a file the table's edge is looked for.
EDGE_ROWS = 100

_VALUE = re.compile(r"[-+\u2212($€£]{0,2} ?[.,]?[0-9][-+0-9.,:/' \xa0eETZ]*[%)€]?")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%$€£°]|°[CF]|[kcmµn]?[gmsl][23²³]?(/\w{1,3})?|m?L|h|min|ft|in|lbs?|USD|EUR|GBP"
    r"|(year|month|day|hour|minute|second|gram|unit)s?"
)
_RULE = re.compile(r":?[-=]{3,}:?")
_NOTE = re.compile(
    r"(?i)[#*©†] ?[^\W\d]+ |# |```|\(?\d+ (rows?|records?)\b|(sources?|notes?|quelle) ?:"
    r"|(generated|exported|created|printed|downloaded) (on|by|at|from)\b|end of (report|file|data)"
)


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped, and not all empty

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def extent(self) -> int:
        return max((at for at, cell in enumerate(self.cells, 1) if cell), default=0)


class Head(NamedTuple):
    line: int
    names: list[str]
    body: list[Row]
    notices: list[Notice]


def usual_length(lengths: Sequence[int]) -> int:
    """The commonest number of cells among the lines that have several."""
    counts = Counter(length for length in lengths if length > 1)
    return max(counts, key=lambda length: (counts[length], length), default=1)


def find_head(
    rows: list[Row], header_line: int | None, has_row_names: Callable[[list[Row]], bool]
) -> Head:
    """`rows` are the first of the file. A given `header_line` turns all guessing off."""
    if header_line is None:
        at = _header_position(rows, has_row_names)
    elif (at := next((i for i, row in enumerate(rows) if row.line == header_line), -1)) < 0:
        raise InvalidInput(
            f"Line {header_line} is blank, or not among the first {EDGE_ROWS} rows. "
            "Give the line that holds the names, counted from 1.",
            "/header_line",
        )
    header, body = rows[at], rows[at + 1 :]
    names = header.cells[: header.extent]
    notices = skipped("title_skipped", f"above the header in line {header.line}", rows[:at])
    if _is_one_name_short(header, body) and has_row_names(body):
        names = ["", *names]
        detail = f"Line {header.line} is one name short, so the first column holds row names."
        notices.append(Notice(code="row_names", detail=detail))
    if header_line is None and len(names) == 1 and _is_sentence(names[0]):
        raise InvalidInput(
            f"The file is not a table: line {header.line} reads like prose ({shown(names[0])}). "
            f"If it names a single column, add ?header_line={header.line}."
        )
    if header_line is None and body and all(map(_RULE.fullmatch, body[0].filled)):
        notices += skipped("rule_skipped", "as a line under the header", [body.pop(0)])
    if header_line is None and body and _is_units_row(header, body[0], body[1:]):
        notices += skipped("units_skipped", "as a row of units", [body.pop(0)])
    return Head(header.line, names, body, notices)


def notes_below(rows: list[Row], width: int) -> list[Row]:
    """Those of the last rows of a table that are notes on it."""
    start = len(rows)
    while start > 1 and width > 1 and _is_sparse(rows[start - 1], width):
        start -= 1
    for at in range(start, len(rows)):
        first, is_short = rows[at].filled[0], len(rows[at].cells) < width
        is_apart = rows[at].line - rows[at - 1].line > 1 and not _is_double_spaced(rows[:at])
        is_wordy = len(first.split()) > 3
        if _NOTE.match(first) or is_short + is_apart + is_wordy > 1:
            return rows[at:] if _is_plain_text(first) else []
    return []


def is_comment(row: Row) -> bool:
    return row.cells[0].startswith(("# ", "##"))


def skipped(code: str, why: str, rows: list[Row]) -> list[Notice]:
    if not rows:
        return []
    lines = [f"line {row.line} ({listed(row.filled, 3)})" for row in rows[:10]]
    more = f", and {len(rows) - 10:,} more" if len(rows) > 10 else ""
    return [Notice(code=code, detail=f"Skipped {why}: {', '.join(lines)}{more}.")]


def _header_position(rows: list[Row], has_row_names: Callable[[list[Row]], bool]) -> int:
    """The first row that spans the table, unless it is data or a better header follows."""
    length = usual_length([len(row.cells) for row in rows if not is_comment(row)])
    even = [row for row in rows if len(row.cells) == length]
    if length == 1 and len(rows) > 2 and _outranks(rows[1], rows[0], rows[2:]):
        return 1
    if length == 1 or (len(even) == 1 and even[0] is not rows[0] and len(rows[0].cells) == 1):
        return next((at for at, row in enumerate(rows[:-1]) if not is_comment(row)), 0)
    used = sum(map(any, zip(*(row.cells for row in even), strict=True)))
    for at, row in enumerate(rows[:-1]):
        following, below = rows[at + 1], rows[at + 2 :]
        spans = 2 * len(row.filled) > used or (len(row.filled) == used - 1 and not row.cells[0])
        if spans and not is_comment(row) and len(row.filled) >= used:
            if len(following.filled) >= used and _outranks(following, row, below):
                continue
            return at
        if _is_data(following, below) and not is_comment(following):
            is_title = len(row.filled) == 1 and not all(map(_VALUE.fullmatch, following.filled))
            return at + (is_title and not spans and _are_years(following))
        if spans and not is_comment(row):
            is_short = len(row.cells) < following.extent
            if is_short and _is_one_name_short(row, rows[at + 1 :]):
                is_short = not has_row_names(rows[at + 1 :])
            outdone = len(following.filled) >= used and _heads_values(following, below)
            if not (is_short or outdone):
                return at
    return 0


def _outranks(row: Row, above: Row, below: list[Row]) -> bool:
    """Only a gap or its wording tells a note as wide as the table from a first header row."""
    is_apart = row.line > above.line + 1 and not _is_double_spaced([row, *below])
    is_note = _NOTE.match(above.filled[0]) or ":" in above.filled[0]
    return bool(is_apart or is_note) and _heads_values(row, below)


def _value_columns(rows: list[Row]) -> list[int]:
    """The columns that hold numbers or dates, and hardly anything else."""
    rows = rows[:20]
    length = usual_length([len(row.cells) for row in rows])
    columns = zip(*(row.cells for row in rows if len(row.cells) == length), strict=True)
    present = ([cell for cell in cells if not is_missing(cell)] for cells in columns)
    return [
        at
        for at, cells in enumerate(present)
        if sum(bool(_VALUE.fullmatch(cell)) for cell in cells) > 0.7 * len(cells)
    ]


def _above_values(row: Row, below: list[Row]) -> list[str]:
    cells = [row.cells[at] for at in _value_columns(below) if at < len(row.cells)]
    return [cell for cell in cells if not is_missing(cell)]


def _heads_values(row: Row, below: list[Row]) -> bool:
    cells = _above_values(row, below)
    return bool(cells) and all(map(_is_plain_text, cells)) and not all(map(_UNIT.fullmatch, cells))


def _is_data(row: Row, below: list[Row]) -> bool:
    if 2 * len(row.filled) <= usual_length([len(each.filled) for each in below]):
        return False
    if not below:
        return any(map(_VALUE.fullmatch, row.filled))
    if _heads_values(below[0], below[1:]):
        return False
    cells = _above_values(row, below)
    return bool(cells) and not any(map(_is_plain_text, cells))


def _are_years(row: Row) -> bool:
    numbers = [cell for cell in row.filled if _VALUE.fullmatch(cell)]
    return len(numbers) > 1 and all(re.match(r"(19|20)\d\d(?![\d.,])", cell) for cell in numbers)


def _is_units_row(header: Row, row: Row, below: list[Row]) -> bool:
    """Words above columns of numbers are units, or else a second header, which is refused."""
    cells = _above_values(row, below)
    if not cells or row.cells == header.cells or not all(map(_is_plain_text, cells)):
        return False
    if {*cells} & {cell for each in below for cell in each.cells}:
        return False  # such as "unknown"
    if all(map(_UNIT.fullmatch, row.filled)) and {*cells} != {"-"}:
        return True
    if len({*cells}) > 1 and len(below) > 1 and not any(map(_VALUE.fullmatch, row.filled)):
        raise InvalidInput(
            f"Line {row.line} has words ({listed(cells)}) above columns of numbers, so it looks "
            f"like units or a second header row. Keep one line of names; or add ?header_line="
            f"{row.line} to use this one, or ?header_line={header.line} if this one is data."
        )
    return False


def _is_one_name_short(header: Row, body: list[Row]) -> bool:
    return (
        all(header.cells)
        and {len(row.cells) for row in body} == {len(header.cells) + 1}
        and any(row.cells[-1] for row in body)
        and len({row.cells[0] for row in body}) == len(body)
    )


def _is_sparse(row: Row, width: int) -> bool:
    return len(row.filled) == 1 or (len(row.cells) < width and len(row.filled) <= 3)


def _is_double_spaced(rows: list[Row]) -> bool:
    return len(rows) > 1 and rows[-1].line - rows[0].line >= 2 * (len(rows) - 1)


def _is_plain_text(cell: str) -> bool:
    return not _VALUE.fullmatch(cell)


def _is_sentence(text: str) -> bool:
    return len(text.split()) >= (5 if text.endswith((".", "!")) else 12)
