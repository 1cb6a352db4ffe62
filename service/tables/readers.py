"""What one cell means for a feature: the definition that training and prediction share.

`read` takes a cell as JSON or polars gives it, and returns the feature's value, or NaN for a
missing one. It is plain Python, so that scoring one row costs microseconds. `read_usual` does the
same for the cells of a column that polars can read by itself.
"""

import math
from contextlib import suppress

import numpy as np
import polars as pl

from core.arrays import Floats
from core.data.spec import Feature, label_text
from service.tables.cells import (
    BadCell,
    Markers,
    UnknownLevel,
    composed,
    folded,
    label_of,
    number_in,
    unique_index,
)
from service.tables.dates import DateReader
from service.tables.numbers import NumberReader


class LevelReader:
    """Finds a cell's level: by its spelling, or else by its value or case if only one level fits.

    A level wins over a missing marker, so that a job can declare NA to be Namibia.
    """

    def __init__(self, feature: Feature) -> None:
        texts = [label_text(level) for level in feature.levels]
        self._exact = {text: float(index) for index, text in enumerate(texts)}
        self._composed = unique_index(map(composed, texts))
        self._loose = unique_index(map(_loose_key, texts))
        self._numbers = NumberReader(feature.notation)
        self.markers: Markers = self._numbers.markers

    def read(self, cell: object) -> float:
        if type(cell) is str and cell in self._exact:
            return self._exact[cell]
        if cell is None or cell != cell:
            return math.nan
        text = composed(label_text(label_of(cell)))
        if text in self._composed:
            return float(self._composed[text])
        if text in self.markers:
            return math.nan
        index = self._loose.get(_loose_key(text))
        if index is None and not text.isdigit():
            with suppress(BadCell):
                index = self._loose.get(self._numbers.read(text))
        if index is None:
            raise UnknownLevel("not one of the known levels")
        return float(index)

    def read_usual(self, cells: pl.Series) -> Floats:
        return np.full(len(cells), np.nan)


Reader = NumberReader | DateReader | LevelReader


def reader_for(feature: Feature) -> Reader:
    if feature.kind == "numeric":
        return NumberReader(feature.notation)
    return DateReader(feature.notation) if feature.kind == "date" else LevelReader(feature)


def _loose_key(text: str) -> int | float | str:
    number = number_in(text)
    return folded(text) if number is None else number
