"""Follow the elastic net from strong penalties to weak ones, each fit starting from the last."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.learners.linear.lasso_solvers import Solution, Solver

_SATURATED = 0.999  # of the deviance explained
_LEAST_GAIN = 1e-5
_MIN_LENGTH = 5
_MIN_L1_RATIO = 1e-3  # no penalty makes a ridge coefficient zero, yet its path must start somewhere
# Shares of the penalty at which the first term enters.
_WEAKEST_IF_WIDE, _WEAKEST, _NEGLIGIBLE = 1e-2, 1e-4, 1e-8

_Visited = tuple[float, Solution]  # a penalty, and the fit there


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
    last = entry * (_WEAKEST_IF_WIDE if wide else _WEAKEST)
    return np.geomspace(first, last, count, dtype=np.float64)


def follow(
    solver: Solver,
    lambdas: Floats,
    tolerance: float,
    ends_early: bool = False,
    max_terms: int | None = None,
) -> Path:
    """With `ends_early`, stop once the fit is all but perfect or has stopped improving."""
    null, solutions, explained = solver.null, list[Solution](), list[float]()
    for step, solution in enumerate(_solutions(solver, lambdas, tolerance * null.deviance)):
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


def _solutions(solver: Solver, lambdas: Floats, threshold: float) -> Iterator[Solution]:
    """A long way down is taken in halves: one leap would let in many terms that do not belong."""
    if not solver.entry:
        yield from [solver.null] * len(lambdas)
        return
    before = last = np.inf, solver.null
    for wanted in lambdas.tolist():
        while last[0] > wanted:
            half = min(last[0], solver.entry) / 2
            strength = max(wanted, half) if half > _NEGLIGIBLE * solver.entry else wanted
            # Beyond the usual path, the error allowed must shrink to stay below the penalty.
            finer = min(1.0, max(strength / (_WEAKEST * solver.entry), 1e-5)) ** 2
            solution = solver.solve(strength, *_guess(before, last, strength), threshold * finer)
            before, last = last, (strength, solution)
        yield last[1]


def _guess(earlier: _Visited, later: _Visited, strength: float) -> tuple[float, Floats]:
    """Carry on in a straight line, as the lasso does until a term enters or leaves."""
    (first, before), (second, last) = earlier, later
    reach = min(1.0, (second - strength) / (first - second)) if first < np.inf else 0.0
    guess = (1 + reach) * last.coefficients
    guess[: len(before.coefficients)] -= reach * before.coefficients
    guess[guess * last.coefficients <= 0] = 0.0
    return last.intercept + reach * (last.intercept - before.intercept), guess
