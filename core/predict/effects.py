"""A model's linear part, laid out for scoring."""

import math
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.kernels import kernel
from core.model.linear import MAX_EFFECT, Linear
from core.model.tree import starts


class Effects(NamedTuple):
    intercept: float
    numbers: Floats  # [feature, (slope, centre, low, high, missing)]
    level_start: Ints
    levels: Floats

    @staticmethod
    def of(linear: Linear) -> "Effects":
        effects = linear.effects
        return Effects(
            float(linear.intercept),
            np.array([(e.slope, e.centre, e.low, e.high, e.missing) for e in effects], np.float64),
            starts(np.array([len(effect.levels) for effect in effects])),
            np.array([value for effect in effects for value in effect.levels], np.float64),
        )

    def scores(self, values: Floats, rows: range) -> Floats:
        scores = np.empty(len(rows))
        _score(*self, values, rows.start, scores)
        return scores

    def terms(self, values: Floats) -> Floats:
        """[feature, row]: what each adds to the score."""
        terms = np.empty(values.shape)
        for at, row in enumerate(terms):
            own = self.numbers[at : at + 1], self.level_start[at : at + 2]
            _score(0.0, *own, self.levels, values[at : at + 1], 0, row)
        return terms


@kernel
def _score(
    intercept: float,
    numbers: Floats,
    level_start: Ints,
    levels: Floats,
    values: Floats,
    first_row: int,
    scores: Floats,
) -> None:
    """Each row adds its features in their order, whatever other rows there are."""
    for row in range(len(scores)):
        scores[row] = intercept
    for feature in range(len(numbers)):
        column, own = values[feature, first_row:], numbers[feature]
        slope, centre, low, high, missing = own[0], own[1], own[2], own[3], own[4]
        by_level = levels[level_start[feature] : level_start[feature + 1]]
        if len(by_level):
            for row in range(len(scores)):
                known = 0 <= column[row] < len(by_level)
                scores[row] += by_level[int(column[row])] if known else missing
        else:
            for row in range(len(scores)):
                added = slope * (min(max(column[row], low), high) - centre)
                added = min(max(added, -MAX_EFFECT), MAX_EFFECT)
                scores[row] += missing if math.isnan(column[row]) else added


@kernel
def normal_tails(scores: Floats, tails: Floats) -> None:
    """Fill [row, 2] with the standard normal's mass above and below each score."""
    for row in range(len(scores)):
        tails[row, 0] = math.erfc(scores[row] / math.sqrt(2)) / 2
        tails[row, 1] = math.erfc(-scores[row] / math.sqrt(2)) / 2
