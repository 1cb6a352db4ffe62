"""The elastic net on plain arrays: a path of penalties, cross-validated.

It minimises mean deviance / 2 + lambda * sum(a * |s b| + (1 - a) * (s b)² / 2), where `a` is
`l1_ratio` and `s` a term's scale. For least squares the squared part is also divided by the
target's standard deviation, so that the target's unit changes nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Longs
from core.learners.linear.blas import use_one_blas_thread
from core.learners.linear.lasso_path import Path, follow, spaced_lambdas
from core.learners.linear.lasso_solvers import GramSolver, NewtonSolver, Penalty, Solver
from core.learners.linear.lasso_terms import Terms, conditioned, rough_median, row_blocks
from core.tasks import Tasks

Choice = Literal["min", "one_se"]

_MAX_GRAM_TERMS = 2000
_LEAST_REMAINDER = 1e-6  # of a sum of squares; a smaller difference has lost too many digits
_WORST_LOG_LOSS = -np.log(1e-5)  # so that one confident mistake does not choose the penalty
_FOLDS_PER_TASK = 16


class Problem(NamedTuple):
    numbers: Floats  # [term, row]
    outcomes: Floats  # 0 or 1 if logistic
    weights: Floats
    logistic: bool
    flags: Flags | None = None  # [term, row]: further terms, of a byte a cell
    scales: Floats | None = None  # positive; None standardises the terms, again in each fold


class Settings(NamedTuple):
    l1_ratio: float = 1.0
    lambdas: int | Sequence[float] = 100  # a list is followed to its end
    max_terms: int | None = None  # end the path before more than these are non-zero
    # A fit ends when no step changes the deviance by more than this share of the null deviance.
    tolerance: float = 1e-14
    fold_tolerance: float = 1e-9  # an error needs fewer digits than a coefficient


@dataclass(frozen=True)
class _Rows:
    """Conditioned, and in the order of their folds."""

    terms: Terms
    outcomes: Floats
    weights: Floats
    logistic: bool
    penalty: Penalty
    bounds: Longs  # where each fold starts, and the last ends
    products: Floats | None = None  # of all the rows, where the Gram matrix is used
    fold_products: Sequence[Floats] = ()

    def of_fold(self, fold: int) -> slice:
        return slice(int(self.bounds[fold]), int(self.bounds[fold + 1]))

    def sum_products(self, fold: int) -> Floats:
        """The weighted sums of products of [terms, target, 1] over a fold."""
        if self.fold_products:
            return self.fold_products[fold]
        count = self.terms.total
        products, every = np.zeros((count + 2, count + 2)), np.arange(count)
        for rows in row_blocks(self.of_fold(fold), count):
            roots = np.sqrt(self.weights[rows])
            block = self.terms.block(every, rows, np.zeros(count), roots)
            ends = np.array([self.outcomes[rows] * roots, roots])
            products[:count, :count] += block @ block.T
            products[count:, :count] += ends @ block.T
            products[count:, count:] += ends @ ends.T
        products[:count, count:] = products[count:, :count].T
        return products

    def solver(self, held: slice = slice(0), held_products: Floats | float = 0.0) -> Solver:
        if self.products is not None:
            rest = self.products - held_products
            if (rest.diagonal() >= _LEAST_REMAINDER * self.products.diagonal()).all():
                return GramSolver(rest, self.penalty)
        weights = self.weights.copy()
        weights[held] = 0.0
        return NewtonSolver(self.terms, self.outcomes, weights, self.logistic, self.penalty)

    def scores(self, rows: slice, terms: Longs, coefficients: Floats) -> Floats:
        ones = np.ones(rows.stop - rows.start)
        return coefficients @ self.terms.block(terms, rows, np.zeros(len(terms)), ones)

    def loss(self, held: slice, path: Path) -> Floats:
        """The weighted sum of these rows' deviances, at each penalty."""
        total = np.zeros(len(path.lambdas))
        for rows in row_blocks(held, len(path.terms) + len(total)):
            scores = self.scores(rows, path.terms, path.coefficients) + path.intercepts[:, None]
            if self.logistic:
                scores *= 1 - 2 * self.outcomes[rows]
                scores = np.exp(np.minimum(scores, 2 * _WORST_LOG_LOSS))
                losses = 2 * np.minimum(np.log1p(scores), _WORST_LOG_LOSS)
            else:
                losses = (scores - self.outcomes[rows]) ** 2
            total += losses @ self.weights[rows]
        return total


class _Fold(NamedTuple):
    path: Path  # fitted without the fold
    weight: float
    errors: Floats


def _fit_without(shared: tuple[_Rows, Floats, float], fold: int) -> _Fold:
    use_one_blas_thread()
    rows, lambdas, tolerance = shared
    held = rows.of_fold(fold)
    weight = float(rows.weights[held].sum())
    if rows.products is None:
        path = follow(rows.solver(held), lambdas, tolerance)
        return _Fold(path, weight, rows.loss(held, path) / weight)
    products = rows.sum_products(fold)
    path = follow(rows.solver(held, products), lambdas, tolerance)
    # A residual is a combination of [terms, target, 1], so the rows are not read again.
    used = np.append(path.terms, [-2, -1])
    residual = np.column_stack([path.coefficients, -np.ones(len(lambdas)), path.intercepts])
    squares = ((residual @ products[np.ix_(used, used)]) * residual).sum(axis=1)
    return _Fold(path, weight, np.maximum(squares, 0.0) / weight)


class CrossValidated:
    """The path of all the rows, and the error of each penalty on unseen folds.

    `fold_of_row` numbers at least two folds from 0, none empty. `tasks` advances once for the
    whole path and once for each fold.
    """

    def __init__(self, problem: Problem, settings: Settings, fold_of_row: Longs, tasks: Tasks):
        use_one_blas_thread()
        self._order = order = np.argsort(fold_of_row, kind="stable")
        terms, centres, units = conditioned(problem.numbers, problem.flags, order)
        self._level = 0.0 if problem.logistic else float(rough_median(problem.outcomes))
        rows = _Rows(
            terms,
            problem.outcomes[order] - self._level,
            problem.weights[order] / problem.weights.sum(),
            problem.logistic,
            Penalty(settings.l1_ratio, None if problem.scales is None else problem.scales / units),
            np.append(0, np.cumsum(np.bincount(fold_of_row))),
        )
        wide, folds = terms.total >= len(order), range(len(rows.bounds) - 1)
        if not (problem.logistic or wide or terms.total > _MAX_GRAM_TERMS):
            rows = _with_products(rows, tasks)
        self._rows = rows
        path = _whole_path(rows.solver(), settings, wide)
        tasks.advance()
        self._folds = []
        shared = rows, path.lambdas, settings.fold_tolerance
        for fold in tasks.map(_fit_without, shared, folds, _FOLDS_PER_TASK):
            self._folds.append(fold)
            tasks.advance()
        coefficients = path.coefficients / units[path.terms]
        self.path = path._replace(
            coefficients=coefficients,
            intercepts=path.intercepts + self._level - coefficients @ centres[path.terms],
            converged=path.converged and all(fold.path.converged for fold in self._folds),
        )
        self._errors = np.array([fold.errors for fold in self._folds])
        self._weights = np.array([fold.weight for fold in self._folds])
        self.cv_error, self.cv_se = _summary(self._errors, self._weights)

    def choose(self, choice: Choice) -> int:
        return _choose(self.cv_error, self.cv_se, choice)

    def unseen_scores(self, choice: Choice) -> Floats:
        """Each row's linear score from the other folds' fit, at the penalty that they chose."""
        scores = np.empty(len(self._order))
        for fold, (path, _, _) in enumerate(self._folds):
            others = np.delete(self._errors, fold, axis=0), np.delete(self._weights, fold)
            step = _choose(*_summary(*others), choice)
            for rows in row_blocks(self._rows.of_fold(fold), len(path.terms)):
                sums = self._rows.scores(rows, path.terms, path.coefficients[step])
                scores[self._order[rows]] = sums + path.intercepts[step] + self._level
        return scores


def _with_products(rows: _Rows, tasks: Tasks) -> _Rows:
    folds = len(rows.bounds) - 1
    if folds * rows.terms.total > len(rows.outcomes):  # they would outweigh the table
        return replace(rows, products=replace(rows, bounds=rows.bounds[[0, -1]]).sum_products(0))
    each = list(tasks.map(_Rows.sum_products, rows, range(folds), _FOLDS_PER_TASK))
    return replace(rows, products=sum(each[1:], each[0]), fold_products=each)


def _whole_path(solver: Solver, settings: Settings, wide: bool) -> Path:
    given = settings.lambdas
    if isinstance(given, int):
        lambdas = spaced_lambdas(solver.entry, settings.l1_ratio, given, wide)
    else:
        lambdas = np.unique(np.asarray(given, np.float64))[::-1]
    return follow(solver, lambdas, settings.tolerance, isinstance(given, int), settings.max_terms)


def _summary(errors: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean of the folds' errors, and its standard error."""
    shares, unit = weights / weights.sum(), errors.max() or 1.0
    mean = shares @ errors
    variance = shares @ ((errors - mean) / unit) ** 2
    return mean, unit * np.sqrt(variance / max(len(errors) - 1, 1))


def _choose(cv_error: Floats, cv_se: Floats, choice: Choice) -> int:
    """The strongest penalty with the lowest error, or within a standard error of it."""
    lowest = int(np.argmin(cv_error))
    margin = cv_se[lowest] if choice == "one_se" else 0.0
    return int(np.argmax(cv_error <= cv_error[lowest] + margin))
