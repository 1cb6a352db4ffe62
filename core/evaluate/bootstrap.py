"""Confidence intervals for metrics, from resampling the rows that were scored.

Percentile intervals (Efron 1979). A resample of m out of n rows varies more, so its distance from
the estimate is scaled by the root of m / n (Bickel, Götze and van Zwet 1997).
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from core.arrays import Floats, Longs
from core.errors import InvalidInput
from core.evaluate.metrics import (
    RocCells,
    area_under_roc,
    regression_metrics,
    roc_cells,
    spread,
    surprise,
)
from core.evaluate.report import Interval, Intervals, MetricName
from core.evaluate.validation import Unseen
from core.tasks import Tasks

METRICS: dict[str, tuple[MetricName, ...]] = {
    "classification": ("error", "log_loss", "auc"),
    "regression": ("rmse", "mae", "r2"),
}

_USUAL_CELLS = 400_000  # rows times classes in a resample
_RESAMPLES_PER_TASK = 50


class Bootstrap(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)

    resamples: int = Field(default=1000, ge=100, le=20_000)
    level: float = Field(default=0.95, ge=0.5, le=0.999)
    rows: Annotated[int, Field(ge=2)] | None = Field(
        default=None,
        description="Rows in a resample: the m of m out of n. By default all, up to 200,000.",
    )


class Scorer:
    """Some metrics of any draw from the rows. A metric that a draw does not define is NaN."""

    def __init__(self, unseen: Unseen, names: Sequence[MetricName]) -> None:
        (outcomes, probabilities, _), table = unseen
        self._names, self._rows = names, table.labels_of(np.arange(len(table)))
        self._roc: list[RocCells] = []
        if probabilities is None:
            self._losses = {"mae": np.abs(outcomes - table.outcomes)}
            return
        actual, every_row = table.outcomes.astype(np.int64), np.arange(len(table))
        self._losses = {
            "error": (outcomes != actual).astype(np.float64),
            "log_loss": surprise(probabilities[every_row, actual]),
        }
        if "auc" in names:
            self._roc = [*roc_cells(probabilities, every_row, actual)]

    def __len__(self) -> int:
        return len(self._rows)

    def of(self, draw: Longs) -> Floats:
        weights = self._rows.weights[draw]
        total = weights.sum()
        found: dict[str, float | None] = {}
        if "mae" in self._losses:
            errors = self._losses["mae"][draw]
            sums = (weights * errors).sum(), (weights * errors**2).sum()
            variation = spread(self._rows.take(draw)) if "r2" in self._names else 0.0
            found = vars(regression_metrics(len(draw), total, *sums, variation))
        else:
            for name in self._losses.keys() & self._names:
                found[name] = (weights * self._losses[name][draw]).sum() / total
            found["auc"] = area_under_roc(self._roc, weights, draw)
        return np.array([found[name] for name in self._names], np.float64)


class Resampled(NamedTuple):
    estimates: Floats  # [scorer, metric]
    draws: Floats  # [resample, scorer, metric], as if each had all the rows
    rows: int


class _Plan(NamedTuple):
    scorers: Sequence[Scorer]
    rows: int
    seed: int

    def score(self, resample: int) -> Floats:
        random = np.random.default_rng([self.seed, resample])
        draw = random.integers(len(self.scorers[0]), size=self.rows)
        return np.array([scorer.of(draw) for scorer in self.scorers])


def resample(
    scorers: Sequence[Scorer], classes: int, options: Bootstrap, seed: int, tasks: Tasks
) -> Resampled:
    """All the scorers see the same draws, so their differences are paired."""
    count = len(scorers[0])
    rows = options.rows or min(count, max(2_000, _USUAL_CELLS // max(classes, 2)))
    if rows > count:
        detail = f"There are {count:,} validation rows, so a resample cannot have {rows:,}."
        raise InvalidInput(detail, "/bootstrap/rows")
    estimates = np.array([scorer.of(np.arange(count)) for scorer in scorers])
    plan, resamples = _Plan(scorers, rows, seed), range(options.resamples)
    draws = np.array([*tasks.map(_Plan.score, plan, resamples, _RESAMPLES_PER_TASK)])
    if rows < count:
        draws = estimates + (draws - estimates) * (rows / count) ** 0.5
    return Resampled(estimates, draws, rows)


def interval(draws: Floats, level: float) -> Interval | None:
    """None if many resamples do not define the metric, as where a class has a row or two."""
    defined = draws[~np.isnan(draws)]
    if len(defined) < 0.9 * len(draws):
        return None
    lower, upper = np.quantile(defined, [(1 - level) / 2, (1 + level) / 2])
    return Interval(lower=lower, upper=upper, std_error=defined.std(ddof=1))


def intervals(unseen: Unseen, options: Bootstrap, seed: int, tasks: Tasks) -> Intervals:
    target = unseen.rows.target
    names = METRICS[target.task]
    _, draws, rows = resample([Scorer(unseen, names)], len(target.classes), options, seed, tasks)
    return Intervals(
        level=options.level,
        resamples=options.resamples,
        rows=rows,
        metrics={name: interval(draws[:, 0, at], options.level) for at, name in enumerate(names)},
    )
