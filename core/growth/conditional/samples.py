"""The rows of a node that have one feature, with their targets, whole and grouped by value.

The target has one column if it is a number or has two classes, and otherwise a column per class.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Indexes, Ints
from core.growth.exact.cuts import RESPONSE, WEIGHT, add_up
from core.growth.exact.node_targets import centre
from core.growth.exact.sorted_rows import SortedColumn, run_end, value_at
from core.kernels import helper, int64


class Sample(NamedTuple):
    # [position, WEIGHT or RESPONSE]: the weighted deviation from the mean, or the class.
    # A row without the feature has no weight.
    by_position: Floats
    # Per column:
    mean: Floats
    variance: Floats
    sums: Floats  # scratch space, left at zero

    @staticmethod
    def with_room(rows: int, width: int) -> "Sample":
        return Sample(np.empty((rows, 2)), np.empty(width), np.empty(width), np.zeros(width))


class Groups(NamedTuple):
    """Rows of equal value. Only filled cells are kept: groups times classes can be huge."""

    value: Floats
    weight: Floats
    cell_start: Indexes
    # Per cell:
    column: Indexes
    total: Floats
    # For cutting:
    order: Ints
    key: Floats

    @staticmethod
    def with_room(rows: int) -> "Groups":
        value, weight, total, key = (np.empty(rows) for _ in range(4))
        cell_start, column = np.zeros(rows + 1, np.uint32), np.empty(rows, np.uint32)
        return Groups(value, weight, cell_start, column, total, np.empty(rows, np.int32), key)


@helper
def observe(
    sample: Sample, weights: Floats, outcomes: Floats, missing: Indexes
) -> tuple[float, float]:
    """Fill the sample from all but the missing positions; return its weight and mean outcome."""
    by_position, count = sample.by_position, len(outcomes)
    for position in range(count):
        by_position[position, WEIGHT] = abs(weights[position])
    for at in range(len(missing)):
        by_position[missing[at], WEIGHT] = 0.0
    if len(sample.mean) > 1:
        return _count_classes(sample, outcomes), 0.0
    # Measured from a row of the sample, a constant target has no variance at all.
    origin = 0
    while origin < count - 1 and by_position[origin, WEIGHT] == 0.0:
        origin += 1
    first, weight, moment = outcomes[origin], 0.0, 0.0
    for position in range(count):
        offset = by_position[position, RESPONSE] = outcomes[position] - first
        weight += by_position[position, WEIGHT]
        moment += by_position[position, WEIGHT] * offset
    residue, squares = centre(by_position, count, moment / weight)
    sample.mean[0], sample.variance[0] = residue / weight, squares / weight
    return weight, first + moment / weight


@helper
def _count_classes(sample: Sample, outcomes: Floats) -> float:
    by_position, sums, weight = sample.by_position, sample.sums, 0.0
    for position in range(len(outcomes)):
        by_position[position, RESPONSE] = outcomes[position]
        sums[np.uint32(outcomes[position])] += by_position[position, WEIGHT]
    for label in range(len(sums)):
        weight += sums[label]
    for label in range(len(sums)):
        share = sample.mean[label] = sums[label] / weight
        sample.variance[label], sums[label] = share * (1 - share), 0.0
    return weight


@helper
def group_by_value(column: SortedColumn, sample: Sample, groups: Groups) -> int:
    """Add up each value that has weight, in ascending order, and return how many do."""
    by_position, sums = sample.by_position, sample.sums
    count = cell = start = int64(0)
    while start < len(column.order):
        run = column.order[start : run_end(column, start)]
        weight = 0.0
        if len(sums) == 1:
            weight, response = add_up(by_position, run)
            groups.column[cell], groups.total[cell] = 0, response
            cell += weight > 0.0
        else:
            for at in range(len(run)):
                label = np.uint32(by_position[run[at], RESPONSE])
                groups.column[cell] = label
                cell += sums[label] == 0.0
                sums[label] += by_position[run[at], WEIGHT]
            for filled in range(int64(groups.cell_start[count]), cell):
                label = groups.column[filled]
                groups.total[filled], sums[label] = sums[label], 0.0
                weight += groups.total[filled]
        groups.value[count], groups.weight[count] = value_at(column, start), weight
        groups.cell_start[count + 1] = cell
        count += weight > 0.0
        start += len(run)
    return count
