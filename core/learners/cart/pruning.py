"""Exact weakest-link pruning (Breiman et al., 1984, chapter 10).

A split's complexity is the price per split, as a share of the root's risk, from which the cheapest
subtree does without it. Complexities never rise along a path, so one array holds the whole nested
sequence of subtrees.
"""

import numpy as np

from core.arrays import Flags, Floats, Ints
from core.kernels import kernel

# Relative differences below this are rounding.
ROUNDING = 1e-10


def complexities(right: Ints, risk: Floats, unit: float) -> Floats:
    """Each node's complexity, as a share of `unit`; zero in a leaf."""
    price, saving, end = np.zeros(len(right)), np.zeros(len(right)), np.empty_like(right)
    _weakest_links(right, risk, saving, end, price)
    # Splits that are level but for rounding leave the sequence together.
    distinct, index = np.unique(price, return_inverse=True)
    is_highest = np.append(distinct[1:] > distinct[:-1] * (1 + ROUNDING), True)
    highest = np.flatnonzero(is_highest)
    merged: Floats = distinct[highest[np.searchsorted(highest, index)]] / unit
    return merged


@kernel
def _weakest_links(right: Ints, risk: Floats, saving: Floats, end: Ints, price: Floats) -> None:
    """A split's price is the most risk saved per split by any subtree that starts with it.

    That subtree holds exactly the splits below whose own price is higher, so raising a guess to
    the mean saving of those splits reaches it in a few rounds (Dinkelbach's method).
    """
    for node in range(len(right) - 1, -1, -1):
        end[node] = node + 1
        if right[node] == 0:
            continue
        end[node] = end[right[node]]
        saved = risk[node] - risk[node + 1] - risk[right[node]]
        saving[node] = saved if saved > ROUNDING * risk[node] else 0.0
        guess, mean = -1.0, saving[node]
        while mean > guess:
            guess, total, splits, below = mean, saving[node], 1, node + 1
            while below < end[node]:
                if price[below] > guess:
                    total, splits, below = total + saving[below], splits + 1, below + 1
                else:
                    below = end[below]
            mean = total / splits
        price[node] = guess
    for node in range(len(right)):
        if right[node]:
            price[node + 1] = min(price[node + 1], price[node])
            price[right[node]] = min(price[right[node]], price[node])


def splits_kept(complexity: Floats, cp: float | Floats) -> Flags:
    """A split whose complexity equals cp goes."""
    return complexity > cp * (1 + ROUNDING)
