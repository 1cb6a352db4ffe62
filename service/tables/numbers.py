"""Numbers as people write them: 12,5 and 1,234.5, ($5) and 39 mm."""

import math
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from core.arrays import Floats
from core.data.spec import DecimalMark, Notation
from service.tables.cells import PLAIN_NUMBER, BadCell, DoubtfulCell, Markers, shown
from service.tables.dates import hours_of_day

OTHER_MARK: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
CLOCK_UNIT = "hh:mm"  # a time of day, read as hours since midnight
CURRENCY = re.compile(
    r"[A-Z]{0,2}[$¢£¥€₹₩₽₺₪₫₴₦฿]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|Rs\.?|kr\.?|zł|Kč"
)

_GAPS = " '\u2019\xa0\u2009\u202f"  # between thousands, whatever the decimal mark
_MINUS = "\u2212\u2013-"
_WORD = re.compile(r"(?:[^\W\d_]|[°'\"%‰/])(?:[^\W\d_]|[°/. %]){0,24}(?:(?<=[mnt])[23])?")
_CELL = re.compile(
    rf"'?(?P<before>[(+{_MINUS}]?) ?(?P<prefix>{CURRENCY.pattern}|%)?\s*(?P<inner>[(+{_MINUS}]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,{_GAPS}]{{0,400}}[0-9])?(?:[eE][+-]?[0-9]+)?)"
    rf"(?P<after>[-)]?)\s*(?P<suffix>{CURRENCY.pattern}|{_WORD.pattern})?(?P<last>\)?)"
)
_NARROWED = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # full-width digits and signs
_SIGNS = {"": 1, "+": 1, "()": -1} | dict.fromkeys(_MINUS, -1)


def _digits(decimal: DecimalMark, between_thousands: str) -> str:
    """A pattern that Python and polars read alike."""
    groups = f"[1-9][0-9]{{0,2}}(?:[{between_thousands}][0-9]{{3}})+"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if "," in between_thousands else ""
    return f"(?:(?:[0-9]+|{groups}{lakhs})(?:[{decimal}][0-9]+)?|[{decimal}][0-9]+)"


_STYLES = {
    mark: re.compile(_digits(mark, _GAPS + other) + r"(?:[eE][+-]?[0-9]+)?")
    for mark, other in OTHER_MARK.items()
}
_MADE_PLAIN = {mark: str.maketrans(mark, ".", _GAPS + other) for mark, other in OTHER_MARK.items()}


class Amount(NamedTuple):
    values: dict[DecimalMark, float]  # under each decimal mark that fits its digits
    unit: str
    digits: str

    @property
    def is_doubtful(self) -> bool:
        return len(set(self.values.values())) > 1


def amount_in(text: str) -> Amount | None:
    if not (parts := _CELL.fullmatch(text if text.isascii() else text.translate(_NARROWED))):
        hours = hours_of_day(text)
        return None if hours is None else Amount(dict.fromkeys(OTHER_MARK, hours), CLOCK_UNIT, "")
    sign = _SIGNS.get("".join(parts.group("before", "inner", "after", "last")))
    digits = parts["digits"]
    values = {
        mark: sign * float(digits.translate(_MADE_PLAIN[mark]))
        for mark, style in _STYLES.items()
        if sign and style.fullmatch(digits)
    }
    unit = (parts["prefix"] or "") + (parts["suffix"] or "")
    return Amount(values, unit, digits) if values else None


def singular(unit: str) -> str:
    """1 day and 2 days have one unit; m and ms do not."""
    return unit.removesuffix("s") if len(unit) > 2 else unit


class NumberReader:
    def __init__(self, notation: Notation) -> None:
        self._notation = notation
        self.markers = Markers(notation.missing)
        self._marked = self.markers.numbers

    def read(self, cell: object) -> float:
        if type(cell) is float and not math.isinf(cell):
            value = cell
        elif type(cell) is int and cell.bit_length() < 1000:
            value = float(cell)
        elif cell in self.markers:
            return math.nan
        else:
            value = self._spelt(cell)
        return math.nan if self._marked and value in self._marked else value

    def _spelt(self, cell: object) -> float:
        if isinstance(cell, str):
            text = cell.strip()
            is_plain = PLAIN_NUMBER.fullmatch(text)
            if not (is_plain and self._notation.decimal == ".") and (amount := amount_in(text)):
                cell = self._value(amount)
            elif is_plain:
                cell = float(text)
        if isinstance(cell, bool) or not isinstance(cell, int | float):
            raise BadCell("not a number such as 1234.5")
        with suppress(OverflowError):
            if math.isfinite(cell):
                return float(cell)
        raise BadCell("not a finite number")

    def _value(self, amount: Amount) -> float:
        decimal, unit = self._notation.decimal, self._notation.unit
        if amount.unit and singular(amount.unit) != singular(unit):
            usual = f"is in {shown(unit)}" if unit else "has none"
            raise BadCell(f"a number with the unit {shown(amount.unit)}, where the column {usual}")
        if not amount.is_doubtful:
            return next(iter(amount.values.values()))
        if decimal and (decimal in amount.digits or self._notation.thousands):
            return amount.values[decimal]
        either = " or ".join(f"{value:g}" for value in sorted(amount.values.values()))
        raise DoubtfulCell(f"either {either}", "decimal", '"." or ","')

    def read_usual(self, cells: pl.Series) -> Floats:
        """The values that polars can give; any other is not finite."""
        if cells.dtype == pl.String:
            cells = self._made_plain(cells)
        elif not cells.dtype.is_numeric():
            return np.full(len(cells), np.nan)
        return self.unmarked(cells.cast(pl.Float64, strict=False).to_numpy(writable=True))

    def unmarked(self, values: Floats) -> Floats:
        if self._marked:
            values[np.isin(values, [*self._marked])] = np.nan
        return values

    def _made_plain(self, cells: pl.Series) -> pl.Series:
        decimal, thousands, unit = (
            self._notation.decimal,
            self._notation.thousands,
            self._notation.unit,
        )
        is_currency = CURRENCY.fullmatch(unit)
        unit = unit if is_currency or _WORD.fullmatch(unit) else ""
        if decimal == "." and not thousands and not unit:
            return cells
        if decimal is None:
            return cells.set(cells.str.contains(".", literal=True), None)
        gaps = _GAPS + OTHER_MARK[decimal] * thousands
        digits, symbol = _digits(decimal, gaps), pl.escape_regex(unit)
        pattern = f"^-?{digits}(?: ?{symbol})?$" + (
            f"|^-?{symbol} ?{digits}$" if is_currency else ""
        )
        usual = cells.set(~cells.str.contains(pattern).fill_null(True), None)
        if unit:
            usual = usual.str.replace(unit, "", literal=True)
        return usual.str.replace_many([decimal, *gaps], [".", *[""] * len(gaps)])
