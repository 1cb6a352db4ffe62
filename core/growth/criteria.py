"""Impurity measures (Breiman, Friedman, Olshen and Stone, 1984).

A group's purity is its weighted impurity, negated, up to a term that no split changes. A split's
gain is the purity of its two sides less that of the whole. Each class adds a term, the terms are
pooled, and the pool and the weight give the purity, so a scan can update one class at a time.
"""

import numpy as np

from core.arrays import Floats
from core.kernels import inline

# SQUARES is Gini on class weights, and squared error on a single weighted sum.
SQUARES, ENTROPY, MISCLASSIFICATION = 0, 1, 2

# Gains closer than this share of a node's scale are tied, so rounding never picks a split.
TIE = 1e-12


@inline
def x_log_x(x: float) -> float:
    return x * float(np.log(x)) if x > 0.0 else 0.0


@inline
def pooled(criterion: int, sums: Floats) -> float:
    pool = 0.0
    if criterion == SQUARES:
        for index in range(len(sums)):
            pool += sums[index] * sums[index]
    elif criterion == ENTROPY:
        for index in range(len(sums)):
            pool += x_log_x(sums[index])
    else:
        for index in range(len(sums)):
            pool = max(pool, sums[index])
    return pool


@inline
def purity(criterion: int, pool: float, weight: float) -> float:
    if criterion == SQUARES:
        return pool / weight
    if criterion == ENTROPY:
        return pool - x_log_x(weight)
    return pool


@inline
def has_weight(side: float, whole: float) -> bool:
    """A side found by subtraction may be nothing but rounding error."""
    return side > TIE * whole
