"""Sorting a node's few levels without allocating."""

from core.arrays import Floats, Ints
from core.kernels import helper

_COUNTING_LIMIT = 128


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
    gap = 1
    while gap < count // 4:
        gap = 3 * gap + 1
    while gap:  # Shell sort
        for end in range(gap, count):
            moving, at = order[end], end
            while at >= gap:
                other = order[at - gap]
                if key[other] < key[moving] or (key[other] == key[moving] and other < moving):
                    break
                order[at] = other
                at -= gap
            order[at] = moving
        gap //= 3
