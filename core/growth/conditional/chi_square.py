"""The chi-square distribution's upper tail. A kernel that called SciPy's could not be cached."""

import math

from core.kernels import helper

_PRECISION = 4e-16
_MOST_TERMS = 1_000_000  # a few times the square root of df are needed


@helper
def upper_tail(statistic: float, df: float) -> float:
    """The regularised incomplete gamma function, by its series or its continued fraction."""
    if statistic <= 0.0:
        return 1.0
    shape, x = df / 2, statistic / 2
    factor = math.exp(shape * math.log(x) - x - math.lgamma(shape))
    if x < shape + 1:
        term = total = 1 / shape
        while term > _PRECISION * total:
            shape += 1
            term *= x / shape
            total += term
        return 1 - factor * total
    # Lentz's method: `above` and `below` are ratios of successive numerators and denominators.
    base = x + 1 - shape
    above, below, total = math.inf, 1 / base, 1 / base
    for step in range(1, _MOST_TERMS if factor else 0):
        numerator = step * (shape - step)
        base += 2
        above, below = base + numerator / above, 1 / (base + numerator * below)
        total *= above * below
        if abs(above * below - 1) < _PRECISION:
            break
    return factor * total
