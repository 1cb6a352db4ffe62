"""What kind a column of text is, judged by the share of its cells that have each form.

Numbers and dates in a spelling that the readers refuse are still recognised here, so that such a
column is refused by its cause and never trained on as categories.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from core.arrays import Floats
from core.data.spec import Kind
from service.tables.cells import CODE, DAY, MISSING_MARKERS
from service.tables.columns import native_values

_AMOUNT = r"(?:[0-9][0-9.,'\u{2019}\s]*|[.,][0-9]+)"
_SIGN = r"[-+\u{2212}\u{2013}]"
_SYMBOL = r"(?:[A-Z]{0,2}\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|Rs\.?|kr\.?)"
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])\p{L}{0,6}\.?"
_TIME = r"[0-9]{1,2}:[0-9]{2}"
_WITH_SYMBOL = (
    rf"^\(?{_SIGN}?(?:{_SYMBOL}\s*\(?{_SIGN}?{_AMOUNT}[kKMB]?|{_AMOUNT}[kKMB]?\s*{_SYMBOL})\)?$"
)
_WITH_WORD = rf"^{_SIGN}?{_AMOUNT}([\p{{L}}°'\x22][\p{{L}}°/²³. ]{{0,15}}[23]?)$"
_OTHER_NUMBER = rf"^(?:'?{_SIGN}?{_AMOUNT}(?:[eE][-+]?[0-9]+|-)?|\({_AMOUNT}\))$"
_OTHER_DATE = (
    r"(?i)^(?:\p{L}{3,9},?\s)?(?:"
    r"[0-9]{1,2}[./-]\s?[0-9]{1,2}[./-]\s?(?:[0-9]{4}|[0-9]{2})"
    r"|[0-9]{4}[./年-][0-9]{1,2}[./月-][0-9]{1,2}日?|[0-9]{8}T[0-9]{4,6}Z?"
    r"|(?:19|20)[0-9]{2}[/-](?:0[1-9]|1[0-2])|[01]?[0-9]/(?:19|20)[0-9]{2}"
    rf"|[0-9]{{1,4}}(?:st|nd|rd|th|\.)?[\s/-]?{_MONTH}(?:[\s,/-]*[0-9]{{2,4}})?"
    rf"|{_MONTH}[\s/-]+[0-9]{{1,4}}(?:st|nd|rd|th)?(?:[\s,/-]+[0-9]{{2,4}})?"
    rf"|{_TIME}(?::[0-9]{{2}}(?:\.[0-9]+)?)?(?:\s?[ap]m)?"
    rf")(?:[\sT,]+{_TIME}.*)?$"
)

STRAYS = "it holds stray cells among its numbers"
_SPELLING = "its numbers have a decimal comma or thousands separators; write them as -1234.5"
_UNITS = "its numbers carry a unit, a currency or a percent sign; write the number alone"
_FEW_VALUES = 10


class Verdict(NamedTuple):
    kind: Kind
    cause: str  # of the cells that cannot be read as this kind, if there are any
    markers: dict[str, int]  # how often each missing marker occurs
    codes: bool = False  # digits with leading zeros


def judge(cells: pl.Series) -> Verdict:
    numbers = native_values(cells, "numeric")
    is_number = np.isfinite(numbers)
    others = cells.filter(~is_number).drop_nulls().str.strip_chars()
    is_marker = others.is_in(MISSING_MARKERS)
    markers = dict(sorted(others.filter(is_marker).value_counts().iter_rows()))
    markers.pop("", None)
    others = others.filter(~is_marker)
    numbers = numbers[is_number]
    if (numbers == np.trunc(numbers)).all() and cells.str.contains(f"^{CODE}$").any():
        return Verdict("categorical", "", markers, codes=True)
    kind, cause = _kind_beside(numbers, others) if len(others) else ("numeric", "")
    return Verdict(kind, cause, markers)


def _kind_beside(numbers: Floats, others: pl.Series) -> tuple[Kind, str]:
    """`others` are the cells that are neither plain numbers nor missing."""
    texts, counts = others.value_counts().get_columns()
    total = len(numbers) + len(others)

    def having(pattern: str) -> int:
        return int(counts.filter(texts.str.contains(pattern)).sum())

    if 2 * having(rf"^{DAY}(?:$|[T\s][0-9])|{_OTHER_DATE}") > total:
        return "date", "its dates or times are not written as 2024-01-31 or 2024-01-31T13:45:00Z"
    with_units = having(_WITH_SYMBOL) + (having(_WITH_WORD) if _are_units(texts) else 0)
    forms = {_SPELLING: having(_OTHER_NUMBER), _UNITS: with_units}
    strays = len(others) - sum(forms.values())
    cause = max(forms, key=forms.__getitem__) if strays < len(others) / 2 else STRAYS
    values = len(np.unique(numbers))
    # Such as 2, 3, 4 and "5 or more": a few values, of which the text is a common one.
    is_scale = cause == STRAYS and values <= _FEW_VALUES and strays > max(5, total / 10)
    if (2 * strays <= total and not is_scale) or values > max(_FEW_VALUES, len(texts)):
        return "numeric", cause
    return "categorical", ""


def _are_units(texts: pl.Series) -> bool:
    """39 mm and 41 mm are amounts; 1st and 2nd, or 4wd and 2wd, are levels."""
    words = texts.str.extract(_WITH_WORD).drop_nulls()
    return len(words) >= 5 * words.n_unique()
