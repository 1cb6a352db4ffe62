"""The linear algebra of a design matrix that is read in blocks of rows.

The blocks have a fixed size and are added up in order, so nothing depends on the threads.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from core.arrays import Floats, Longs
from core.learners.linear.design import Design

_BLOCK_ROWS = 8192
_REFLECTED_ROWS = 512  # at a time, so that they stay in the cache
_KEPT_CELLS = 2**25  # a larger matrix is made again for each pass
# Cross-products square the condition number. Below this eigenvalue they lose too many digits.
_WELL_CONDITIONED = 1e-7
# As in R's lm: a column is aliased if the earlier ones leave less than this share of its length.
_ALIASED = 1e-7


class Columns:
    """The intercept, as column 0, and the design's centred terms; or only those in `chosen`."""

    def __init__(self, design: Design, values: Floats) -> None:
        self._design, self._values = design, values
        self.chosen: Longs = np.arange(1 + len(design))
        self._kept: list[tuple[slice, Floats]] | None = None
        if len(self.chosen) * values.shape[1] <= _KEPT_CELLS:
            self._kept = list(self.blocks())

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Rows, and all their [column, row] values."""
        if self._kept is not None:
            yield from self._kept
            return
        for low in range(0, self._values.shape[1], _BLOCK_ROWS):
            rows = slice(low, low + _BLOCK_ROWS)
            block = np.ones((1 + len(self._design), len(self._values[0, rows])))
            self._design.matrix(self._values[:, rows], block[1:])
            yield rows, block

    def padded(self, coefficients: Floats) -> Floats:
        """With 0 for the columns that are not chosen."""
        every = np.zeros(1 + len(self._design))
        every[self.chosen] = coefficients
        return every

    def scores(self, coefficients: Floats) -> Floats:
        every = self.padded(coefficients)
        return np.concatenate([every @ block for _, block in self.blocks()])

    def products(self, by_row: Floats) -> Floats:
        """Each column's inner product with a vector."""
        total: Floats = np.sum([block @ by_row[rows] for rows, block in self.blocks()], axis=0)
        return total[self.chosen]

    def triangle(self, weights: Floats, ridge: Floats | None = None) -> Floats:
        """An upper triangle R for which R'R is X'WX plus `ridge` on the diagonal.

        By Cholesky where that is accurate, and else by Householder reflections.
        """
        roots, ridge = np.sqrt(weights), np.zeros(len(self.chosen)) if ridge is None else ridge
        gram = np.diag(ridge)
        for block in self._weighted(roots):
            gram += block @ block.T
        lengths = np.sqrt(gram.diagonal())
        if lengths.all():
            cosines = gram / lengths / lengths[:, None]
            if np.linalg.eigvalsh(cosines)[0] > _WELL_CONDITIONED:
                return np.asarray(np.linalg.cholesky(cosines).T * lengths)
        triangle = np.diag(np.sqrt(ridge))
        size = max(_REFLECTED_ROWS, 4 * len(triangle))
        for block in self._weighted(roots):
            for low in range(0, block.shape[1], size):
                stacked = np.hstack([triangle.T, block[:, low : low + size]]).T
                triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
        return triangle

    def _weighted(self, roots: Floats) -> Iterator[Floats]:
        for rows, block in self.blocks():
            yield (block if len(self.chosen) == len(block) else block[self.chosen]) * roots[rows]


def solve(triangle: Floats, right: Floats) -> Floats:
    """x in R'R x = right."""
    halfway = solve_triangular(triangle, right, trans="T", check_finite=False)
    return np.asarray(solve_triangular(triangle, halfway, check_finite=False), np.float64)


def standard_deviations(triangle: Floats, contrasts: Floats) -> Floats:
    """Of each row of `contrasts` times estimates whose covariance is the inverse of R'R."""
    return np.asarray(np.linalg.norm(solve_triangular(triangle, contrasts.T, trans="T"), axis=0))


class Independent(NamedTuple):
    columns: Longs
    triangle: Floats  # of those alone
    aliased: dict[int, list[int]]  # each other column, and the earlier terms that make it up


def independent(triangle: Floats, means: Floats) -> Independent:
    """Keep each column, in order, unless the earlier ones determine it. `means` were taken off."""
    lengths, count = np.linalg.norm(triangle, axis=0), len(triangle)
    # A value with a large offset was rounded before it was centred.
    rounding = np.finfo(np.float64).eps * np.abs(means) * lengths[0]
    basis, reduced = np.zeros((2, count, count))
    kept, aliased = list[int](), dict[int, list[int]]()
    for column in range(count):
        rank, rest = len(kept), triangle[:, column].copy()
        within = np.zeros(rank)
        for _ in range(2):  # Gram-Schmidt is accurate only when repeated
            along = basis[:rank] @ rest
            rest -= along @ basis[:rank]
            within += along
        sizes = np.abs(solve_triangular(reduced[:rank, :rank], within, check_finite=False))
        left = np.linalg.norm(rest)
        if left > _ALIASED * lengths[column] + rounding[column] + sizes @ rounding[kept]:
            basis[rank], reduced[:rank, rank], reduced[rank, rank] = rest / left, within, left
            kept.append(column)
        else:
            parts = np.flatnonzero(sizes * lengths[kept] > 1e-5 * lengths[column])
            aliased[column] = [kept[part] for part in parts if part]
    return Independent(np.array(kept), reduced[: len(kept), : len(kept)], aliased)
