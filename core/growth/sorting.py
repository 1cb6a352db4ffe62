"""Sorting a node's levels without allocating."""

import numpy as np

from core.arrays import Floats, Ints
from core.growth.chance import bits_at
from core.kernels import helper, inline, int64

_COUNTING_LIMIT = 128
_INSERTION_LIMIT = 6


@helper
def sort_by_key(order: Ints, key: Floats, count: int) -> None:
    """Fill `order` with the first indexes by ascending key; equal keys keep their order."""
    if count <= _COUNTING_LIMIT:
        # Counting the smaller keys is quadratic, but vectorised and free of branches.
        for index in range(count):
            place, own = 0, key[index]
            for other in range(count):
                place += (key[other] < own) | ((key[other] == own) & (other < index))
            order[place] = index
        return
    for index in range(count):
        order[index] = index
    # Quicksort without a stack: a pivot whose right side is still to do is stored as ~index.
    low = int64(0)
    while low < count:
        high = low
        while high < count and order[high] >= 0:
            high += 1
        while high - low > _INSERTION_LIMIT:
            high = low + _partition(order[low:high], key)
            order[high] = ~order[high]
        _insertion_sort(order[low:high], key)
        if high < count:
            order[high] = ~order[high]
        low = high + 1


@inline
def _is_before(key: Floats, index: int, other: int) -> bool:
    own, others = key[np.uint32(index)], key[np.uint32(other)]
    return bool((own < others) | ((own == others) & (index < other)))


@inline
def _partition(order: Ints, key: Floats) -> int:
    """Around a pivot from a scrambled place, which no usual order of keys defeats. No branches."""
    last, chosen = len(order) - 1, bits_at(np.uint64(order[0]), np.uint64(len(order)))
    chosen %= np.uint64(len(order))
    pivot, before = order[chosen], np.uint64(0)
    order[chosen] = order[last]
    for at in range(last):
        index = order[at]
        order[at] = order[before]
        order[before] = index
        before += np.uint64(_is_before(key, index, pivot))
    order[last] = order[before]
    order[before] = pivot
    return int64(before)


@inline
def _insertion_sort(order: Ints, key: Floats) -> None:
    for end in range(1, len(order)):
        moving, at = order[end], end
        while at and _is_before(key, moving, order[at - 1]):
            order[at] = order[at - 1]
            at -= 1
        order[at] = moving
