"""Short names for the array types that the core passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]
# Unsigned, so that kernels index with them without a test for negative values.
Indexes = NDArray[np.uint32]
Words = NDArray[np.uint64]


def sum_by(group: NDArray[np.integer], values: Floats, groups: int) -> Floats:
    """Add up the values of each group."""
    return np.asarray(np.bincount(group, values, groups), np.float64)


def aligned_zeros(count: int) -> Floats:
    """Starting on a cache line, so that no small vector in it straddles two."""
    padded = np.zeros(count + 8)
    skipped = -padded.ctypes.data % 64 // 8
    return padded[skipped : skipped + count]
