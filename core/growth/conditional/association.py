"""Permutation tests of a feature's independence from the target (Strasser and Weber, 1999).

The quadratic form of the linear statistic has a closed form for each kind of pair, so no
covariance is built. With a weight of n, it is n - 1 times:

    number, number     the squared correlation
    number, levels     the share of the number's variance that lies between the levels
    levels, levels     Pearson's chi-square over n
"""

import math

import numpy as np

from core.growth.conditional.samples import Groups, Sample
from core.growth.criteria import TIE
from core.growth.exact.cuts import RESPONSE, WEIGHT
from core.growth.exact.sorted_rows import SortedColumn, value_at
from core.kernels import helper, int64

# Below this share of the squares about an origin, the variance has lost too many digits.
_CANCELLED = 1e-3


@helper
def target_df(sample: Sample) -> int:
    """The rank of the target's covariance."""
    if len(sample.mean) == 1:
        return int64(sample.variance[0] > 0.0)
    df = int64(-1)
    for label in range(len(sample.mean)):
        df += sample.mean[label] > 0.0
    return df


@helper
def association_of_numbers(column: SortedColumn, sample: Sample, weight: float) -> float:
    last = len(column.order) - 1
    largest = max(abs(value_at(column, int64(0))), abs(value_at(column, last)), 1e-300)
    # A power of two costs no digit, and keeps the squares of any float64 in range.
    scale = math.ldexp(1.0, -math.frexp(largest)[1])
    origin = scale * value_at(column, last // 2)
    sums = sample.sums
    for _ in range(2):  # the median is near enough to the mean, unless weights are very uneven
        for label in range(len(sums)):
            sums[label] = 0.0
        total, squares = _moments(column, sample, scale, origin)
        spread = squares - total * (total / weight)
        if spread > _CANCELLED * squares:
            break
        origin += total / weight
    explained = 0.0
    for label in range(len(sums)):
        gap = (sums[label] - total * sample.mean[label]) / weight
        norm = sample.variance[0] if len(sums) == 1 else sample.mean[label]
        explained += gap * gap / norm if norm > 0.0 else 0.0
        sums[label] = 0.0
    return min(explained * weight / spread, 1.0) if spread > 0.0 else 0.0


@helper
def _moments(
    column: SortedColumn, sample: Sample, scale: float, origin: float
) -> tuple[float, float]:
    """The feature's weighted sum and squares. Its products with the target go in `sums`."""
    by_position, sums, rows, values = sample.by_position, sample.sums, column.rows, column.values
    total = squares = products = 0.0
    one_column = len(sums) == 1
    for position in range(len(rows)):
        x = values[rows[position]] * scale - origin
        x = 0.0 if np.isnan(x) else x
        weighted = by_position[position, WEIGHT] * x
        total += weighted
        squares += weighted * x
        if one_column:
            products += by_position[position, RESPONSE] * x
        else:
            sums[np.uint32(by_position[position, RESPONSE])] += weighted
    sums[0] += products
    return total, squares


@helper
def association_of_levels(groups: Groups, count: int, sample: Sample, weight: float) -> float:
    one_column, explained = len(sample.mean) == 1, 0.0
    for group in range(count):
        size, unmet = groups.weight[group], 1.0
        for cell in range(groups.cell_start[group], groups.cell_start[group + 1]):
            expected = sample.mean[groups.column[cell]]
            gap = groups.total[cell] / size - expected
            explained += size * gap * gap / (sample.variance[0] if one_column else expected)
            unmet -= expected
        if not one_column and unmet > TIE:  # each empty cell adds what was expected in it
            explained += size * unmet
    return explained / weight
