"""The best split on one feature, by a scan of a node's rows in its order.

A scan reads feature values only when a cut would be the best so far. If the cut then proves to lie
inside a run of equal values, the scan looks again at the run's end.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Indexes
from core.growth.criteria import ENTROPY, SQUARES, has_weight, pooled, purity, x_log_x
from core.growth.exact.level_splits import Levels, Search
from core.growth.exact.sorted_rows import SortedColumn, run_end, value_at
from core.kernels import helper, inline, int64

WEIGHT, RESPONSE = 0, 1


class Targets(NamedTuple):
    """What the split search reads of the node in hand."""

    # [position, WEIGHT or RESPONSE]. With one sum the response is the weighted target;
    # with a sum per class it is the class.
    by_position: Floats
    sums: Floats  # [whole node, left side, right side][class]
    x_log_x: Floats  # by whole number, if all weights are whole and the criterion needs it


class Cut(NamedTuple):
    gain: float
    left_rows: int  # zero if nothing beat the gain to beat


@inline
def _add_row(sums: Floats, targets: Targets, position: int, sign: float) -> None:
    weight, response = targets.by_position[position, 0], targets.by_position[position, 1]
    if len(sums) == 1:
        sums[0] += sign * response
    else:
        sums[np.uint64(response)] += sign * weight


@helper
def leave_out(targets: Targets, missing: Indexes, weight: float) -> float:
    """Put the rows that have the feature on the right side, and return their weight."""
    whole, left, right = targets.sums[0], targets.sums[1], targets.sums[2]
    for index in range(len(whole)):
        left[index], right[index] = 0.0, whole[index]
    for at in range(len(missing)):
        weight -= targets.by_position[missing[at], WEIGHT]
        _add_row(right, targets, missing[at], -1.0)
    return weight


@helper
def add_up(by_position: Floats, positions: Indexes) -> tuple[float, float]:
    weight = response = 0.0
    for at in range(len(positions)):
        weight += by_position[positions[at], WEIGHT]
        response += by_position[positions[at], RESPONSE]
    return weight, response


@helper
def cut_by_mean(
    column: SortedColumn, targets: Targets, weight: float, search: Search, to_beat: float
) -> Cut:
    """Least squares, which on a 0/1 target is half of Gini."""
    order, by_position = column.order, targets.by_position
    mean = targets.sums[2, 0] / weight
    gain, left_rows = to_beat, 0
    bar = (gain + search.tolerance) / weight
    at, last = np.uint64(search.min_leaf - 1), np.uint64(len(order) - search.min_leaf)
    left_weight, left_sum = add_up(by_position, order[:at])
    while at < last:
        left_weight += by_position[order[at], WEIGHT]
        left_sum += by_position[order[at], RESPONSE]
        at += np.uint64(1)
        gap, spread = left_sum - mean * left_weight, left_weight * (weight - left_weight)
        if gap * gap > bar * spread:
            end = run_end(column, int64(at) - 1)
            if end > int64(at):
                tied_weight, tied_sum = add_up(by_position, order[at : end - 1])
                left_weight, left_sum = left_weight + tied_weight, left_sum + tied_sum
                at = np.uint64(end - 1)
            elif has_weight(weight - left_weight, weight):
                gain, left_rows = weight * gap * gap / spread, end
                bar = (gain + search.tolerance) / weight
    return Cut(gain, left_rows)


@inline
def _x_log_x(table: Floats, x: float) -> float:
    return float(table[np.uint64(x)]) if len(table) else x_log_x(x)


@helper
def cut_by_classes(
    column: SortedColumn, targets: Targets, weight: float, search: Search, to_beat: float
) -> Cut:
    """Each row updates the two sides' pools, so the cost does not grow with the classes."""
    order, criterion, table = column.order, search.criterion, targets.x_log_x
    left, right = targets.sums[1], targets.sums[2]
    left_weight, left_pool, right_pool = 0.0, 0.0, pooled(criterion, right)
    whole = purity(criterion, right_pool, weight)
    best, left_rows = whole + to_beat, 0
    next_cut = search.min_leaf
    for at in range(len(order) - search.min_leaf):
        moving = targets.by_position[order[at], WEIGHT]
        label = np.uint64(targets.by_position[order[at], RESPONSE])
        had_left, had_right = left[label], right[label]
        has_left, has_right = had_left + moving, had_right - moving
        left[label], right[label] = has_left, has_right
        left_weight += moving
        right_weight = weight - left_weight
        if criterion == SQUARES:
            left_pool += moving * (had_left + has_left)
            right_pool -= moving * (had_right + has_right)
            found = (left_pool * right_weight + right_pool * left_weight) / (
                left_weight * right_weight
            )
        elif criterion == ENTROPY:
            left_pool += _x_log_x(table, has_left) - _x_log_x(table, had_left)
            right_pool += _x_log_x(table, has_right) - _x_log_x(table, had_right)
            sizes = _x_log_x(table, left_weight) + _x_log_x(table, right_weight)
            found = left_pool + right_pool - sizes
        else:
            left_pool = max(left_pool, has_left)
            if had_right == right_pool:
                right_pool = pooled(criterion, right)
            found = left_pool + right_pool
        if at + 1 >= next_cut and found > best + search.tolerance:
            next_cut = run_end(column, at)
            if next_cut == at + 1 and has_weight(right_weight, weight):
                # Afresh, because rounding in the pool swamps a side of very little weight.
                right_pool = (
                    pooled(criterion, right) if right_weight < 1e-4 * weight else right_pool
                )
                found = purity(criterion, left_pool, left_weight)
                found += purity(criterion, right_pool, right_weight)
                if found > best + search.tolerance:
                    best, left_rows = found, next_cut
    return Cut(best - whole, left_rows)


@helper
def total_levels(column: SortedColumn, targets: Targets, levels: Levels) -> int:
    """Add up each level that occurs in the node, and return how many do."""
    count = start = int64(0)
    while start < len(column.order):
        run = column.order[start : run_end(column, start)]
        sums = levels.sums[count]
        weight, response = add_up(targets.by_position, run)
        if len(sums) == 1:
            sums[0] = response
        else:
            for index in range(len(sums)):
                sums[index] = 0.0
            for at in range(len(run)):
                _add_row(sums, targets, run[at], 1.0)
        levels.level[count] = value_at(column, start)
        levels.rows[count], levels.weight[count] = len(run), weight
        count += 1
        start += len(run)
    return count
