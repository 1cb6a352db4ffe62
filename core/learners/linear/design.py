"""From a table to the terms of a linear model, and from their coefficients to its linear part.

A number is a term, and so is a date, in days. Each level but the first is a term, whether or not
the levels are ordered. A feature with gaps in training has one more term, `feature is missing`.

A missing value has the feature's mean effect in training or, if there were gaps, the effect that
this term gives them. A level that training did not see is missing.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs, sum_by
from core.data.spec import MAX_MAGNITUDE, Feature, Target
from core.data.table import Table
from core.errors import InvalidInput
from core.model.linear import MAX_EFFECT, Effect, Linear, Link
from core.model.terms import level_term, missing_term, term_unit

MAX_TERMS = 20_000
MAX_CELLS = 250_000_000  # rows times terms


def refuse_many_classes(target: Target, method: str) -> None:
    if len(target.classes) > 2:
        raise InvalidInput(
            f"The method {method} takes a number or two classes, and '{target.name}' has "
            f"{len(target.classes):,} classes. Use boosting, forest, cart or ctree.",
            "/learner/method",
        )


class _Number(NamedTuple):
    feature: Feature
    centre: float
    low: float
    high: float
    gaps: float | None  # their share of the weight

    def terms(self) -> Iterator[tuple[str, float]]:
        yield self.feature.name, self.centre / term_unit(self.feature)
        if self.gaps is not None:
            yield missing_term(self.feature), self.gaps

    def fill(self, values: Floats, columns: Floats) -> None:
        missing, column = np.isnan(values), columns[0]
        np.clip(values, self.low, self.high, out=column)
        column -= self.centre
        if self.feature.kind == "date":
            column /= term_unit(self.feature)
        column[missing] = 0.0
        if self.gaps is not None:
            np.subtract(missing, self.gaps, out=columns[1])

    def effect(self, coefficients: Floats) -> Effect:
        slope = float(coefficients[0]) / term_unit(self.feature)
        missing = 0.0 if self.gaps is None else float(coefficients[1])
        line = Effect(slope, self.centre, self.low, self.high) if slope else Effect()
        return replace(line, missing=missing, mean=missing * (self.gaps or 0.0))


class _Levels(NamedTuple):
    feature: Feature
    seen: Longs  # the first has no term
    shares: Floats  # of the weight
    gaps: float | None

    def terms(self) -> Iterator[tuple[str, float]]:
        for level, share in zip(self.seen[1:], self.shares[1:], strict=True):
            yield level_term(self.feature, level), share
        if self.gaps is not None:
            yield missing_term(self.feature), self.gaps

    def fill(self, values: Floats, columns: Floats) -> None:
        dummies, missing = columns[: len(self.seen[1:])], ~np.isin(values, self.seen)
        np.subtract(values == self.seen[1:, None], self.shares[1:, None], out=dummies)
        if self.gaps is None:
            dummies[:, missing] = 0.0
        else:
            np.subtract(missing, self.gaps, out=columns[-1])

    def effect(self, coefficients: Floats) -> Effect:
        seen = np.append(0.0, coefficients)[: len(self.seen)]
        mean = missing = float((seen * self.shares).sum())
        if self.gaps is not None:
            missing = float(coefficients[-1])
            mean += missing * self.gaps
        levels = np.full(len(self.feature.levels), missing)
        levels[self.seen] = seen
        return Effect(levels=tuple(levels.tolist()), missing=missing, mean=mean)


@dataclass(frozen=True)
class Design:
    """The terms of one training table. The intercept is not among them."""

    names: tuple[str, ...]
    means: Floats  # per term, weighted
    start: Longs  # each feature's first term, and the end
    _parts: tuple[_Number | _Levels, ...]

    @staticmethod
    def of(table: Table, trim: float = 0.0, most_terms: int = MAX_TERMS) -> "Design":
        """`trim` is the share at each end of a number's range that is pulled in (winsorised)."""
        parts = tuple(
            _levels(feature, values, table.weights)
            if feature.levels
            else _number(feature, values, table.weights, trim)
            for feature, values in zip(table.features, table.values, strict=True)
        )
        terms = [list(part.terms()) for part in parts]
        counts = {each.name: len(own) for each, own in zip(table.features, terms, strict=True)}
        check_terms(counts, len(table), most_terms)
        return Design(
            tuple(name for own in terms for name, _ in own),
            np.array([mean for own in terms for _, mean in own], np.float64),
            np.append(0, np.cumsum([*map(len, terms)])),
            parts,
        )

    def __len__(self) -> int:
        return len(self.names)

    @property
    def feature_of_term(self) -> Longs:
        return np.repeat(np.arange(len(self._parts)), np.diff(self.start))

    def matrix(self, values: Floats, out: Floats | None = None) -> Floats:
        """[term, row] for any [feature, row] values, with each term less its training mean.

        A term that was constant in training is exactly 0 there.
        """
        matrix = np.empty((len(self), values.shape[1])) if out is None else out
        for index, part in enumerate(self._parts):
            part.fill(values[index], matrix[self.start[index] : self.start[index + 1]])
        return matrix

    def linear(self, link: Link, level: float, coefficients: Floats) -> Linear:
        """The part that scores `level + coefficients @ matrix(values)`."""
        by_feature = np.split(coefficients, self.start[1:-1])
        effects = tuple(part.effect(own) for part, own in zip(self._parts, by_feature, strict=True))
        return Linear(link, float(level - sum(effect.mean for effect in effects)), effects)

    def intercept(self, level: float, coefficients: Floats) -> float:
        """As a coefficient table has it: the score where every term is 0, not at its mean."""
        return float(level - (coefficients * self.means).sum())

    def importance(self, matrix: Floats, weights: Floats, coefficients: Floats) -> Floats:
        """Per feature: the standard deviation of what it adds to the training rows' scores."""
        spreads = np.zeros(len(self._parts))
        for feature, (low, high) in enumerate(pairwise(self.start)):
            added = np.einsum("t,tr->r", coefficients[low:high], matrix[low:high])
            spreads[feature] = np.sqrt(np.average(added**2, weights=weights))
        return spreads


def _gaps(present: Floats, weights: Floats) -> float | None:
    """From the weights of the rows that have the feature, and of all rows."""
    return float(1 - present.sum() / weights.sum()) if 0 < len(present) < len(weights) else None


def _present(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    missing = np.isnan(values)
    return (values[~missing], weights[~missing]) if missing.any() else (values, weights)


def _levels(feature: Feature, values: Floats, weights: Floats) -> _Levels:
    values, present = _present(values, weights)
    totals = sum_by(values.astype(np.int64), present, len(feature.levels))
    seen = np.flatnonzero(totals)
    gaps = _gaps(present, weights)
    return _Levels(feature, seen, totals[seen] / totals.sum() * (1 - (gaps or 0.0)), gaps)


def _number(feature: Feature, values: Floats, weights: Floats, trim: float) -> _Number:
    values, present = _present(values, weights)
    low, high = -MAX_EFFECT, MAX_EFFECT
    if not len(values):
        return _Number(feature, 0.0, low, high, None)
    if trim:
        ends = np.quantile(values, [trim, 1 - trim], method="inverted_cdf").tolist()
        if ends[0] < ends[1]:  # or else a rare flag would become a constant
            low, high = ends
            values = values.clip(low, high)
    least, most = float(values.min()), float(values.max())
    if max(-least, most) > MAX_MAGNITUDE or 0 < most - least < 1 / MAX_MAGNITUDE:
        raise InvalidInput(
            f"'{feature.name}' runs from {least:g} to {most:g}. A linear term must stay within "
            f"{MAX_MAGNITUDE:g} and vary by at least {1 / MAX_MAGNITUDE:g}: rescale or exclude it.",
            "/features",
        )
    centre = least + float(((values - least) * present).sum() / present.sum())
    return _Number(feature, centre, low, high, _gaps(present, weights))


def check_terms(counts: Mapping[str, int], rows: int, most_terms: int = MAX_TERMS) -> None:
    terms, widest = sum(counts.values()), max(counts, key=counts.__getitem__)
    if terms > most_terms or terms * rows > MAX_CELLS:
        raise InvalidInput(
            f"The features make {terms:,} terms ('{widest}' makes "
            f"{counts[widest]:,}) on {rows:,} rows. This method takes {most_terms:,} terms, "
            f"and {MAX_CELLS:,} rows times terms. Exclude features, or use boosting or a forest.",
            "/features",
        )
