"""The elastic-net solver, against the conditions for a minimum and against plain refits."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import expit

from core.learners.linear.lasso import CrossValidated, Problem, Settings
from core.tasks import InPlace, Tasks


def random_problem(seed, rows, terms, logistic, correlation=0.5):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(terms, rows)) * (1 - correlation) ** 0.5
    numbers += rng.normal(size=rows) * correlation**0.5
    outcomes = rng.normal(size=4) @ numbers[:4] + rng.normal(size=rows)
    numbers = (numbers + rng.normal(size=(terms, 1)) * 5) * 10 ** rng.uniform(-3, 3, (terms, 1))
    outcomes = (outcomes > 0) * 1.0 if logistic else 100 + 7 * outcomes
    return Problem(numbers, outcomes, rng.uniform(0.2, 3, rows), logistic)


def solved(problem, folds=3, **settings):
    fold_of_row = np.arange(len(problem.outcomes)) % folds
    return CrossValidated(problem, Settings(**settings), fold_of_row, Tasks(InPlace()))


def terms_of(problem):
    return problem.numbers if problem.flags is None else np.vstack([problem.numbers, problem.flags])


def scores_of(path, terms):
    return path.intercepts[:, None] + path.coefficients @ terms[path.terms]


def assert_optimal(problem, path, l1_ratio):
    terms, shares = terms_of(problem), problem.weights / problem.weights.sum()
    centred = terms - (terms @ shares)[:, None]
    scales = np.sqrt(centred**2 @ shares) if problem.scales is None else problem.scales
    spread = np.sqrt(np.cov(problem.outcomes, aweights=shares, ddof=0))
    assert path.converged
    for step, (strength, scores) in enumerate(
        zip(path.lambdas, scores_of(path, terms), strict=True)
    ):
        residuals = shares * (problem.outcomes - (expit(scores) if problem.logistic else scores))
        sizes = path.at(step, len(terms)) * scales
        ridge = strength * (1 - l1_ratio) / (1 if problem.logistic else spread)
        slopes, bound = centred @ residuals / scales - ridge * sizes, strength * l1_ratio
        allowed = np.where(sizes == 0, np.clip(slopes, -bound, bound), bound * np.sign(sizes))
        assert np.abs(slopes - allowed).max() < 2e-6 * spread
        assert abs(residuals.sum()) < 2e-6 * spread


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.4, 0.0])
@pytest.mark.parametrize(
    ("rows", "terms", "correlation"), [(300, 12, 0), (200, 40, 0.99), (50, 48, 0.3), (40, 300, 0.5)]
)
def test_every_fit_on_the_path_is_a_minimum(rows, terms, correlation, l1_ratio, logistic):
    for seed in range(2):
        problem = random_problem(seed, rows, terms, logistic, correlation)
        path = solved(problem, l1_ratio=l1_ratio, lambdas=30).path
        assert_optimal(problem, path, l1_ratio)
        assert path.nonzero[0] == (0 if l1_ratio else terms)
        assert path.nonzero[1] > 0


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("shape", [(200, 10), (40, 300)])
def test_one_weak_penalty_needs_no_path_to_it(shape, logistic):
    problem = random_problem(1, *shape, logistic)
    for strength in 1e-3, 1e-9:
        path = solved(problem, lambdas=[strength]).path
        assert_optimal(problem, path, 1.0)
        assert path.nonzero[0] <= min(shape) + 2  # an exact lasso keeps fewer terms than rows


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("rows", [60, 600])
def test_flags_with_their_own_scales_and_a_cap(rows, logistic):
    problem = random_problem(2, rows, 40, logistic)
    flags = problem.numbers > np.median(problem.numbers, axis=1)[:, None]
    flags = np.vstack([flags, ~flags[:5], flags[:5], flags[:20] & flags[20:], flags[:1] | True])
    scales = np.append(problem.numbers[:2].std(axis=1) / 0.4, np.ones(len(flags)))
    problem = problem._replace(numbers=problem.numbers[:2], flags=flags, scales=scales)
    whole, capped = solved(problem).path, solved(problem, max_terms=10).path
    assert_optimal(problem, whole, 1.0)
    assert capped.nonzero.max() <= 10 < whole.nonzero[len(capped.lambdas)]


def test_separated_classes_end_the_path_early():
    problem = random_problem(3, 200, 5, True)
    gap = problem.outcomes * 10 + np.random.default_rng(0).random(200)
    problem = problem._replace(numbers=np.vstack([problem.numbers, gap]))
    path = solved(problem).path
    assert_optimal(problem, path, 1.0)
    assert len(path.lambdas) < 100
    assert path.explained[-1] > 0.999


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize(("rows", "terms", "folds"), [(120, 6, 4), (30, 6, 30), (30, 50, 3)])
@pytest.mark.parametrize("outlier", [False, True])
def test_each_fold_is_scored_as_a_refit_at_the_others_choice(rows, terms, folds, logistic, outlier):
    problem = random_problem(4, rows, terms, logistic)
    if outlier:  # subtracting this row's square from a total would leave only rounding
        problem.numbers[0, 0] *= 1e10
    fit = solved(problem, folds, lambdas=8, l1_ratio=0.9, fold_tolerance=1e-16)
    fold_of_row, scores = np.arange(rows) % folds, np.empty((len(fit.path.lambdas), rows))
    for fold in range(folds):
        rest = fold_of_row != fold
        others = Problem(*(part[..., rest] for part in problem[:3]), logistic)
        path = solved(others, 2, lambdas=fit.path.lambdas, l1_ratio=0.9).path
        scores[:, ~rest] = scores_of(path, problem.numbers[:, ~rest])
    losses = (scores - problem.outcomes) ** 2
    if logistic:
        losses = -2 * np.log(np.maximum(expit(scores * (2 * problem.outcomes - 1)), 1e-5))
    losses *= problem.weights
    assert fit.cv_error == pytest.approx(losses.sum(axis=1) / problem.weights.sum(), rel=1e-4)
    steps = [losses[:, fold_of_row != fold].sum(axis=1).argmin() for fold in fold_of_row]
    expected = scores[steps, np.arange(rows)]
    assert fit.unseen_scores("min") == pytest.approx(expected, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("logistic", [False, True])
def test_a_fold_may_hold_all_that_varies(logistic):
    problem = random_problem(5, 30, 4, logistic)._replace(outcomes=np.eye(30)[0])
    fit = solved(problem)
    assert np.isfinite([fit.cv_error, fit.cv_se]).all()
    assert np.ptp(fit.unseen_scores("min")[::3]) == 0


@pytest.mark.parametrize("logistic", [False, True])
def test_threads_change_nothing(logistic):
    problem = random_problem(6, 3000, 60, logistic)
    alone = solved(problem, lambdas=20)
    with ThreadPoolExecutor(3) as executor:
        tasks = Tasks(executor, threads=3)
        shared = CrossValidated(problem, Settings(lambdas=20), np.arange(3000) % 3, tasks)
    assert shared.path.coefficients.tobytes() == alone.path.coefficients.tobytes()
    assert shared.cv_error.tobytes() == alone.cv_error.tobytes()
