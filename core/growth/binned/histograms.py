"""A boosted node's totals for every bin of every feature, in whole numbers.

Whole numbers add up alike in any order, so the rows can be shared among any number of threads, and
a node's histogram less one child's is exactly the other's. A bin is two of them: the pull, and the
curvature with the count of rows in its low bits.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Indexes, Longs
from core.growth.binned.splits import CODE, RESPONSE, ROWS, WEIGHT, Sums
from core.growth.instructions import add_together, prefetch
from core.kernels import helper, inline
from core.model.coding import Codes

# Rows are added to a few features at a time, whose bins then stay in the fastest cache.
_TILE_BINS = 2048
_TILE_ROWS = 2048
_AHEAD = 24  # rows


class Units(NamedTuple):
    """What one stands for. Each is as small as lets all the rows add up within 62 bits."""

    pull: float
    curvature: float
    count_bits: int


@inline
def units_for(largest_pull: float, largest_curvature: float, count_bits: int) -> Units:
    pull = max(largest_pull, 1e-250) / 2.0 ** (62 - count_bits)
    curvature = max(largest_curvature, 1e-250) / 2.0 ** (62 - 2 * count_bits)
    return Units(pull, curvature, count_bits)


@helper
def round_gradients(pull: Floats, curvature: Floats, units: Units, rounded: Longs) -> None:
    pull_scale, curvature_scale = 1 / units.pull, 1 / units.curvature
    for row in range(len(pull)):
        rounded[2 * row] = np.int64(pull[row] * pull_scale)
        bend = np.int64(np.ceil(curvature[row] * curvature_scale))
        rounded[2 * row + 1] = (bend << units.count_bits) + 1


@helper
def add_rows(
    by_row: Codes, first_bin: Longs, rows: Indexes, rounded: Longs, histogram: Longs
) -> None:
    features = len(first_bin) - 1
    for low in range(0, len(rows), _TILE_ROWS):
        block, first = rows[low : low + _TILE_ROWS], 0
        while first < features:
            end = first + 1
            while end < features and first_bin[end + 1] - first_bin[first] <= _TILE_BINS:
                end += 1
            for at in range(len(block)):
                row, later = (
                    np.uint64(block[at]),
                    block[np.uint64(min(at + _AHEAD, len(block) - 1))],
                )
                prefetch(by_row, later * by_row.shape[1] + first)
                prefetch(rounded, 2 * later)
                gradients = rounded[np.uint64(2) * row], rounded[np.uint64(2) * row + np.uint64(1)]
                for feature in range(np.uint64(first), np.uint64(end)):
                    add_together(
                        histogram, 2 * (first_bin[feature] + by_row[row, feature]), gradients
                    )
            first = end


@helper
def collect(parts: Longs, low: int, high: int, child: Longs, parent: Longs) -> None:
    """Move some entries of the members' histograms to a child's, and take them off its parent's."""
    total = child[low:high]
    for member in range(len(parts)):
        part = parts[member, low:high]
        for at in range(len(total)):
            total[at] = part[at] + (total[at] if member else 0)
            part[at] = 0
    rest = parent[low:high]
    for at in range(len(rest)):
        rest[at] -= total[at]


@inline
def _sums(pull: int, packed: int, units: Units) -> Sums:
    rows = packed & ((1 << units.count_bits) - 1)
    return Sums((packed >> units.count_bits) * units.curvature, pull * units.pull, float(rows))


@helper
def node_sums(one_feature: Longs, units: Units) -> Sums:
    pull = packed = 0
    for code in range(len(one_feature) // 2):
        pull += one_feature[2 * code]
        packed += one_feature[2 * code + 1]
    return _sums(pull, packed, units)


@inline
def occupied_bins(one_feature: Longs, units: Units, fewest_rows: int, out: Floats) -> int:
    """Write the bins' totals; those with fewer rows than asked join the missing values' bin."""
    count, pull, packed = np.uint64(0), one_feature[0], one_feature[1]
    mask = (1 << units.count_bits) - 1
    for code in range(1, len(one_feature) // 2 if fewest_rows > 1 else 1):
        rare = one_feature[2 * code + 1] & mask < fewest_rows
        pull += one_feature[2 * code] * rare
        packed += one_feature[2 * code + 1] * rare
    for code in range(len(one_feature) // 2):
        if code:
            pull, packed = one_feature[2 * code], one_feature[2 * code + 1]
        out[count, WEIGHT], out[count, RESPONSE], out[count, ROWS] = _sums(pull, packed, units)
        out[count, CODE] = code
        count += np.uint64(packed & mask >= (fewest_rows if code else 1))
    return int(count)
