"""What all kinds of cell share: missing markers, labels, and how a cell is shown in a message."""

import json
import math
import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from datetime import date
from typing import TypeVar

from core.data.spec import Label

Key = TypeVar("Key", bound=Hashable)

BOOLEANS = {"true": True, "false": False}
CODE = r"0[0-9]+"
PLAIN_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")

_USUAL_MARKERS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NaT", "null", "NULL", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
_CODE = re.compile(CODE)
_INTEGER = re.compile(r"[+-]?[0-9]{1,300}")
_SHOWN_LENGTH = 60


class BadCell(ValueError):
    """The message completes the sentence "This cell is ..."."""


class UnknownLevel(BadCell):
    """The cell could be a level, but is none of this feature's."""


class DoubtfulCell(BadCell):
    """The cell has two meanings, so it is never read as missing. An option settles it."""

    def __init__(self, meanings: str, option: str, values: str) -> None:
        super().__init__(meanings)
        self.option, self.values = option, values


class Markers:
    """The cells that mean missing. A marker such as -999 is that number however it is written."""

    def __init__(self, given: Sequence[str] | None = None) -> None:
        self.texts = _USUAL_MARKERS if given is None else frozenset(["", *given])
        self.numbers = frozenset(float(t) for t in given or () if PLAIN_NUMBER.fullmatch(t))

    def __contains__(self, cell: object) -> bool:
        if isinstance(cell, str):
            text = cell.strip()
            return text in self.texts or bool(self.numbers and number_in(text) in self.numbers)
        if type(cell) is float or type(cell) is int:
            return cell != cell or cell in self.numbers
        return cell is None


is_missing = Markers().__contains__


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
    if _CODE.fullmatch(text) or not PLAIN_NUMBER.fullmatch(text) or math.isinf(float(text)):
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
