"""Random numbers inside kernels, by SplitMix64 (Steele, Lea and Flood, 2014)."""

import numpy as np
from numpy.typing import NDArray

from core.kernels import inline

_STEP = np.uint64(0x9E3779B97F4A7C15)


@inline
def bits_at(seed: np.uint64, place: np.uint64) -> np.uint64:
    """Any place of a seed's sequence, without the places before it."""
    mixed = seed + place * _STEP
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.uint64(mixed ^ (mixed >> np.uint64(31)))


@inline
def uniform(bits: np.uint64) -> float:
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@inline
def draw(state: NDArray[np.uint64]) -> float:
    """The next number in [0, 1). The state is one word."""
    state[0] += _STEP
    return uniform(bits_at(state[0], np.uint64(0)))


@inline
def draw_below(state: NDArray[np.uint64], limit: int) -> np.uint32:
    return np.uint32(draw(state) * limit)
