"""The terms of a penalised fit, and the passes over their rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Flags, Floats, Longs
from core.kernels import kernel
from core.learners.linear.lasso_descent import add_multiple, dot

_BLOCK_CELLS = 1 << 17
_ROWS_IN_CACHE = 2048
_ROWS_FOR_MEDIAN = 101


class Terms(NamedTuple):
    """Both are [term, row]. The flags are numbered after the numbers."""

    numbers: Floats
    flags: NDArray[np.uint8]

    @property
    def total(self) -> int:
        return len(self.numbers) + len(self.flags)

    def times(self, terms: Longs, vector: Floats) -> Floats:
        """Each term's inner product with a vector over the rows."""
        products = np.empty(len(terms))
        _products(self, terms, vector, products)
        return products

    def combined(self, terms: Longs, coefficients: Floats, intercept: float) -> Floats:
        scores = np.full(self.numbers.shape[1], intercept)
        _add_terms(self, terms, coefficients, scores)
        return scores

    def moments(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each term's weighted sum, and its weighted sum of squares."""
        sums, squares = np.empty((2, self.total))
        _moments(self, weights, np.empty(len(weights)), sums, squares)
        return sums, squares

    def block(self, terms: Longs, rows: slice, centres: Floats, factors: Floats) -> Floats:
        """[term, row]: the terms less their centres, times a factor for each of these rows."""
        block = np.empty((len(terms), len(factors)))
        _fill_block(self, terms, rows.start, centres, factors, block)
        return block


def row_blocks(rows: slice, terms: int) -> Iterator[slice]:
    size = max(512, _BLOCK_CELLS // max(terms, 1))
    return (slice(low, min(low + size, rows.stop)) for low in range(rows.start, rows.stop, size))


def rough_median(values: Floats) -> Floats:
    """Along the last axis. Unlike a mean, it stays among the bulk whichever rows are left out."""
    sample = np.sort(values[..., :: max(1, values.shape[-1] // _ROWS_FOR_MEDIAN)])
    return sample[..., sample.shape[-1] // 2].copy()


def conditioned(numbers: Floats, flags: Flags | None, order: Longs) -> tuple[Terms, Floats, Floats]:
    """The rows in that order as (value - centre) / unit, with each term's centre and unit.

    Sums of squares then neither overflow nor cancel.
    """
    flags = np.empty((0, len(order)), np.bool_) if flags is None else flags.take(order, axis=1)
    terms = Terms(np.empty(numbers.shape), flags.view(np.uint8))
    centres, units = np.zeros(terms.total), np.ones(terms.total)
    centres[: len(numbers)] = rough_median(numbers)
    largest = np.maximum(numbers.max(axis=1), -numbers.min(axis=1))
    units[: len(numbers)] = np.ldexp(0.5, np.maximum(np.frexp(largest)[1], -1000))
    numbers = np.ascontiguousarray(numbers, np.float64)
    _condition(numbers, order.astype(np.uint32), centres, units, terms.numbers)
    return terms, centres, units


@kernel
def _condition(
    numbers: Floats, order: NDArray[np.uint32], centres: Floats, units: Floats, out: Floats
) -> None:
    for term in range(len(numbers)):
        source, target, factor = numbers[term], out[term], 1 / units[term]
        centre = centres[term] * factor
        for row in range(len(order)):
            target[row] = source[order[row]] * factor - centre


@kernel
def _products(data: Terms, terms: Longs, vector: Floats, out: Floats) -> None:
    numbers, flags = data
    for i, term in enumerate(terms):
        flag = term - len(numbers)
        out[i] = dot(numbers[term], vector) if flag < 0 else dot(flags[flag], vector)


@kernel
def _add_terms(data: Terms, terms: Longs, coefficients: Floats, scores: Floats) -> None:
    numbers, flags = data
    for low in range(0, len(scores), _ROWS_IN_CACHE):
        high = low + _ROWS_IN_CACHE
        for i, term in enumerate(terms):
            if coefficients[i] == 0.0:
                continue
            if term < len(numbers):
                add_multiple(scores[low:high], coefficients[i], numbers[term][low:high])
            else:
                add_multiple(
                    scores[low:high], coefficients[i], flags[term - len(numbers)][low:high]
                )


@kernel
def _moments(data: Terms, weights: Floats, weighted: Floats, sums: Floats, squares: Floats) -> None:
    numbers, flags = data
    for term in range(len(numbers)):
        values = numbers[term]
        for row in range(len(values)):
            weighted[row] = values[row] * weights[row]
        sums[term], squares[term] = dot(values, weights), dot(values, weighted)
    for flag in range(len(flags)):
        sums[len(numbers) + flag] = squares[len(numbers) + flag] = dot(flags[flag], weights)


@kernel
def _fill_block(
    data: Terms, terms: Longs, low: int, centres: Floats, factors: Floats, block: Floats
) -> None:
    numbers, flags = data
    for i, term in enumerate(terms):
        target, centre = block[i], centres[i]
        if term < len(numbers):
            values = numbers[term][low:]
            for row in range(len(factors)):
                target[row] = (values[row] - centre) * factors[row]
        else:
            marks = flags[term - len(numbers)][low:]
            for row in range(len(factors)):
                target[row] = (marks[row] - centre) * factors[row]
