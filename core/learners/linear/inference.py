"""The coefficient table, deviances and warnings of a fitted linear model, as R gives them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr

from core.arrays import Flags, Floats
from core.data.table import Table
from core.evaluate.report import Coefficient, Notice, Report
from core.explain.describe import ranked
from core.learners.linear.columns import standard_deviations
from core.learners.linear.design import Design
from core.learners.linear.glm import Fit, curve, information, moves, term_spreads
from core.model.linear import Link
from core.model.terms import INTERCEPT

_MOST_NAMED, _MOST_NOTICES = 8, 20


class _Likelihood(NamedTuple):
    deviance: float
    null_deviance: float
    log_likelihood: float | None
    parameters: int
    information: Floats | None  # as a triangle; none if there is no error to measure


def report_on(fit: Fit, design: Design, table: Table, link: Link) -> Report:
    names, df = (INTERCEPT, *design.names), len(table) - len(fit.coefficients)
    likelihood = _normal(fit, table, df) if link == "identity" else _binomial(fit, table, link)
    log_likelihood = likelihood.log_likelihood
    report = Report(
        importance=ranked(table.features, _importance(fit, design, table)),
        coefficients=_coefficients(fit, design, likelihood, df if link == "identity" else None),
        deviance=likelihood.deviance,
        null_deviance=likelihood.null_deviance,
        df_residual=df,
        log_likelihood=log_likelihood,
        aic=None if log_likelihood is None else 2 * (likelihood.parameters - log_likelihood),
        warnings=_collinear(fit, design, table),
    )
    if fit.escapes:
        spreads, reach = term_spreads(fit.triangle), np.abs(fit.escapes).max(axis=0)
        order = np.argsort(-reach * spreads, kind="stable")
        terms = [fit.columns.chosen[at] for at in order[moves(reach, spreads)[order]] if at]
        detail = (
            f"The classes are perfectly separated, in some or all rows, by "
            f"{_listed([names[term] for term in terms])}, so the likelihood has no maximum. A weak "
            "penalty keeps those estimates finite; their sizes mean little, and they have no "
            "standard errors. Merge rare levels, exclude the feature, or use elastic_net."
        )
        column = _feature_name(design, table, terms[0]) if terms else None
        report.warnings.append(Notice(code="separation", detail=detail, column=column))
    if likelihood.information is None:
        detail = (
            "The terms give the target exactly, so there are no standard errors. Check that no "
            "feature is derived from the target, and that there are more rows than terms."
        )
        report.warnings.append(Notice(code="perfect_fit", detail=detail))
    return report


def _normal(fit: Fit, table: Table, df: int) -> _Likelihood:
    outcomes, weights, rows = table.outcomes, table.weights, len(table)
    deviance = float(weights @ (outcomes - fit.columns.scores(fit.coefficients)) ** 2)
    null = float(weights @ (outcomes - np.average(outcomes, weights=weights)) ** 2)
    parameters = len(fit.coefficients) + 1
    if df == 0 or deviance <= 1e-24 * null + 1e-31 * (weights @ outcomes**2):
        return _Likelihood(deviance, null, None, parameters, None)
    height = (np.log(weights).sum() - rows * (np.log(2 * np.pi * deviance / rows) + 1)) / 2
    return _Likelihood(deviance, null, height, parameters, fit.triangle / np.sqrt(deviance / df))


def _binomial(fit: Fit, table: Table, link: Link) -> _Likelihood:
    margins = (2 * table.outcomes - 1) * fit.columns.scores(fit.coefficients)
    height = float(table.weights @ curve(margins, link).height)
    totals = np.bincount(table.outcomes.astype(np.int64), table.weights)
    null = -2 * float(totals @ np.log(totals / totals.sum()))
    parameters = len(fit.coefficients)
    return _Likelihood(-2 * height, null, height, parameters, information(fit, table, link))


def _coefficients(
    fit: Fit, design: Design, likelihood: _Likelihood, df: int | None
) -> list[Coefficient]:
    rows = [Coefficient(term=name, estimate=None) for name in (INTERCEPT, *design.names)]
    chosen = fit.columns.chosen
    uncentre = np.eye(len(chosen))
    uncentre[0, 1:] = -design.means[chosen[1:] - 1]
    estimates = uncentre @ fit.coefficients
    for column, estimate in zip(chosen, estimates.tolist(), strict=True):
        rows[column].estimate = estimate
    if likelihood.information is not None:
        errors = standard_deviations(likelihood.information, uncentre)
        for at in np.flatnonzero(~_unbounded(fit, uncentre)):
            row, statistic = rows[chosen[at]], float(estimates[at] / errors[at])
            row.std_error, row.statistic = float(errors[at]), statistic
            tail = ndtr(-abs(statistic)) if df is None else stdtr(df, -abs(statistic))
            row.p_value = 2 * float(tail)
    return rows


def _unbounded(fit: Fit, uncentre: Floats) -> Flags:
    unbounded, spreads = np.zeros(len(uncentre), np.bool_), term_spreads(fit.triangle)
    for escape in fit.escapes:
        unbounded |= moves(escape, spreads) & (np.arange(len(escape)) > 0)
        unbounded[0] |= moves(uncentre @ escape, spreads)[0]
    return unbounded


def _importance(fit: Fit, design: Design, table: Table) -> Floats:
    slopes, squares = fit.columns.padded(fit.coefficients)[1:], np.zeros(len(table.features))
    for rows, block in fit.columns.blocks():
        weights = table.weights[rows]
        squares += design.importance(block[1:], weights, slopes) ** 2 * weights.sum()
    return np.sqrt(squares / float(table.weights.sum()))


def _collinear(fit: Fit, design: Design, table: Table) -> list[Notice]:
    names, notices = (INTERCEPT, *design.names), []
    for term, parts in list(fit.aliased.items())[:_MOST_NOTICES]:
        reason = f"collinear with {_listed([names[p] for p in parts])}" if parts else "constant"
        detail = f"'{names[term]}' is {reason}, so it is left out and has no estimate."
        column = _feature_name(design, table, term)
        notices.append(Notice(code="collinear", detail=detail, column=column))
    if others := [names[term] for term in fit.aliased][_MOST_NOTICES:]:
        detail = f"Also left out as collinear, with a null estimate: {_listed(others)}."
        notices.append(Notice(code="collinear", detail=detail))
    return notices


def _feature_name(design: Design, table: Table, column: int) -> str:
    return table.features[int(design.feature_of_term[column - 1])].name


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(f"'{name}'" for name in names[:_MOST_NAMED])
    return f"{shown} and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else shown
