"""Where to cut a feature: at the largest standardised statistic of any column of the target."""

import math
from typing import NamedTuple

from core.arrays import Flags, Floats, Ints
from core.growth.conditional.samples import Groups, Sample
from core.growth.sorting import sort_by_key
from core.kernels import helper, inline, int64

# A statistic beats another only by this factor, so that rounding never picks a split.
CLEARLY = 1 + 1e-10
# Levels are ordered once per class while orders times levels and cells stay within this.
ORDERING_BUDGET = 2**18
_FEWEST_ORDERS = 4
_FEW_COLUMNS = 4


class Cut(NamedTuple):
    score: float  # the squared standardised statistic, over the weight less one
    left_groups: int  # zero if no cut is allowed


@inline
def _score(sample: Sample, column: int, left_weight: float) -> float:
    gap, variance = sample.sums[column] - left_weight * sample.mean[column], sample.variance[column]
    return float(gap * gap / variance) if variance > 0.0 else 0.0


@helper
def _cut_in_order(groups: Groups, count: int, sample: Sample, weight: float, least: float) -> Cut:
    """Each side needs a weight of `least`.

    Between two groups that hold a class, its statistic is quasi-convex in the left weight and so
    peaks at an end. An inner cut therefore looks only at the classes on either side of it.
    """
    order, start, sums = groups.order, groups.cell_start, sample.sums
    best, left_groups, left_weight = 0.0, int64(0), 0.0
    for at in range(count - 1):
        group, following = order[at], order[at + 1]
        for cell in range(start[group], start[group + 1]):
            sums[groups.column[cell]] += groups.total[cell]
        is_first = left_weight < least
        left_weight += groups.weight[group]
        right_weight = weight - left_weight
        if min(left_weight, right_weight) < least:
            continue
        found = 0.0
        if len(sums) <= _FEW_COLUMNS or is_first or right_weight - groups.weight[following] < least:
            for column in range(len(sums)):
                found = max(found, _score(sample, column, left_weight))
        else:
            for near in (group, following):
                for cell in range(start[near], start[near + 1]):
                    found = max(found, _score(sample, int64(groups.column[cell]), left_weight))
        found /= left_weight * right_weight
        if found > best * CLEARLY:
            best, left_groups = found, at + 1
    for column in range(len(sums)):
        sums[column] = 0.0
    return Cut(best, left_groups)


@helper
def cut_values(groups: Groups, count: int, sample: Sample, weight: float, least: float) -> Cut:
    for group in range(count):
        groups.order[group] = group
    return _cut_in_order(groups, count, sample, weight, least)


@helper
def cut_levels(
    groups: Groups,
    count: int,
    sample: Sample,
    weight: float,
    least: float,
    classes: Ints,
    left: Flags,
) -> bool:
    """Mark the levels that go left, if a cut is allowed. `classes` is scratch space."""
    width, best = len(sample.mean), 0.0
    sort_by_key(classes, sample.mean, width)
    orders = max(_FEWEST_ORDERS, ORDERING_BUDGET // (count + int64(groups.cell_start[count])))
    for rank in range(min(orders, width)):
        column = int64(classes[width - 1 - rank])  # heaviest first
        if not sample.variance[column] > 0.0:
            continue
        _standardise(groups, count, column, sample.mean[column], weight, groups.key)
        sort_by_key(groups.order, groups.key, count)
        cut = _cut_in_order(groups, count, sample, weight, least)
        if cut.score > best * CLEARLY:
            best = cut.score
            for at in range(count):
                left[groups.order[at]] = at < cut.left_groups
    return best > 0.0


@helper
def _standardise(
    groups: Groups, count: int, column: int, mean: float, weight: float, key: Floats
) -> None:
    """Each level's statistic against all the others, negated so that the largest sorts first."""
    for group in range(count):
        size, total = groups.weight[group], 0.0
        for cell in range(groups.cell_start[group], groups.cell_start[group + 1]):
            total += groups.total[cell] * (groups.column[cell] == column)
        key[group] = (size * mean - total) / math.sqrt(size * max(weight - size, 1e-16 * weight))


@helper
def threshold_after(groups: Groups, cut: Cut) -> float:
    """The last value on the left must lie below the threshold, and no larger one may."""
    return math.nextafter(groups.value[cut.left_groups - 1], math.inf)
