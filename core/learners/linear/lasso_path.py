"""Follow the elastic net from strong penalties to weak ones, each fit starting from the last."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.learners.linear.lasso_solvers import Solution, Solver

_SATURATED = 0.999  # of the deviance explained
_LEAST_GAIN = 1e-5
_MIN_LENGTH = 5
_MIN_L1_RATIO = 1e-3  # no penalty makes a ridge coefficient zero, yet its path must start somewhere


class Path(NamedTuple):
    lambdas: Floats  # falling
    intercepts: Floats
    terms: Longs  # those that are ever non-zero
    coefficients: Floats  # [lambda, place in `terms`]
    explained: Floats  # the share of the deviance
    converged: bool

    @property
    def nonzero(self) -> Longs:
        return np.asarray(np.count_nonzero(self.coefficients, axis=1), np.int64)

    def at(self, step: int, term_count: int) -> Floats:
        """Every term's coefficient."""
        coefficients = np.zeros(term_count)
        coefficients[self.terms] = self.coefficients[step]
        return coefficients


def spaced_lambdas(entry: float, l1_ratio: float, count: int, wide: bool) -> Floats:
    """Evenly on a log scale, from where the first term enters."""
    entry = entry or 1.0
    first = entry / max(l1_ratio, _MIN_L1_RATIO) * (1 + 1e-9)  # so that rounding admits none
    return np.geomspace(first, entry * (1e-2 if wide else 1e-4), count, dtype=np.float64)


def follow(
    solver: Solver,
    lambdas: Floats,
    tolerance: float,
    ends_early: bool = False,
    max_terms: int | None = None,
) -> Path:
    """With `ends_early`, stop once the fit is all but perfect or has stopped improving."""
    null, solutions, explained = solver.null, list[Solution](), list[float]()
    for step, strength in enumerate(lambdas.tolist()):
        solution = null
        if solver.entry > 0:
            guess = _guess(solutions or [null], lambdas[: step + 1])
            solution = solver.solve(strength, *guess, tolerance * null.deviance)
        if step and max_terms is not None and np.count_nonzero(solution.coefficients) > max_terms:
            break
        solutions.append(solution)
        explained.append(1 - solution.deviance / null.deviance if solver.entry > 0 else 0.0)
        if ends_early and step >= _MIN_LENGTH:
            before, now = explained[-2:]
            if now > _SATURATED or now - before < _LEAST_GAIN * now:
                break
    coefficients = np.zeros((len(solutions), len(solver.working)))
    for row, solution in zip(coefficients, solutions, strict=True):
        row[: len(solution.coefficients)] = solution.coefficients
    used = np.flatnonzero(coefficients.any(axis=0))
    return Path(
        lambdas[: len(solutions)],
        np.array([solution.intercept for solution in solutions]),
        solver.working[used],
        coefficients[:, used],
        np.clip(explained, 0.0, 1.0),
        all(solution.converged for solution in solutions),
    )


def _guess(solutions: list[Solution], lambdas: Floats) -> tuple[float, Floats]:
    """Carry on in a straight line, as the lasso does until a term enters or leaves."""
    last = solutions[-1]
    if len(solutions) < 2:
        return last.intercept, last.coefficients
    before, (first, second, third) = solutions[-2], lambdas[-3:].tolist()
    reach = min(1.0, (second - third) / (first - second))
    guess = (1 + reach) * last.coefficients
    guess[: len(before.coefficients)] -= reach * before.coefficients
    guess[guess * last.coefficients <= 0] = 0.0
    return last.intercept + reach * (last.intercept - before.intercept), guess
