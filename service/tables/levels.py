"""The levels that a column holds: its distinct cells, with variant spellings merged."""

from collections import Counter, defaultdict
from typing import NamedTuple

import polars as pl

from core.data.spec import Label, label_text
from core.evaluate.report import Notice
from service.tables.cells import (
    BOOLEANS,
    Markers,
    composed,
    folded,
    label_of,
    listed,
    number_in,
    shown,
)
from service.tables.dates import is_date


class Levels(NamedTuple):
    counts: dict[Label, int]  # in the order of the levels
    merged: list[list[str]]  # the spellings of one level, commonest first
    markers: dict[str, int]  # how often each cell that means missing occurs


def levels_of(cells: pl.Series, markers: Markers, *, quoted: bool) -> Levels:
    """`quoted` text stays text. Other text gives numbers, or booleans, if all of it can."""
    return levels_among(cells.value_counts(), markers, quoted=quoted)


def levels_among(value_counts: pl.DataFrame, markers: Markers, *, quoted: bool) -> Levels:
    cells, numbers = value_counts.get_columns()
    if is_date(cells) or cells.dtype.base_type() == pl.Categorical:
        cells = cells.cast(pl.String)
    counts: Counter[Label] = Counter()
    marked: Counter[str] = Counter()
    for cell, count in zip(cells.to_list(), numbers.to_list(), strict=True):
        if cell not in markers:
            counts[label_of(cell)] += count
        elif cell is not None:
            marked[label_text(cell).strip()] += count
    found = {marker: marked[marker] for marker in sorted(marked) if marker}
    if isinstance(cells.dtype, pl.Enum):
        order = map(label_of, cells.dtype.categories)
        return Levels({level: counts[level] for level in order if level in counts}, [], found)
    typed = counts if cells.dtype != pl.String else None if quoted else _typed(counts)
    if typed is None:
        return Levels(*_merged(counts), found)
    return Levels(dict(sorted(typed.items())), [], found)


def level_key(text: str) -> str:
    """Equal for spellings of one level. Case matters in short codes such as AA, Aa and aa."""
    key = folded(text)
    return composed(text) if len(key) <= 2 and key != "no" else key


def _typed(counts: Counter[Label]) -> Counter[Label] | None:
    for parse in (number_in, lambda text: BOOLEANS.get(text.lower())):
        typed: Counter[Label] = Counter()
        for text, count in counts.items():
            if (value := parse(label_text(text))) is None:
                break
            typed[label_of(value)] += count
        else:
            return typed
    return None


def _merged(counts: Counter[Label]) -> tuple[dict[Label, int], list[list[str]]]:
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for text in sorted(map(label_text, counts), key=lambda text: (-counts[text], text)):
        groups[level_key(text)].append(text)
    ordered = sorted(groups.values(), key=lambda spellings: _sort_key(spellings[0]))
    return (
        {spellings[0]: sum(counts[text] for text in spellings) for spellings in ordered},
        [spellings for spellings in ordered if len(spellings) > 1],
    )


def _sort_key(text: str) -> tuple[bool, float, str]:
    number = number_in(text.lstrip("0") or "0") if text.isdigit() else number_in(text)
    return number is None, number or 0, text


def merged_notice(name: str, merged: list[list[str]]) -> Notice:
    spellings = "; ".join(map(listed, merged[:5]))
    detail = f"{shown(name)} has spellings that are read as one level, the first: {spellings}."
    return Notice(code="spellings_merged", detail=detail, column=name)
