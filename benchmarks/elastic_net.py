"""The cross-validated elastic net beside R's cv.glmnet and scikit-learn's ElasticNetCV.

Run `python -m benchmarks.elastic_net --help` from the repository's root, with the `bench` extra.
All get the same arrays, ten folds, penalties and one thread. "Excess" is how far the objective at
the weakest penalty lies above its minimum, as a share of the objective with no terms.
"""

import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from sklearn.linear_model import ElasticNetCV
from threadpoolctl import threadpool_limits

from benchmarks.markdown import heading, row
from core.arrays import Floats, Longs
from core.learners.linear.lasso import CrossValidated, Problem, Settings
from core.tasks import InPlace, Tasks

app = typer.Typer(add_completion=False, help=__doc__)

# Rows, terms, the correlation of neighbouring terms, and l1_ratio.
SHAPES = {
    "small": (1000, 20, 0.3, 1.0),
    "tall": (50_000, 60, 0.3, 1.0),
    "wide": (200, 5000, 0.3, 1.0),
    "wide_ridge": (100, 2000, 0.3, 0.0),
    "square": (400, 300, 0.5, 1.0),
    "correlated": (3000, 100, 0.95, 0.5),
}
# scikit-learn stops on the duality gap, so its tolerance is tightened until it is as accurate.
SCIKIT_LEARN_TOLERANCES = (1e-3, 1e-4, 1e-5, 1e-6)


class Case(NamedTuple):
    problem: Problem
    folds: Longs
    settings: Settings


class Result(NamedTuple):
    seconds: float
    cv_error: float
    intercept: float
    coefficients: Floats


@app.command()
def compare(
    table: Annotated[list[str] | None, typer.Option(help=f"Any of {', '.join(SHAPES)}.")] = None,
    tolerance: Annotated[float, typer.Option(help="glmnet's thresh, and ours.")] = 1e-7,
    cpu: Annotated[bool, typer.Option(help="CPU time, for a busy machine.")] = False,
) -> None:
    threadpool_limits(1)
    clock = time.process_time if cpu else time.perf_counter
    heading("Table", "Family", "Solver", "Time", "Times ours", "Best CV error", "Excess")
    for name in table or SHAPES:
        for family in "gaussian", "binomial":
            case, least = _case(name, family == "binomial")
            equal = case.settings._replace(tolerance=tolerance, fold_tolerance=tolerance)
            results = {
                f"ours, {tolerance:g}": _ours(case._replace(settings=equal), clock),
                "ours, as served": _ours(case, clock),
                f"cv.glmnet, {tolerance:g}": _glmnet(case, family, tolerance, cpu),
            }
            ours, _, glmnet = results.values()
            if family == "gaussian":
                for gap in SCIKIT_LEARN_TOLERANCES:
                    result = _scikit_learn(case, gap, clock)
                    if _objective(case, result) <= max(
                        map(partial(_objective, case), (ours, glmnet))
                    ):
                        break
                results[f"ElasticNetCV, {gap:g}"] = result
            for solver, result in results.items():
                times = f"{result.seconds:.3f} s", f"{result.seconds / ours.seconds:.1f}x"
                excess = max(_objective(case, result) - least, 0.0)
                row(name, family, solver, *times, f"{result.cv_error:.5f}", f"{excess:.0e}")


def _case(name: str, logistic: bool) -> tuple[Case, float]:
    """Standardised, so that all three minimise the same thing; and the last penalty's minimum."""
    rows, count, correlation, l1_ratio = SHAPES[name]
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(count, rows))
    for term in range(1, count):
        terms[term] = correlation * terms[term - 1] + (1 - correlation**2) ** 0.5 * terms[term]
    terms = (terms - terms.mean(axis=1, keepdims=True)) / terms.std(axis=1, keepdims=True)
    signal = rng.normal(size=10) @ terms[rng.choice(count, 10, replace=False)]
    outcomes = signal / signal.std() + rng.normal(size=rows) * 0.6
    outcomes = (outcomes > 0) * 1.0 if logistic else (outcomes - outcomes.mean()) / outcomes.std()
    problem, folds = Problem(terms, outcomes, np.ones(rows), logistic), np.arange(rows) % 10
    exact = Settings(l1_ratio, tolerance=1e-18, fold_tolerance=1e-3)
    path = CrossValidated(problem, exact, folds, Tasks(InPlace())).path
    case = Case(problem, folds, Settings(l1_ratio, path.lambdas.tolist()))
    return case, _objective(case, Result(0, 0, path.intercepts[-1], path.at(-1, count)))


def _objective(case: Case, result: Result) -> float:
    (terms, outcomes, _, logistic, *_), (l1_ratio, lambdas, *_) = case.problem, case.settings
    scores, sizes = result.intercept + result.coefficients @ terms, np.abs(result.coefficients)
    penalty = np.min(lambdas) * (l1_ratio * sizes.sum() + (1 - l1_ratio) * (sizes @ sizes) / 2)
    if not logistic:
        return float(np.mean((outcomes - scores) ** 2) + 2 * penalty)
    null = -np.mean(np.log(np.where(outcomes, outcomes.mean(), 1 - outcomes.mean())))
    return float((np.mean(np.logaddexp(0, scores) - outcomes * scores) + penalty) / null)


def _ours(case: Case, clock: Callable[[], float]) -> Result:
    started = clock()
    fit = CrossValidated(case.problem, case.settings, case.folds, Tasks(InPlace()))
    last = fit.path.intercepts[-1], fit.path.at(-1, len(case.problem.numbers))
    return Result(clock() - started, fit.cv_error.min(), *last)


def _glmnet(case: Case, family: str, tolerance: float, cpu: bool) -> Result:
    (terms, outcomes, *_), (l1_ratio, lambdas, *_) = case.problem, case.settings
    arrays = {"terms": terms, "outcomes": outcomes, "folds": case.folds, "lambdas": lambdas}
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            np.asarray(array, np.float64).tofile(Path(folder, name))
        arguments = Path(__file__).with_suffix(".R"), folder, family, l1_ratio, tolerance
        subprocess.run(["Rscript", *map(str, arguments)], check=True)
        result = np.fromfile(Path(folder, "result"))
    return Result(result[int(cpu)], result[2], result[3], result[4:])


def _scikit_learn(case: Case, gap: float, clock: Callable[[], float]) -> Result:
    """It fits all the rows at the chosen penalty alone, so the weakest is fitted off the clock."""
    (terms, outcomes, *_), (l1_ratio, lambdas, *_) = case.problem, case.settings
    splits = [(np.flatnonzero(case.folds != f), np.flatnonzero(case.folds == f)) for f in range(10)]
    options = {"l1_ratio": l1_ratio, "alphas": lambdas, "tol": gap, "max_iter": 100_000}
    started = clock()
    fit = ElasticNetCV(cv=splits, **options).fit(terms.T, outcomes)
    seconds = clock() - started
    last = ElasticNetCV.path(terms.T, outcomes, **options)[1][:, -1]
    return Result(seconds, fit.mse_path_.mean(axis=1).min(), 0.0, last)


if __name__ == "__main__":
    app()
