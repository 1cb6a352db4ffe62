"""From the totals of a node's occupied bins to a split, and from a split to the node's children.

Missing values are a bin like any other. Among levels it is sorted by its mean; among numbers it is
tried on each side. What a node has not seen, be it a level or a missing value, will follow the
heavier child.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Indexes, Ints
from core.growth.sorting import sort_by_key
from core.kernels import helper, inline
from core.model.coding import Codes

# The columns of a bin's totals.
WEIGHT, RESPONSE, ROWS, CODE = range(4)
NO_GAIN = -1.0


class Sums(NamedTuple):
    weight: float
    response: float
    rows: float


class Split(NamedTuple):
    gain: float
    feature: int
    cut: int  # larger codes go right; of a categorical feature, how many codes are listed
    missing_left: bool  # of a categorical feature: the side of the codes that are not listed
    left: Sums


class SideLimits(NamedTuple):
    rows: float
    weight: float
    l2: float  # added to each side's weight


class Bins(NamedTuple):
    """One feature's occupied bins in one node, and room to sort them."""

    totals: Floats
    spare: Floats
    key: Floats
    order: Ints

    @staticmethod
    def with_room(codes: int, members: tuple[int, ...] = ()) -> "Bins":
        shape = (*members, codes + 16)  # a cache line between one member's and the next
        return Bins(
            np.empty((*shape, 4)), np.empty((*shape, 4)), np.empty(shape), np.empty(shape, np.int32)
        )


@inline
def no_split() -> Split:
    return Split(NO_GAIN, 0, 0, False, Sums(0.0, 0.0, 0.0))


@helper
def sort_by_mean(bins: Bins, count: int, smoothing: float) -> None:
    """Copy the bins to `spare`, in the order in which a categorical feature is cut."""
    totals, spare = bins.totals, bins.spare
    for at in range(count):
        bins.key[at] = totals[at, RESPONSE] / (totals[at, WEIGHT] + smoothing)
    sort_by_key(bins.order, bins.key, count)
    for at in range(count):
        for column in range(4):
            spare[at, column] = totals[np.uint32(bins.order[at]), column]


@inline
def sides_to_try(totals: Floats, categorical: bool) -> int:
    """A scan from the first bin has missing values on the left; one from the second, the right."""
    return 2 if not categorical and totals[0, CODE] == 0 else 1


@inline
def allowed(left_rows: float, left_weight: float, whole: Sums, limits: SideLimits) -> bool:
    rows, weight = (
        min(left_rows, whole.rows - left_rows),
        min(left_weight, whole.weight - left_weight),
    )
    return (rows >= limits.rows) & (weight > limits.weight)


@inline
def best_cut(totals: Floats, whole: Sums, limits: SideLimits, to_beat: float) -> tuple[float, int]:
    """The greatest fall in squared error from sending the first bins left, and how many.

    None go left if no cut beats the given gain. Few do, so the loop divides only for those.
    """
    unsplit, both = whole.response**2 / (whole.weight + limits.l2), whole.weight + 2 * limits.l2
    best, count = unsplit + to_beat, 0
    left, response, rows = limits.l2, 0.0, 0.0
    for at in range(len(totals) - 1):
        left += totals[at, WEIGHT]
        response += totals[at, RESPONSE]
        rows += totals[at, ROWS]
        right = both - left
        explained = response**2 * right + (whole.response - response) ** 2 * left
        if explained > best * (left * right) and allowed(rows, left - limits.l2, whole, limits):
            best, count = explained / (left * right), at + 1
    return max(best - unsplit, 0.0), count


@inline
def _left_sums(totals: Floats) -> Sums:
    weight = response = rows = 0.0
    for at in range(len(totals)):
        weight += totals[at, WEIGHT]
        response += totals[at, RESPONSE]
        rows += totals[at, ROWS]
    return Sums(weight, response, rows)


@inline
def number_split(
    totals: Floats, first: int, count: int, whole: Sums, feature: int, gain: float
) -> Split:
    """The split that sends `count` bins from `first` left, cut midway to the next bin."""
    left = _left_sums(totals[first : first + count])
    missing_left = first == 0 and (totals[0, CODE] == 0 or 2 * left.weight >= whole.weight)
    below, above = totals[first + count - 1, CODE], totals[first + count, CODE]
    return Split(gain, feature, int(below + above - 1) >> 1 if below else 0, missing_left, left)


@helper
def level_split(
    totals: Floats, count: int, whole: Sums, feature: int, gain: float, listed: Ints, pooled: bool
) -> Split:
    """The split that sends `count` bins left. It lists the codes of its lighter side.

    If rare levels are `pooled` with the missing values, their side is the one that is not listed.
    """
    left = _left_sums(totals[:count])
    others_left = 2 * left.weight >= whole.weight
    for at in range(len(totals) if pooled else 0):
        if totals[at, CODE] == 0:
            others_left = at < count
    side = totals[count:] if others_left else totals[:count]
    for at in range(len(side)):
        listed[at] = side[at, CODE]
    return Split(gain, feature, len(side), others_left, left)


@helper
def mark(listed: Ints, marks: Flags, value: bool) -> None:
    for at in range(len(listed)):
        marks[np.uint32(listed[at])] = value


@inline
def divide(
    rows: Indexes, column: Codes, stride: int, split: Split, marks: Flags, spare: Indexes
) -> int:
    """Put the left rows first, in their order. A categorical split passes its marked codes."""
    lefts = rights = np.uint64(0)
    # Taking one from a missing value's 0 wraps it round to the highest code.
    wrap = np.uint32(not split.missing_left)
    cut, step = np.uint32(split.cut - wrap), np.uint64(stride)
    for at in range(len(rows)):
        row = rows[at]
        code = column[row * step]
        right = marks[code] == split.missing_left if len(marks) else np.uint32(code - wrap) > cut
        rows[lefts] = spare[rights] = row
        lefts += np.uint64(not right)
        rights += np.uint64(right)
    right_rows = rows[lefts:]
    for at in range(len(right_rows)):
        right_rows[at] = spare[at]
    return len(rows) - len(right_rows)
