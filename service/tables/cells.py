"""What one cell means for a feature: the definition that training and prediction share.

A reader takes a cell as JSON or polars gives it, and returns the feature's value, or NaN for a
missing one. It is plain Python, so that scoring one row costs microseconds.
"""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import TypeVar

from core.data.spec import Feature, Label, label_text

Reader = Callable[[object], float]
Key = TypeVar("Key", bound=Hashable)

MISSING_MARKERS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NaT", "null", "NULL", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
BOOLEANS = {"true": True, "false": False}
# These patterns are read by Python and by polars alike.
CODE = r"0[0-9]+"
DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
CLOCK = r"[T ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,9})?)?"
OFFSET = r"(?:Z|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?)"

_CODE = re.compile(CODE)
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_INTEGER = re.compile(r"[+-]?[0-9]{1,300}")
_ISO_DATE = re.compile(f"{DAY}(?:{CLOCK}(?: ?{OFFSET}| UTC)?)?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SHOWN_LENGTH = 60


class BadCell(ValueError):
    """The message completes the sentence "This cell is ..."."""


class UnknownLevel(BadCell):
    """The cell could be a level, but is none of this feature's."""


def reader_for(feature: Feature) -> Reader:
    if feature.kind == "numeric":
        return read_number
    return read_date if feature.kind == "date" else LevelIndex(feature.levels).read


def is_missing(cell: object) -> bool:
    if isinstance(cell, str):
        return cell.strip() in MISSING_MARKERS
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def read_number(cell: object) -> float:
    if type(cell) is float and not math.isinf(cell):
        return cell
    if type(cell) is int and cell.bit_length() < 1000:
        return float(cell)
    if is_missing(cell):
        return math.nan
    if isinstance(cell, str) and _NUMBER.fullmatch(text := cell.strip()):
        cell = float(text)
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        raise BadCell("not a number such as 1234.5")
    if abs(cell) > 1.7976931348623157e308:
        raise BadCell("not a finite number")
    return float(cell)


def read_date(cell: object) -> float:
    """Seconds since 1970, to the microsecond. A time without an offset is in UTC."""
    if is_missing(cell):
        return math.nan
    if isinstance(cell, str) and _ISO_DATE.fullmatch(text := cell.strip()):
        try:
            moment = datetime.fromisoformat(text[:11] + text[11:].replace(" ", "").rstrip("UTC"))
        except ValueError:
            raise BadCell("not a day of the calendar") from None
        elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
        return elapsed // timedelta(microseconds=1) / 1e6
    raise BadCell("not a date such as 2024-01-31 or 2024-01-31T13:45:00Z")


class LevelIndex:
    """Finds a cell's level: by its spelling, or else by its value or case if only one level fits.

    A level wins over a missing marker, so that a job can declare NA to be Namibia.
    """

    def __init__(self, levels: Sequence[Label]) -> None:
        texts = [label_text(level) for level in levels]
        self._exact = {text: float(index) for index, text in enumerate(texts)}
        self._composed = unique_index(map(composed, texts))
        self._loose = unique_index(map(_loose_key, texts))

    def read(self, cell: object) -> float:
        if type(cell) is str and cell in self._exact:
            return self._exact[cell]
        if not isinstance(cell, str) and is_missing(cell):
            return math.nan
        text = composed(label_text(label_of(cell)))
        if text in self._composed:
            return float(self._composed[text])
        if text in MISSING_MARKERS:
            return math.nan
        index = self._loose.get(_loose_key(text))
        if index is None:
            raise UnknownLevel("not one of the known levels")
        return float(index)


def label_of(cell: object) -> Label:
    """A cell that is not missing, as a level. Whole numbers are integers, however they came."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, int):
        return cell
    if isinstance(cell, float) and math.isfinite(cell):
        return int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell
    if isinstance(cell, date):
        return cell.isoformat()
    raise BadCell("not text, a finite number, true or false")


def number_in(text: str) -> int | float | None:
    """The number that text spells, with every digit of an integer. A code such as 007 is none."""
    if _CODE.fullmatch(text) or not _NUMBER.fullmatch(text) or math.isinf(float(text)):
        return None
    return int(text) if _INTEGER.fullmatch(text) else float(text)


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def folded(text: str) -> str:
    """Without case, character width, odd spaces or a closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def unique_index(keys: Iterable[Key]) -> dict[Key, int]:
    """The position of each key that occurs exactly once."""
    positions: dict[Key, int] = {}
    for position, key in enumerate(keys):
        positions[key] = -1 if key in positions else position
    return {key: position for key, position in positions.items() if position >= 0}


def shown(cell: object) -> str:
    """A cell or a name, short enough for a message."""
    if isinstance(cell, list | dict):
        return "a list" if isinstance(cell, list) else "an object"
    if isinstance(cell, str) and len(cell) > _SHOWN_LENGTH:
        cell = cell[:_SHOWN_LENGTH] + "..."
    return json.dumps(cell, ensure_ascii=False, default=str)[: 7 * _SHOWN_LENGTH]


def listed(cells: Sequence[object], most: int = 5) -> str:
    return ", ".join(map(shown, cells[:most])) + (", ..." if len(cells) > most else "")


def _loose_key(text: str) -> int | float | str:
    number = number_in(text)
    return folded(text) if number is None else number
