"""What kind a column of text is, judged by the share of its cells that have each form.

Numbers and dates that the readers refuse are still recognised here, so that such a column is
refused by its cause and never trained on as categories.
"""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from core.arrays import Floats
from core.data.spec import Kind
from service.tables.cells import CODE, Markers
from service.tables.columns import sample_of
from service.tables.dates import day_and_clock, days_in
from service.tables.numbers import CLOCK_UNIT, CURRENCY, Amount, amount_in, singular

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_LIKE_A_DATE = re.compile(
    r"[0-9]{1,2}[./-][0-9]{1,2}[./-][0-9]{4}|[0-9]{4}[./-][0-9]{1,2}[./-][0-9]{1,2}"
    rf"|[0-9]{{1,2}}[ -]{_MONTH}|(?:[a-z]{{3}} )?{_MONTH} +[0-9]{{1,2}}"
    rf"|[0-9]{{1,2}}[ -]?{_MONTH}[ -]?[0-9]{{2}}.*"
    r"|[0-9]{1,2}\.? (?:de )?[^\W\d]{3,10}\.? (?:de )?(?:19|20)[0-9]{2}",
    re.IGNORECASE,
)
_LIKE_A_NUMBER = re.compile(r"[<>≤≥~]=? ?[0-9.,]+|[0-9]+:[0-9]{2}(?:[:.][0-9]+)*")
_FEW_VALUES = 10
_STRAY_CODES = 0.02  # up to this share, 05 among numbers is a slip for 5
_USUAL_UNIT = re.compile(r"[kcm]?[gml]|m?s|h|min|lbs?|ft|in|°[CF]?")
_SAMPLE_ROWS = 50_000  # enough to show that a column is not one of numbers


class Verdict(NamedTuple):
    kind: Kind
    codes: bool = False  # digits with leading zeros
    plain: Floats | None = None  # the values, if every cell is a plain number or a marker


def judge(cells: pl.Series, markers: Markers) -> Verdict:
    if len(cells) > 2 * _SAMPLE_ROWS:
        sample = cells.gather(np.sort(np.random.default_rng(0).choice(len(cells), _SAMPLE_ROWS)))
        if (verdict := judge(sample, markers)).kind != "numeric":
            return verdict
    cells = cells.cast(pl.String)
    values = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    is_number = np.isfinite(values)
    count = int(np.count_nonzero(is_number))
    numbers = values if count == len(values) else values[is_number]
    if count and _has_codes(cells, numbers):
        return Verdict("categorical", codes=True)
    if count + cells.null_count() == len(cells):
        return Verdict("numeric", plain=values)
    others = (cells.filter(~is_number) if count else cells).drop_nulls()
    others = others.filter(~others.str.strip_chars().is_in(markers.texts))
    if not len(others):
        return Verdict("numeric", plain=values)
    return Verdict(_kind_beside(numbers, others))


def _has_codes(cells: pl.Series, numbers: Floats) -> bool:
    if not all((part == np.trunc(part)).all() for part in (numbers[:100], numbers)):
        return False
    suspects = cells.filter(cells.str.starts_with("0"))
    count = suspects.str.contains(f"^{CODE}$").sum() if (suspects != "0").any() else 0
    if not count or count > _STRAY_CODES * len(numbers):
        return bool(count)
    # Few postcodes may begin with a zero, but all are as long as those that do.
    return cells.filter(cells.str.contains("^[0-9]+$")).str.len_bytes().n_unique() == 1


def _kind_beside(numbers: Floats, others: pl.Series) -> Kind:
    """`others` are the cells that are neither plain numbers nor missing."""
    total = len(numbers) + len(others)
    sample = sample_of(others.filter(others.str.contains(r"\d")))
    amounts = {text: amount for text in sample if (amount := amount_in(text))}
    dates = [text for text in sample if _is_date(text, amounts.get(text))]
    if 2 * sum(map(sample.__getitem__, dates)) > total:
        return "date"
    if not _are_units({text: amount.unit for text, amount in amounts.items() if _has_word(amount)}):
        amounts = {text: amount for text, amount in amounts.items() if not _has_word(amount)}
    unread = [text for text in sample if text not in amounts and _LIKE_A_NUMBER.fullmatch(text)]
    spelt = [*amounts, *(unread if len(unread) > _FEW_VALUES else ())]
    strays = len(others) - round(sum(map(sample.__getitem__, spelt)))
    if not strays:
        return "numeric"
    values = len(np.unique(numbers)) + len(spelt)
    # Such as 2, 3, 4 and "5 or more": a few values, of which the text is a common one.
    is_scale = values <= _FEW_VALUES and strays > max(5, total / 10)
    if 2 * strays <= total and not is_scale:
        return "numeric"
    has_many_values = values > _FEW_VALUES and values > others.n_unique() - len(spelt)
    return "numeric" if has_many_values else "categorical"


def _is_date(text: str, amount: Amount | None) -> bool:
    """1 234 and 12,2024 are numbers, and 5 May is no amount of May."""
    day, _ = day_and_clock(text)
    if amount and not amount.unit:
        return False
    return bool(days_in(day[:100]) or _LIKE_A_DATE.fullmatch(day))


def _has_word(amount: Amount) -> bool:
    return amount.unit not in ("", "%", CLOCK_UNIT) and not CURRENCY.match(amount.unit)


def _are_units(words: dict[str, str]) -> bool:
    """39 mm and 41 mm are amounts; 1st and 2nd, 4wd and 2wd, or 12A to 30F are levels."""
    kinds = set(map(singular, words.values()))
    if len(kinds) == 1 and all(" " in t or _USUAL_UNIT.fullmatch(w) for t, w in words.items()):
        return True
    are_letters = len(kinds) > 3 and all(len(word) == 1 for word in kinds)
    return len(words) >= 5 * len(kinds) and not are_letters and kinds.isdisjoint(("th", "nd"))
