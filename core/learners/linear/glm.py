"""Least squares, and logit and probit by Newton's method.

Classes are separated if some direction of the coefficients moves no row the wrong way (Albert and
Anderson, 1984). The likelihood then has no maximum, and Newton's steps settle on that direction.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, log_ndtr

from core.arrays import Flags, Floats
from core.data.table import Table
from core.learners.linear.blas import use_one_blas_thread
from core.learners.linear.columns import Columns, independent, solve, standard_deviations
from core.learners.linear.design import Design
from core.model.linear import Link

_MOST_STEPS, _MOST_HALVINGS = 60, 40
_SETTLED = 1e-6  # a step in the scores; the error after it is about its square
_WRONG_WAY = 1e-9  # of the longest move, which is all that rounding explains
_LEAST_BEND = 1e-30  # keeps the curvature from underflowing to a singular matrix
_UNDETERMINED = 1e3  # a standard error, over what it would be if every row were in doubt
_PRIOR_SD = 2.5  # of a separating term's coefficient, per standard deviation of the term
# A large table starts from the fit to a sample, which saves about half of the steps.
_SAMPLE_STRIDE, _SAMPLE_ROWS_PER_TERM, _SAMPLE_ROWS = 16, 50, 2000


class Fit(NamedTuple):
    """Arrays have an entry for each of the chosen columns."""

    columns: Columns
    aliased: dict[int, list[int]]
    triangle: Floats  # of the weighted columns
    coefficients: Floats
    escapes: Sequence[Floats] = ()  # directions in which the likelihood rises for ever
    ridge: Floats | None = None  # what holds the coefficients back from them


def fit_glm(design: Design, table: Table, link: Link) -> Fit:
    use_one_blas_thread()
    columns = Columns(design, table.values)
    chosen, triangle, aliased = independent(
        columns.triangle(table.weights), np.append(0.0, design.means)
    )
    columns.chosen = chosen
    if link == "identity":
        return Fit(columns, aliased, triangle, _least_squares(columns, triangle, table))
    spreads = term_spreads(triangle)
    prior = table.weights.mean() * (spreads / _PRIOR_SD) ** 2
    start = _start(design, table, link, columns, prior)
    ridge, escapes = np.zeros(len(chosen)), list[Floats]()
    while True:
        coefficients, escape = _newton(columns, table, link, start, ridge)
        fit = Fit(columns, aliased, triangle, coefficients, escapes, ridge)
        if escapes and escape is None:
            escape = _flat_direction(fit, table, link)
        if escape is None:
            return fit
        held = moves(escape, spreads)
        held[0] = table.outcomes.min() == table.outcomes.max()  # as in a fold of a rare class
        if escapes and ridge[held].all():
            return fit
        ridge = np.where(held, prior, ridge)
        escapes.append(escape / np.abs(escape * spreads).max())


def information(fit: Fit, table: Table, link: Link) -> Floats:
    """As a triangle. It is the expected information, which for a probit is not the observed."""
    scores = fit.columns.scores(fit.coefficients)
    bends = curve(scores, link).slope * curve(-scores, link).slope
    return fit.columns.triangle(table.weights * np.maximum(bends, _LEAST_BEND), fit.ridge)


def _flat_direction(fit: Fit, table: Table, link: Link) -> Floats | None:
    """Newton's steps miss an escape whose rows the other terms have already made certain."""
    found, each = information(fit, table, link), np.eye(len(fit.triangle))
    inflation = standard_deviations(found, each) / standard_deviations(fit.triangle, each)
    worst = inflation.argmax()
    return solve(found, each[worst]) if inflation[worst] > _UNDETERMINED else None


def term_spreads(triangle: Floats) -> Floats:
    """Each column's standard deviation; 1 for the intercept."""
    lengths: Floats = np.linalg.norm(triangle, axis=0)
    return lengths / float(lengths[0])


def moves(direction: Floats, spreads: Floats) -> Flags:
    sizes = np.abs(direction) * spreads
    return sizes > 1e-6 * float(sizes.max())


def _least_squares(columns: Columns, triangle: Floats, table: Table) -> Floats:
    """The semi-normal equations, corrected twice, which makes them as accurate as QR."""
    mean = np.average(table.outcomes, weights=table.weights)
    centred, coefficients = table.outcomes - mean, np.zeros(len(triangle))
    for _ in range(3):
        residuals = centred - columns.scores(coefficients)
        coefficients += solve(triangle, columns.products(table.weights * residuals))
    coefficients[0] += mean
    return coefficients


class Curve(NamedTuple):
    """Per row: the log probability of its own class, and how that changes with its margin."""

    height: Floats
    slope: Floats
    bend: Floats  # minus the second derivative


def curve(margins: Floats, link: Link) -> Curve:
    """A margin is a score with the sign that makes larger better."""
    if link == "probit":
        slope = np.sqrt(2 / np.pi) / erfcx(-margins / np.sqrt(2))
        return Curve(log_ndtr(margins), slope, np.clip(slope * (slope + margins), 0, 1))
    odds = np.exp(-np.abs(margins))
    larger = 1 / (1 + odds)
    smaller = odds * larger
    height = np.minimum(margins, 0) - np.log1p(odds)
    return Curve(height, np.where(margins > 0, smaller, larger), smaller * larger)


def _start(design: Design, table: Table, link: Link, columns: Columns, prior: Floats) -> Floats:
    zeros = np.zeros(len(prior))
    if len(table) // _SAMPLE_STRIDE < max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_TERM * len(prior)):
        return zeros
    # Drawn at random, since rows may come in a cycle. The seed bears only on rounding.
    drawn = np.random.default_rng(0).random(len(table)) < 1 / _SAMPLE_STRIDE
    sample = table.take(np.flatnonzero(drawn))
    fewer = Columns(design, sample.values)
    fewer.chosen = columns.chosen
    start = _newton(fewer, sample, link, zeros, prior)[0]
    margins = (2 * table.outcomes - 1) * columns.scores(start)
    return start if margins.min() > -20 else zeros  # it may be wild on rows that it did not see


def _newton(
    columns: Columns, table: Table, link: Link, coefficients: Floats, ridge: Floats
) -> tuple[Floats, Floats | None]:
    """The coefficients that maximise the penalised likelihood, or else a direction of escape."""
    signs, weights, free = 2 * table.outcomes - 1, table.weights, not ridge.any()

    def merit(at: Curve, trial: Floats) -> float:
        return float(weights @ at.height - ridge @ trial**2 / 2)

    margins = signs * columns.scores(coefficients)
    here, step = curve(margins, link), coefficients
    for _ in range(_MOST_STEPS):
        if free and margins.min() > 0:
            return coefficients, coefficients
        gradient = columns.products(signs * weights * here.slope) - ridge * coefficients
        curvature = columns.triangle(weights * np.maximum(here.bend, _LEAST_BEND), ridge)
        step = solve(curvature, gradient)
        moved = signs * columns.scores(step)
        if (np.abs(moved) <= _SETTLED * (1 + np.abs(margins))).all():
            return coefficients + step, None
        if free and moved.min() >= -_WRONG_WAY * moved.max():
            break
        least = merit(here, coefficients) * (1 + 1e-12)
        for _ in range(_MOST_HALVINGS):
            here = curve(margins + moved, link)
            if merit(here, coefficients + step) >= least:
                break
            step, moved = step / 2, moved / 2
        coefficients, margins = coefficients + step, margins + moved
    return coefficients, step
