"""Each row's pull on the next tree, and the curvature of its loss.

For classes a row's state is its odds, not its score: a leaf then multiplies, and no row needs exp.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Indexes
from core.kernels import helper

SQUARED, QUANTILE, LOGISTIC, EXPONENTIAL, SOFTMAX = range(5)
# Odds stay inside this range, and so finite.
_LARGEST_ODDS = 1e100


class Objective(NamedTuple):
    loss: int
    quantile: float
    outcomes: Floats
    weights: Floats  # zero for the rows that choose when to stop
    state: Floats  # [score, row]
    total_odds: Floats  # of all classes, as they stood when the round began
    pull: Floats
    curvature: Floats


@helper
def find_gradients(objective: Objective, score: int, low: int, high: int) -> tuple[float, float]:
    """Fill in some rows, and return their largest pull and curvature."""
    outcomes, weights = objective.outcomes[low:high], objective.weights[low:high]
    state, total = objective.state[score, low:high], objective.total_odds[low:high]
    pull, curvature = objective.pull[low:high], objective.curvature[low:high]
    if objective.loss == SQUARED:
        for row in range(len(state)):
            pull[row], curvature[row] = weights[row] * (outcomes[row] - state[row]), weights[row]
    elif objective.loss == QUANTILE:
        for row in range(len(state)):
            side = np.sign(outcomes[row] - state[row])
            pull[row] = weights[row] * side * (0.5 + side * (objective.quantile - 0.5))
            curvature[row] = weights[row]
    elif objective.loss == LOGISTIC:
        for row in range(len(state)):
            against = 1 / (1 + state[row])
            chance = state[row] * against
            pull[row] = weights[row] * (against if outcomes[row] else -chance)
            curvature[row] = weights[row] * chance * against
    elif objective.loss == EXPONENTIAL:
        for row in range(len(state)):
            root = np.sqrt(state[row])
            loss = weights[row] * (1 / root if outcomes[row] else root)
            pull[row], curvature[row] = loss * (outcomes[row] - 0.5), loss / 4
    else:
        classes = len(objective.state)
        if score == 0:
            _add_up_odds(objective.state, low, total)
        for row in range(len(state)):
            chance = state[row] / total[row]
            pull[row] = weights[row] * ((outcomes[row] == score) - chance)
            curvature[row] = weights[row] * chance * (1 - chance) * (classes / (classes - 1))
    return _largest_size(pull), _largest_size(curvature)


@helper
def _add_up_odds(state: Floats, low: int, total: Floats) -> None:
    for score in range(len(state)):
        odds = state[score, low:]
        for row in range(len(total)):
            total[row] = odds[row] + (total[row] if score else 0.0)


@helper
def _largest_size(values: Floats) -> float:
    """Compared as whole numbers, which order sizes alike and which the compiler can vectorise."""
    bits, largest = values.view(np.int64), 0
    for at in range(len(bits)):
        largest = max(largest, bits[at] & 0x7FFFFFFFFFFFFFFF)
    return float(np.int64(largest).view(np.float64))


@helper
def add_to_rows(objective: Objective, score: int, rows: Indexes, value: float) -> None:
    state = objective.state[score]
    if objective.loss <= QUANTILE:
        for at in range(len(rows)):
            state[rows[at]] += value
    else:
        factor = np.exp(value)
        for at in range(len(rows)):
            state[rows[at]] = min(max(state[rows[at]] * factor, 1 / _LARGEST_ODDS), _LARGEST_ODDS)
