"""A benchmark table as arrays, in the forms that libraries read, and the score of predictions."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks.tables import BenchmarkTable
from core.arrays import Flags, Floats
from core.data.spec import Feature, Target
from core.data.table import Table

# Forests give probabilities of zero, so without a floor a few rows would decide the log loss.
LEAST_PROBABILITY = 1e-3


def read(source: BenchmarkTable) -> Table:
    frame = pl.read_parquet(source.parquet())
    target, outcomes = _encoded(frame[source.target])
    features, values = zip(*map(_encoded, frame.drop(source.target)), strict=True)
    task = "classification" if target.levels else "regression"
    return Table(
        features,
        Target(target.name, task, target.levels),
        np.stack(values),
        outcomes,
        np.ones(len(frame)),
    )


def _encoded(column: pl.Series) -> tuple[Feature, Floats]:
    feature = Feature(column.name, "numeric")
    if column.dtype == pl.String:
        levels = column.drop_nulls().unique().sort()
        feature = Feature(column.name, "categorical", tuple(levels))
        column = column.cast(pl.Enum(levels)).to_physical()
    return feature, column.cast(pl.Float64).to_numpy(writable=True)


def in_fold(rows: int, fold: int = 0, folds: int = 5) -> Flags:
    """By default, the fifth that is held out."""
    return np.random.default_rng(0).permutation(rows) % folds == fold


def split(table: Table, fold: int = 0, folds: int = 5) -> tuple[Table, Table]:
    held = in_fold(len(table), fold, folds)
    return table.take(np.flatnonzero(~held)), table.take(np.flatnonzero(held))


def categorical(table: Table) -> list[bool]:
    return [feature.kind == "categorical" for feature in table.features]


def matrix(table: Table) -> NDArray[np.float32]:
    """[row, feature] in single precision, which the peers read without a copy."""
    return np.ascontiguousarray(table.values.T, np.float32)


def imputed(training: Table, held: Table) -> list[NDArray[np.float32]]:
    """Both matrices, with a training median for a missing number and a new code for a level."""
    fills = np.float32(
        [
            len(feature.levels) or np.nanmedian(values[:50_000])
            for feature, values in zip(training.features, training.values, strict=True)
        ]
    )
    return [np.where(np.isnan(rows), fills, rows) for rows in (matrix(training), matrix(held))]


class Score(NamedTuple):
    loss: float  # log loss, or rmse in a regression
    error: float | None

    def __str__(self) -> str:
        if self.error is None:
            return f"rmse {self.loss:,.{0 if self.loss >= 1000 else 3}f}"
        return f"{self.loss:.4f}, {self.error:.2%}"


SCORE_LEGEND = (
    f"Accuracy is rmse, or log loss (probabilities floored at {LEAST_PROBABILITY}) and error."
)


def score(table: Table, predictions: Floats) -> Score:
    """Of two classes, the second one's probability is enough."""
    predictions = np.asarray(predictions, np.float64).reshape(len(table), -1)
    if table.target.task == "regression":
        return Score(float(np.sqrt(np.mean((predictions[:, 0] - table.outcomes) ** 2))), None)
    if predictions.shape[1] == 1:
        predictions = np.hstack([1 - predictions, predictions])
    if predictions.shape[1] != len(table.target.classes):
        raise ValueError("Some class has no probability.")
    truth = table.outcomes.astype(np.int64)
    of_truth = predictions[np.arange(len(table)), truth].clip(LEAST_PROBABILITY)
    return Score(float(-np.log(of_truth).mean()), float((predictions.argmax(1) != truth).mean()))
