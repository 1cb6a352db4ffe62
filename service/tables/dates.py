"""Dates and timestamps in the usual spellings, as seconds since 1970 in UTC."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import get_args

import numpy as np
import polars as pl

from core.arrays import Floats
from core.data.spec import DateOrder, Notation
from service.tables.cells import BadCell, DoubtfulCell, Markers

ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
FIRST_SHORT_YEAR = 1950  # two digits are a year of the century that starts here

_SECOND = 1_000_000  # moments are counted in microseconds, so that their parts add up exactly
_LONGEST = 60
_CLOCK_START = r"[T ][0-9]{1,2}:[0-9]{2}"
_CLOCK_AT = re.compile(_CLOCK_START + r"|(?<=^[0-9]{8})T")
_CLOCK = re.compile(
    r"(?P<hour>[0-9]{1,2}(?=:)|[0-9]{2}):?(?P<minute>[0-5][0-9])"
    r"(?::?(?P<second>[0-5][0-9])(?:[.,](?P<fraction>[0-9]{1,9}))?)?"
    r"(?:\s?(?P<half>[ap])\.?m\.?)?\s?(?P<zone>(?:Z|UTC|GMT)?"
    r"(?:(?P<sign>[+-])(?P<zone_hour>[01][0-9]|2[0-3])(?::?(?P<zone_minute>[0-5][0-9]))?)?)",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b")
_FIELD = re.compile(r"[0-9]+|[^\W\d_年月日]+")
_ORDINAL = re.compile(r"(?<=[0-9])(?:st|nd|rd|th)\b")
_DAY = re.compile(r"(?:[^\W_]|[\s,./-])+")
_MONTH_NAMES = (
    "january januar, february februar, march märz, april, may mai, june juni, july juli, august, "
    "september sept, october oktober, november, december dezember"
)
_MONTHS = {
    name: number
    for number, names in enumerate(_MONTH_NAMES.split(","), 1)
    for full in names.split()
    for name in (full, full[:3])
}
# What the fields are, by their shapes: Y four digits, n one or two, M a month's name.
_LAYOUTS = {"Ynn": "ymd", "YMn": "ymd", "nMY": "dmy", "nMn": "dmy", "MnY": "mdy", "Mnn": "mdy"}
_LAYOUTS |= {"Yn": "ym", "YM": "ym", "nY": "my", "MY": "my"}

_ISO = (
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,9})?"
    r"(?:Z|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?)?$"
)


def is_date(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.Date | pl.Datetime)


def day_and_clock(text: str) -> tuple[str, str]:
    found = _CLOCK_AT.search(text)
    return (text[: found.start()], text[found.start() + 1 :]) if found else (text, "")


def day_texts(cells: pl.Series) -> pl.Series:
    return cells.str.replace(_CLOCK_START + ".*", "")


def _fields(text: str) -> tuple[list[str], str]:
    """A day's numbers and words, and the shape of each."""
    if len(text) > _LONGEST or not _DAY.fullmatch(text):
        return [], ""
    if len(text) == 8 and text.isdigit():
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    fields = _FIELD.findall(_ORDINAL.sub("", _WEEKDAY.sub("", text.lower())))
    by_length = {1: "n", 2: "n", 4: "Y"}
    shapes = [
        "M" if field in _MONTHS else by_length.get(len(field) * field.isdecimal(), "?")
        for field in fields
    ]
    return fields, "".join(shapes)


def has_short_year(text: str) -> bool:
    return bool(days_in(text)) and "Y" not in _fields(text)[1]


@lru_cache(2**14)
def days_in(text: str) -> dict[DateOrder, int]:
    """Days since 1970, under each order in which the text is a day of the calendar."""
    fields, shapes = _fields(text)
    layouts: dict[DateOrder, str] = {}
    if shapes in ("nnY", "nnn"):
        layouts = {order: order for order in ORDERS[: 2 + (shapes == "nnn")]}
    elif shapes == "Mn" and "-" in text:  # Jan-24, as spreadsheets write a month
        layouts = dict.fromkeys(ORDERS, "my")
    elif shapes in _LAYOUTS and (len(shapes) == 3 or "M" in shapes or "." not in text):
        layouts = dict.fromkeys(ORDERS, _LAYOUTS[shapes])
    days = {}
    for order, layout in layouts.items():
        part = dict(zip(layout, fields, strict=True))
        year = int(part["y"])
        if len(part["y"]) == 2:
            year = FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR) % 100
        with suppress(ValueError):
            day = date(year, _MONTHS.get(part["m"]) or int(part["m"]), int(part.get("d", 1)))
            if len(part["y"]) > 1:
                days[order] = (day - date(1970, 1, 1)).days
    return days


def likely_days(text: str) -> dict[DateOrder, int]:
    """Unless told so, nobody reads 31/01/24 as 2031; 24-01-31 may well be 2024."""
    days = days_in(text)
    is_unusual = len(days) > 1 and "-" not in text and len(set(days.values())) > 1
    return {order: day for order, day in days.items() if not (is_unusual and order == "ymd")}


def _microseconds_of_day(clock: re.Match[str] | None) -> int:
    hour = int(clock["hour"]) if clock else 24
    if not clock or not (1 <= hour <= 12 if clock["half"] else hour < 24):
        raise BadCell("not a date and a time such as 2024-01-31T13:45:00+01:00")
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] in "pP")
    offset = 60 * int(clock["zone_hour"] or 0) + int(clock["zone_minute"] or 0)
    minutes = 60 * hour + int(clock["minute"]) + (offset if clock["sign"] == "-" else -offset)
    fraction = int((clock["fraction"] or "").ljust(6, "0")[:6])
    return (60 * minutes + int(clock["second"] or 0)) * _SECOND + fraction


def hours_of_day(text: str) -> float | None:
    """Of a time that stands alone, such as 9:30 PM."""
    if ":" in text and (clock := _CLOCK.fullmatch(text)) and not clock["zone"]:
        with suppress(BadCell):
            return _microseconds_of_day(clock) / (3600 * _SECOND)
    return None


class DateReader:
    """To the microsecond. A time without an offset is in UTC."""

    def __init__(self, notation: Notation) -> None:
        self._order = notation.date_order
        self.markers = Markers(notation.missing)

    def read(self, cell: object) -> float:
        if cell in self.markers:
            return math.nan
        is_compact = type(cell) is int and 10**7 <= cell < 10**8
        text = str(cell).strip() if is_compact or isinstance(cell, str) else ""
        day, clock = day_and_clock(text)
        return (self._day(day) + (self._clock(clock) if day != text else 0)) / 1e6

    def _day(self, text: str) -> int:
        days = days_in(text[: _LONGEST + 1])
        if not days:
            raise BadCell("not a date of the calendar, such as 2024-01-31 or 31 Jan 2024")
        if self._order is None and len(set((days := likely_days(text)).values())) > 1:
            raise DoubtfulCell(
                "a date whose day and month could be swapped", "date_order", '"dmy", "mdy" or "ymd"'
            )
        if self._order and self._order not in days:
            raise BadCell(f'not a date in the column\'s date_order, "{self._order}"')
        return days[self._order or next(iter(days))] * 86_400 * _SECOND

    def _clock(self, text: str) -> int:
        return _microseconds_of_day(_CLOCK.fullmatch(text))

    def read_usual(self, cells: pl.Series) -> Floats:
        """Timestamps, which may all differ; any other value is not finite. Days repeat."""
        if is_date(cells):
            moments = cells.dt.epoch("us")
        elif cells.dtype == pl.String and cells.head(1000).str.contains(":", literal=True).any():
            cells = cells.set(cells.is_in(self.markers.texts).fill_null(False), None)
            moments = _iso_moments(cells)
            if moments.null_count() > cells.null_count():
                others = cells.set(moments.is_not_null(), None)
                moments = moments.fill_null(self._moments_by_parts(others))
        else:
            return np.full(len(cells), np.nan)
        microseconds: Floats = moments.cast(pl.Float64).to_numpy()
        return microseconds / 1e6

    def _moments_by_parts(self, cells: pl.Series) -> pl.Series:
        cell = pl.first()
        # Polars finds by bytes and slices by characters.
        at = pl.when(cell.str.len_bytes() == cell.str.len_chars()).then(cell.str.find(_CLOCK_START))
        parts = cells.to_frame().select(day=cell.str.head(at), clock=cell.str.slice(at + 1))
        return _each(parts["day"], self._day) + _each(parts["clock"], self._clock)


def _each(texts: pl.Series, read: Callable[[str], int]) -> pl.Series:
    meanings = {}
    for text in texts.drop_nulls().unique():
        with suppress(BadCell):
            meanings[text] = read(text)
    known, values = pl.Series([*meanings], dtype=pl.String), pl.Series([*meanings.values()])
    return texts.replace_strict(known, values, default=None, return_dtype=pl.Int64)


def _iso_moments(cells: pl.Series) -> pl.Series:
    is_iso = cells.str.contains(_ISO) & ~cells.str.starts_with("0000")
    text = cells.set(~is_iso.fill_null(True), None).str.replace(" ", "T", literal=True)
    moments = pl.repeat(None, len(cells), dtype=pl.Int64, eager=True)
    for spelling in ("%FT%T%.f", "%FT%T%.f%#z"):
        if moments.null_count() > text.null_count():
            parsed = text.str.to_datetime(spelling, time_unit="us", strict=False)
            moments = moments.fill_null(parsed.dt.epoch("us"))
    return moments
