"""The rows that one tree of a forest grows on."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Indexes, Longs, Words
from core.growth.chance import draw, draw_below
from core.kernels import helper


class Sampling(NamedTuple):
    """So many draws from each group of rows: the whole table, or each class."""

    rows: Indexes  # group by group
    group_start: Longs
    draws: int
    replace: bool


@helper
def draw_sample(
    sampling: Sampling, row_weights: Floats, random: Words, weights: Floats, drawn: Indexes
) -> int:
    """Weigh each row by its draws, list the rows that have any, and return how many do."""
    for row in range(len(weights)):
        weights[row] = 0.0
    for group in range(len(sampling.group_start) - 1):
        rows = sampling.rows[sampling.group_start[group] : sampling.group_start[group + 1]]
        if sampling.replace:
            whole_table = len(rows) == len(weights)  # spares a random read per draw
            for _ in range(sampling.draws):
                at = draw_below(random, len(rows))
                weights[at if whole_table else rows[at]] += 1.0
        else:
            wanted = sampling.draws
            for passed in range(len(rows)):
                taken = draw(random) * (len(rows) - passed) < wanted
                weights[rows[passed]] = taken
                wanted -= taken
    count = np.uint64(0)
    for row in range(len(weights)):
        drawn[count] = row
        count += np.uint64(weights[row] > 0)
        weights[row] *= row_weights[row]
    return int(count)
