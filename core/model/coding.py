"""Values as small whole numbers, on which ensembles both grow and predict.

A number's code is how many of its feature's thresholds it reaches, so `code > cut` says the same
as `value >= thresholds[cut]`. A level's code is its index plus one. Missing is 0, and so goes left.
For the splits that send it right, a feature can have a second column in which missing is the
highest code. A row's last column is always 0.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Flags, Floats, Indexes, Ints
from core.data.spec import Feature
from core.kernels import kernel
from core.model.grid import Grid, count_reached
from core.model.thresholds import Thresholds

Codes = NDArray[np.unsignedinteger[Any]]

_BLOCK = 256


class Coding(NamedTuple):
    thresholds: Thresholds
    grid: Grid
    categorical: Flags
    code_counts: Ints
    right_column: Ints  # the feature's own column if it has no second one
    width: int
    highest: int  # of the smallest unsigned type that holds every code

    @staticmethod
    def of(features: tuple[Feature, ...], thresholds: Thresholds, may_miss: Flags) -> "Coding":
        categorical = np.array([feature.kind == "categorical" for feature in features])
        levels = np.array([len(feature.levels) for feature in features], np.int32)
        code_counts = np.where(categorical, levels, np.diff(thresholds.start)) + 1
        doubled = np.flatnonzero(may_miss & ~categorical)
        right_column = np.arange(len(features), dtype=np.int32)
        right_column[doubled] = len(features) + np.arange(len(doubled))
        highest = int(np.iinfo(np.min_scalar_type(int(code_counts.max()) - 1)).max)
        width = len(features) + len(doubled) + 1
        return Coding(
            thresholds,
            Grid.over(thresholds),
            categorical,
            code_counts,
            right_column,
            width,
            highest,
        )

    def encode(self, values: Floats, rows: range, order: Literal["C", "F"] = "C") -> Codes:
        """From some rows of a [feature, row] matrix to [row, column] codes."""
        codes = np.empty((len(rows), self.width), np.min_scalar_type(self.highest), order)
        _encode(self, values, rows.start, codes, np.empty(_BLOCK, np.uint32))
        return codes


@kernel
def _encode(coding: Coding, values: Floats, first: int, codes: Codes, found: Indexes) -> None:
    for low in range(0, len(codes), len(found)):
        count, place = min(len(found), len(codes) - low), np.uint64(low)
        for feature in range(len(values)):
            if coding.code_counts[feature] == 1 and not coding.categorical[feature]:
                continue  # without thresholds, no split reads it
            column = values[feature, first + low : first + low + count]
            if coding.categorical[feature]:
                levels = coding.code_counts[feature] - 1
                for row in range(len(column)):
                    found[row] = np.int32(column[row]) + 1 if 0 <= column[row] < levels else 0
            else:
                count_reached(coding.thresholds, coding.grid, feature, column, found)
            own, second = np.uint64(feature), np.uint64(coding.right_column[feature])
            for row in range(len(column)):
                codes[place + np.uint64(row), own] = found[row]
            for row in range(len(column) if second != own else 0):
                code = found[row]
                codes[place + np.uint64(row), second] = (
                    coding.highest if np.isnan(column[row]) else code
                )
        for row in range(low, low + count):
            codes[row, coding.width - 1] = 0
