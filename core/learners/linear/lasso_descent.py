"""Minimise a quadratic plus the elastic-net penalty.

Sweeps of coordinate descent (Friedman, Hastie and Tibshirani, 2010) find which coefficients are
not zero. Between sweeps, conjugate gradients move those together, because one coordinate at a
time crawls where terms are correlated.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numba import types
from numba.extending import intrinsic

from core.arrays import Floats, Longs
from core.kernels import helper, inline, kernel

_MAX_SWEEPS = 200
_MAX_CONJUGATE_STEPS = 200


class Curvature(NamedTuple):
    """The quadratic's matrix H, or if `factored` a matrix Z with H = ZZ'."""

    matrix: Floats
    diagonal: Floats  # of H; positive
    factored: bool


class _Descent(NamedTuple):
    slopes: Floats  # downhill, at the start
    l1: Floats
    l2: Floats
    coefficients: Floats
    moved: Floats  # the matrix's rows, each times its coefficient's change since the start


def descend(
    curvature: Curvature, slopes: Floats, l1: Floats, l2: Floats, start: Floats, threshold: float
) -> tuple[Floats, bool]:
    """The minimum, and whether it was reached: a sweep gained no more than `threshold`."""
    count, width = curvature.matrix.shape
    state = _Descent(slopes, l1, l2, start.copy(), np.zeros(width))
    face, scratch = np.empty(count, np.int64), np.empty((3, max(count, width)))
    return state.coefficients, _descend(curvature, state, threshold, face, scratch)


def _emit_sum(_: Any, total: Any, term: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=("reassoc",))

    return types.float64(types.float64, types.float64), emit


# An addition that the compiler may regroup into vector lanes.
_sum = cast(Callable[[float, float], float], intrinsic(_emit_sum))


@inline
def dot(left: Any, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total = _sum(total, left[i] * right[i])
    return total


@inline
def add_multiple(total: Floats, factor: float, values: Any) -> None:
    for i in range(len(values)):
        total[i] += factor * values[i]


@helper
def _bend(curvature: Curvature, term: int, moved: Floats) -> float:
    """One entry of H times a change, given the change times the matrix."""
    return dot(curvature.matrix[term], moved) if curvature.factored else moved[term]


@kernel
def _descend(
    curvature: Curvature, state: _Descent, threshold: float, face: Longs, scratch: Floats
) -> bool:
    _, l1, l2, coefficients, moved = state
    for _sweep in range(_MAX_SWEEPS):
        gain, size = 0.0, 0
        for term in range(len(coefficients)):
            old, diagonal = coefficients[term], curvature.diagonal[term]
            pull = state.slopes[term] - _bend(curvature, term, moved) + diagonal * old
            new = 0.0
            if abs(pull) > l1[term]:
                new = (pull - np.copysign(l1[term], pull)) / (diagonal + l2[term])
                face[size] = term
                size += 1
            if new != old:
                coefficients[term] = new
                add_multiple(moved, new - old, curvature.matrix[term])
                gain += (diagonal + l2[term]) * (new - old) ** 2
        if gain <= threshold:
            return True
        _conjugate_steps(curvature, state, threshold, face[:size], scratch)
    return False


@helper
def _conjugate_steps(
    curvature: Curvature, state: _Descent, threshold: float, face: Longs, scratch: Floats
) -> None:
    """Move the coefficients in `face`, keeping their signs: one that reaches zero stays there."""
    slopes, l1, l2, coefficients, moved = state
    residual, direction, image = scratch[0], scratch[1], scratch[2][: len(moved)]
    for i, term in enumerate(face):
        penalty = np.copysign(l1[term], coefficients[term]) + l2[term] * coefficients[term]
        residual[i], direction[i] = slopes[term] - _bend(curvature, term, moved) - penalty, 0.0
    previous = np.inf
    for _ in range(_MAX_CONJUGATE_STEPS):
        norm = 0.0
        for i, term in enumerate(face):
            if coefficients[term] == 0.0:
                residual[i] = direction[i] = 0.0
            norm += residual[i] ** 2 / (curvature.diagonal[term] + l2[term])
        if norm <= threshold:
            return
        for i in range(len(image)):
            image[i] = 0.0
        fall = bend = 0.0
        room, blocking = np.inf, -1
        for i, term in enumerate(face):
            along = residual[i] / (curvature.diagonal[term] + l2[term])
            along = direction[i] = along + norm / previous * direction[i]
            add_multiple(image, along, curvature.matrix[term])
            fall, bend = fall + along * residual[i], bend + l2[term] * along * along
            if l1[term] > 0 and along * coefficients[term] < 0:
                to_zero = -coefficients[term] / along
                if to_zero < room:
                    room, blocking = to_zero, term
        if curvature.factored:
            bend += dot(image, image)
        else:
            for i, term in enumerate(face):
                bend += direction[i] * image[term]
        step = min(room, fall / bend) if bend > 0 else room
        if not (fall > 0 and step < np.inf):
            return
        add_multiple(moved, step, image)
        for i, term in enumerate(face):
            coefficients[term] += step * direction[i]
            residual[i] -= step * (_bend(curvature, term, image) + l2[term] * direction[i])
        if step == room:
            coefficients[blocking] = 0.0
        previous = norm
