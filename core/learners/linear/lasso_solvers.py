"""Two ways to solve the elastic net at one penalty after another, on one set of rows."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.learners.linear.lasso_descent import Curvature, descend
from core.learners.linear.lasso_terms import Terms, row_blocks

_CONSTANT = 1e-12  # a variance below this share of the mean square is rounding
_RAREST_CLASS = 1e-9
_MIN_ROW_CURVATURE = 1e-14
_ROUNDING = 1e-13  # of a mean log loss
_MAX_NEWTON_STEPS = 200
_MAX_HALVINGS = 40
_MIN_ADMITTED = 32
# Forming the curvature of this many terms takes about as long as one more step would.
_TERMS_PER_STEP = 30
# Curvature falls with the deviance, and too much of it makes steps look small before they are.
_OUTGROWN = 0.7


class Penalty(NamedTuple):
    l1_ratio: float
    scales: Floats | None  # None: each term's standard deviation on the rows fitted


class Solution(NamedTuple):
    intercept: float
    coefficients: Floats  # of `Solver.working`
    deviance: float
    converged: bool


class Solver(ABC):
    """Only the terms in `working` may be non-zero. It grows at its end, and never shrinks."""

    working: Longs
    null: Solution  # the intercept alone

    def __init__(
        self, penalty: Penalty, means: Floats, squares: Floats, slopes: Floats, spread: float
    ) -> None:
        """From the terms' moments and their covariances with the target."""
        variances = squares - means * means
        self.varies = variances > _CONSTANT * squares
        scales = np.sqrt(np.abs(variances)) if penalty.scales is None else penalty.scales
        self.scales = np.where(self.varies, scales, 1.0)
        self.l1 = penalty.l1_ratio * self.scales
        self.l2 = (1 - penalty.l1_ratio) * self.scales**2 / (spread or 1.0)
        # The least penalty at which the lasso keeps no term.
        self.entry = float(np.abs(slopes / self.scales).max(initial=0.0, where=self.varies))

    @abstractmethod
    def solve(self, strength: float, intercept: float, start: Floats, threshold: float) -> Solution:
        """Starting from a guess at the answer."""


class GramSolver(Solver):
    """Least squares from the weighted sums of products of [terms, target, 1], without the rows."""

    def __init__(self, products: Floats, penalty: Penalty) -> None:
        products = products / products[-1, -1]
        means = products[-1, :-1]
        covariances = products[:-1, :-1] - np.outer(means, means)
        variance, slopes = max(float(covariances[-1, -1]), 0.0), covariances[-1, :-1]
        super().__init__(penalty, means[:-1], products.diagonal()[:-2], slopes, variance**0.5)
        kept = self.working = np.flatnonzero(self.varies)
        self.null = Solution(float(means[-1]), np.zeros(len(kept)), variance, True)
        gram = covariances.take(kept, axis=0).take(kept, axis=1)
        self._curvature = Curvature(gram, gram.diagonal().copy(), False)
        self._means, self._slopes = means[kept], slopes[kept]
        self._l1, self._l2 = self.l1[kept], self.l2[kept]

    def solve(self, strength: float, intercept: float, start: Floats, threshold: float) -> Solution:
        gram, l1, l2 = self._curvature.matrix, strength * self._l1, strength * self._l2
        found, converged = descend(
            self._curvature, self._slopes - gram @ start, l1, l2, start, threshold
        )
        # At the minimum, the slope of each non-zero term equals that of its penalty.
        explained = found @ (self._slopes + np.copysign(l1, found) + l2 * found)
        intercept = self.null.intercept - found @ self._means
        return Solution(intercept, found, self.null.deviance - explained, converged)


class _Point(NamedTuple):
    intercept: float
    coefficients: Floats
    fitted: Floats
    deviance: float


class NewtonSolver(Solver):
    """Proximal Newton steps on the rows, for two classes or for too many terms.

    The strong rule (Tibshirani and others, 2012) picks the working terms, and the others are
    checked at the end. Slopes are always exact, so the curvature may be old: it is formed again
    when the extra steps have cost as much as that does, or the fit has outgrown it.
    """

    def __init__(
        self, terms: Terms, outcomes: Floats, weights: Floats, logistic: bool, penalty: Penalty
    ) -> None:
        self._terms, self._outcomes, self._logistic = terms, outcomes, logistic
        self._weights = weights = weights / weights.sum()
        mean = float(weights @ outcomes)
        self._slopes = terms.times(np.arange(terms.total), weights * (outcomes - mean))
        variance = float(weights @ (outcomes - mean) ** 2)
        spread = 1.0 if logistic else variance**0.5
        super().__init__(penalty, *terms.moments(weights), self._slopes, spread)
        if np.ptp(outcomes[weights > 0]) == 0:
            self.entry = 0.0
        if logistic:
            mean = float(np.clip(mean, _RAREST_CLASS, 1 - _RAREST_CLASS))
            mean = float(np.log(mean / (1 - mean)))
        self.working, self._outside = np.empty(0, np.int64), np.flatnonzero(self.varies)
        null = self._at(mean, np.empty(0))
        self.null = Solution(mean, null.coefficients, null.deviance, True)
        self._slopes = self._slopes[self._outside]
        self._strength = 0.0
        self._weigh_rows(null)

    def solve(self, strength: float, intercept: float, start: Floats, threshold: float) -> Solution:
        likely = min(strength, max(2 * strength - self._strength, 0.9 * strength))
        self._strength = strength
        self._admit(likely)
        while True:
            start = np.append(start, np.zeros(len(self.working) - len(start)))
            solution, residuals = self._newton(strength, self._at(intercept, start), threshold)
            self._slopes = self._terms.times(self._outside, residuals)
            if not self._admit(strength):
                return solution
            intercept, start = solution.intercept, solution.coefficients

    def _newton(self, strength: float, point: _Point, threshold: float) -> tuple[Solution, Floats]:
        """The best fit of the working terms, and its weighted residuals."""
        l1, l2 = strength * self.l1[self.working], strength * self.l2[self.working]

        def objective(at: _Point) -> float:
            sizes = np.abs(at.coefficients)
            return float(at.deviance / 2 + sizes @ (l1 + l2 * sizes / 2))

        for steps in range(_MAX_NEWTON_STEPS):
            self._extra_steps += steps > 1
            patience = 0 if self._curvature.factored else len(l1) // _TERMS_PER_STEP
            outgrown = point.deviance < _OUTGROWN * self._deviance_when_weighed
            if self._logistic and (outgrown or self._extra_steps > patience):
                self._weigh_rows(point)
            residuals = self._weights * (self._outcomes - point.fitted)
            # The intercept is solved for apart, by centring the terms.
            lift = float(residuals.sum()) / self._mass
            residuals -= lift * self._row_curvature
            slopes = self._terms.times(self.working, residuals)
            found, reached = descend(self._curvature, slopes, l1, l2, point.coefficients, threshold)
            change = found - point.coefficients
            shift = lift - float(change @ self._centres)
            size = (self._curvature.diagonal * change * change).max(initial=self._mass * lift**2)
            if size <= threshold or not reached:
                return Solution(point.intercept + shift, found, point.deviance, reached), residuals
            ceiling = objective(point) + _ROUNDING
            for halvings in range(_MAX_HALVINGS):
                share = 0.5**halvings
                trial = self._at(
                    point.intercept + share * shift, point.coefficients + share * change
                )
                if not self._logistic or objective(trial) <= ceiling:
                    point = trial
                    break
                self._extra_steps += len(l1) + 1
            else:
                break
        return Solution(point.intercept, point.coefficients, point.deviance, False), residuals

    def _at(self, intercept: float, coefficients: Floats) -> _Point:
        scores = self._terms.combined(self.working, coefficients, intercept)
        if not self._logistic:
            losses = (self._outcomes - scores) ** 2
            return _Point(intercept, coefficients, scores, float(self._weights @ losses))
        inverse = np.exp(-np.maximum(scores, -700.0, out=scores))
        inverse += 1
        scores *= 1 - self._outcomes
        scores += np.log(inverse)
        return _Point(intercept, coefficients, 1 / inverse, 2 * float(self._weights @ scores))

    def _admit(self, strength: float) -> bool:
        """Add the terms whose slopes outweigh this penalty; of very many, the steepest."""
        excess = np.abs(self._slopes) - strength * self.l1[self._outside]
        places = np.flatnonzero(excess > 0)
        if not len(places):
            return False
        steepest = np.argsort(-excess[places] / self.scales[self._outside[places]], kind="stable")
        places = places[steepest[: max(_MIN_ADMITTED, len(self.working))]]
        self.working = np.append(self.working, self._outside[places])
        self._outside = np.delete(self._outside, places)
        self._slopes = np.delete(self._slopes, places)
        self._extend_curvature()
        return True

    def _weigh_rows(self, point: _Point) -> None:
        fitted, self._deviance_when_weighed = point.fitted, point.deviance
        bends = np.maximum(fitted * (1 - fitted), _MIN_ROW_CURVATURE) if self._logistic else 1.0
        self._row_curvature = self._weights * bends
        self._roots, self._mass = np.sqrt(self._row_curvature), float(self._row_curvature.sum())
        self._centres, self._extra_steps = np.empty(0), 0
        self._curvature = Curvature(np.empty((0, 0)), np.empty(0), False)
        self._extend_curvature()

    def _extend_curvature(self) -> None:
        terms, working, known = self._terms, self.working, len(self._centres)
        centres = terms.times(working[known:], self._row_curvature) / self._mass
        self._centres = centres = np.append(self._centres, centres)
        every_row = slice(0, len(self._roots))
        if len(working) > every_row.stop:
            factor = terms.block(working, every_row, centres, self._roots)
            self._curvature = Curvature(factor, np.einsum("ij,ij->i", factor, factor), True)
            return
        gram = np.zeros((len(working), len(working)))
        gram[:known, :known] = self._curvature.matrix
        for rows in row_blocks(every_row, len(working)):
            block = terms.block(working, rows, centres, self._roots[rows])
            gram[known:] += block[known:] @ block.T
        gram[:known, known:] = gram[known:, :known].T
        self._curvature = Curvature(gram, gram.diagonal().copy(), False)
