"""One member's part of each step in the growth of a boosted tree."""

import numpy as np

from core.arrays import Flags, Floats, Ints, Longs
from core.growth.binned.boosting_state import (
    HISTOGRAM,
    LARGER,
    LEFT_CHILD,
    NOBODY,
    NODE,
    NODE_COUNT,
    SAMPLE_SEED,
    SCORE,
    SMALLER,
    STEP,
    Frontier,
    Settings,
    Shards,
    State,
    bins_of,
    store,
    stored,
)
from core.growth.binned.gradients import Objective, add_to_rows, find_gradients
from core.growth.binned.histograms import (
    Units,
    add_rows,
    collect,
    node_sums,
    occupied_bins,
    round_gradients,
    units_for,
)
from core.growth.binned.splits import (
    Bins,
    SideLimits,
    Sums,
    best_cut,
    divide,
    level_split,
    no_split,
    number_split,
    sides_to_try,
    sort_by_mean,
)
from core.growth.chance import bits_at, uniform
from core.kernels import helper, inline, int64
from core.model.coding import Codes

FIND_GRADIENTS, START_ROOT, DIVIDE, SEARCH, UPDATE, STOP = range(6)

# Sorting levels by their own means fits noise, so a categorical split is held back: rare levels go
# with the missing values, and both the order and the gain are shrunk.
_RARE_LEVEL_ROWS = 10
_LEVEL_SMOOTHING = 10.0


@inline
def do_part(state: State, member: int) -> None:
    binned, first_bin, objective, rounded, settings, shards, frontier, _, orders, _ = state
    step, coding = orders[STEP], binned.coding
    if step == FIND_GRADIENTS:
        low, high = shards.start[member], shards.start[member + 1]
        largest = find_gradients(objective, orders[SCORE], low, high)
        shards.largest[member, 0], shards.largest[member, 1] = largest
    elif step == SEARCH:
        _search(shards, frontier, first_bin, coding.categorical, settings, orders, member)
    elif step == UPDATE:
        _update(shards, frontier, objective, orders, member)
    else:
        if step == START_ROOT:
            _start_root(shards, objective, settings, rounded, orders[SAMPLE_SEED], member)
        else:
            _divide(shards, frontier, binned.by_feature, coding.categorical, orders[NODE], member)
        if orders[SMALLER] != NOBODY:
            sample = shards.ranges[member, orders[SMALLER], 0]
            rows = shards.rows[sample[0] : sample[1]]
            add_rows(binned.by_row, first_bin, rows, rounded, shards.histogram[member])


@inline
def units_of(shards: Shards, settings: Settings) -> Units:
    pull = curvature = 0.0
    for member in range(len(shards.largest)):
        pull = max(pull, shards.largest[member, 0])
        curvature = max(curvature, shards.largest[member, 1])
    return units_for(pull, curvature, settings.count_bits)


@inline
def _chance(seed: int, row: int) -> float:
    return uniform(bits_at(np.uint64(seed), np.uint64(row)))


@helper
def _start_root(
    shards: Shards, objective: Objective, settings: Settings, rounded: Longs, seed: int, member: int
) -> None:
    low, high, subsample = shards.start[member], shards.start[member + 1], settings.subsample
    pull, curvature = objective.pull[low:high], objective.curvature[low:high]
    round_gradients(pull, curvature, units_of(shards, settings), rounded[2 * low :])
    rows, others = shards.rows[low:high], shards.spare[low + member :]
    weights = objective.weights[low:]
    drawn = left_out = np.uint64(0)
    for at in range(len(rows)):
        taken = (weights[at] > 0) & (subsample == 1 or _chance(seed, low + at) < subsample)
        rows[drawn] = others[left_out] = low + at
        drawn += np.uint64(taken)
        left_out += np.uint64(not taken)
    rest = rows[drawn:]
    for at in range(len(rest)):
        rest[at] = others[at]
    root = shards.ranges[member, 0]
    root[0, 0], root[0, 1], root[1, 0], root[1, 1] = low, high - len(rest), high - len(rest), high


@helper
def _divide(
    shards: Shards,
    frontier: Frontier,
    by_feature: Codes,
    categorical: Flags,
    node: int,
    member: int,
) -> None:
    split, left = stored(frontier.splits[node]), frontier.links[node, LEFT_CHILD]
    column, ranges = by_feature[split.feature], shards.ranges[member]
    spare = shards.spare[shards.start[member] + member :]
    marks = frontier.marks[: len(frontier.marks) * categorical[split.feature]]
    for part in range(2):
        low, high = ranges[node, part, 0], ranges[node, part, 1]
        middle = low + divide(shards.rows[low:high], column, int64(1), split, marks, spare)
        ranges[left, part, 0], ranges[left, part, 1] = low, middle
        ranges[left + 1, part, 0], ranges[left + 1, part, 1] = middle, high


@helper
def _search(
    shards: Shards,
    frontier: Frontier,
    first_bin: Longs,
    categorical: Flags,
    settings: Settings,
    orders: Longs,
    member: int,
) -> None:
    """Complete the new nodes' histograms for this member's features, and offer their splits."""
    units, bins, limits = units_of(shards, settings), bins_of(shards, member), settings.limits
    histograms, links, larger = frontier.histograms, frontier.links, orders[LARGER]
    own = histograms[links[orders[SMALLER], HISTOGRAM]]
    other = own[:0] if larger == NOBODY else histograms[links[larger, HISTOGRAM]]
    offers, listed = shards.splits[member], shards.listed[member]
    store(no_split(), offers[0])
    store(no_split(), offers[1])
    own_sums = other_sums = Sums(0.0, 0.0, 0.0)
    for feature in range(shards.first_feature[member], shards.first_feature[member + 1]):
        low, high = 2 * first_bin[feature], 2 * first_bin[feature + 1]
        collect(shards.histogram, low, high, own, other)
        if feature == shards.first_feature[member]:
            own_sums = node_sums(own[low:high], units)
            other_sums = node_sums(other[low:high], units)
        for child in range(2):
            histogram, whole = (other, other_sums) if child else (own, own_sums)
            if whole.rows >= 2 * limits.rows:
                rarest = _RARE_LEVEL_ROWS if categorical[feature] else 1
                count = occupied_bins(histogram[low:high], units, rarest, bins.totals)
                room = listed[child, : count * categorical[feature]]
                _offer(bins, count, feature, whole, limits, offers[child], room)


@inline
def _offer(
    bins: Bins,
    count: int,
    feature: int,
    whole: Sums,
    limits: SideLimits,
    best: Floats,
    listed: Ints,
) -> None:
    totals, categorical = bins.totals[:count], len(listed) > 0
    if categorical and count > 2:
        sort_by_mean(bins, count, _LEVEL_SMOOTHING)
        totals = bins.spare[:count]
        limits = SideLimits(limits.rows, limits.weight, limits.l2 + _LEVEL_SMOOTHING)
    for first in range(sides_to_try(totals, categorical)):
        # Well clear of rounding, which would otherwise tell which features a member searched.
        to_beat = max(0.999 * best[0], 1e-9 * whole.response**2 / (whole.weight + limits.l2))
        gain, left = best_cut(totals[first:], whole, limits, to_beat)
        if left == 0 or gain <= best[0]:
            continue
        if categorical:
            store(level_split(totals, left, whole, feature, gain, listed, True), best)
        else:
            store(number_split(totals, first, left, whole, feature, gain), best)


@helper
def _update(
    shards: Shards, frontier: Frontier, objective: Objective, orders: Longs, member: int
) -> None:
    ranges = shards.ranges[member]
    for node in range(orders[NODE_COUNT]):
        for part in range(2 if frontier.links[node, LEFT_CHILD] == NOBODY else 0):
            rows = shards.rows[ranges[node, part, 0] : ranges[node, part, 1]]
            add_to_rows(objective, orders[SCORE], rows, frontier.value[node])
