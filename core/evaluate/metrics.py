"""How good predictions are."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Indexes, Longs
from core.data.table import Table
from core.evaluate.report import ClassificationMetrics, Metrics, RegressionMetrics
from core.kernels import kernel
from core.predict.predictor import Predictions, Predictor

# A leaf can give a class no chance at all; such a row costs about 34.5 instead of infinity.
_SMALLEST_PROBABILITY = 1e-15


def score(predictor: Predictor, table: Table, executor: Executor | None = None) -> Metrics:
    return score_predictions(predictor.predict(table.values, executor), table)


def score_predictions(predictions: Predictions, table: Table) -> Metrics:
    weights = table.weights
    if predictions.probabilities is None:
        errors = np.abs(predictions.outcomes - table.outcomes)
        absolute, squared = (weights * errors).sum(), (weights * errors**2).sum()
        return regression_metrics(len(table), weights.sum(), absolute, squared, spread(table))
    actual = table.outcomes.astype(np.int64)
    return classification_metrics(len(table), predictions, np.arange(len(table)), actual, weights)


def spread(table: Table) -> float:
    """The target's weighted sum of squares about its mean."""
    offsets = table.outcomes - table.outcomes[0]
    return float(
        (table.weights * (offsets - np.average(offsets, weights=table.weights)) ** 2).sum()
    )


def regression_metrics(
    rows: int, weight: float, absolute: float, squared: float, spread: float
) -> RegressionMetrics:
    return RegressionMetrics(
        rows=rows,
        rmse=(squared / weight) ** 0.5,
        mae=absolute / weight,
        r2=1 - squared / spread if spread > 1e-100 * squared else None,
    )


def classification_metrics(
    rows: int, predictions: Predictions, group: Longs, actual: Longs, weights: Floats
) -> ClassificationMetrics:
    """Score entries that each put some weight of an actual class in a group.

    A group shares one prediction. It may be a single row, or all the rows in a leaf.
    """
    predicted, probabilities, _ = predictions
    assert probabilities is not None
    classes, total = probabilities.shape[1], weights.sum()
    cell = actual * classes + predicted[group].astype(np.int64)
    confusion = np.bincount(cell, weights, classes**2).reshape(classes, classes)
    whole = confusion.max() < 2**53 and not (confusion % 1).any()
    return ClassificationMetrics(
        rows=rows,
        error=weights[predicted[group] != actual].sum() / total,
        log_loss=(weights * surprise(probabilities[group, actual])).sum() / total,
        auc=area_under_roc(roc_cells(probabilities, group, actual), weights),
        confusion_matrix=(confusion.astype(np.int64) if whole else confusion).tolist(),
    )


def surprise(probabilities: Floats) -> Floats:
    return -np.log(np.maximum(probabilities, _SMALLEST_PROBABILITY))


class RocCells(NamedTuple):
    """One class against the rest."""

    cell: Indexes  # twice an entry's rank by score, plus one if it is of the class
    cells: int

    @staticmethod
    def of(rank: Longs, ranks: int, is_class: Flags) -> "RocCells":
        return RocCells((2 * rank + is_class).astype(np.uint32), 2 * ranks)


def roc_cells(probabilities: Floats, group: Longs, actual: Longs) -> Iterator[RocCells]:
    present = np.flatnonzero(np.bincount(actual))
    for label in present[1:] if probabilities.shape[1] == 2 else present:
        scores, is_class = np.ascontiguousarray(probabilities[:, label]), actual == label
        rank, ranks = _ranks_among(np.unique(scores[group[is_class]]), scores)
        yield RocCells.of(rank[group], ranks, is_class)


def _ranks_among(positives: Floats, scores: Floats) -> tuple[Longs, int]:
    """Scores between the same two positives share a rank, since their order cannot matter."""
    order, ranks = np.argsort(scores), np.empty(len(scores), np.int64)
    _rank(positives, scores, order, ranks)
    return ranks, 2 * len(positives) + 1


@kernel
def _rank(positives: Floats, scores: Floats, order: Longs, ranks: Longs) -> None:
    below = 0
    for entry in order:
        while below < len(positives) and positives[below] < scores[entry]:
            below += 1
        ranks[entry] = 2 * below + (below < len(positives) and positives[below] == scores[entry])


def area_under_roc(
    by_class: Iterable[RocCells], weights: Floats, draw: Longs | None = None
) -> float | None:
    """The chance that a positive entry outscores a negative one; a tie counts a half.

    With a `draw` of the entries, `weights` are those of the drawn ones.
    """
    weights = np.ascontiguousarray(weights, np.float64)
    entries = np.arange(len(weights)) if draw is None else draw
    found = (_area(cell, entries, weights, np.zeros(cells)) for cell, cells in by_class)
    areas = [area for area in found if area >= 0]
    return min(sum(areas) / len(areas), 1.0) if areas else None


@kernel
def _area(cell: Indexes, entries: Longs, weights: Floats, by_cell: Floats) -> float:
    """NaN unless both sides have weight."""
    for at in range(len(entries)):
        by_cell[cell[np.uint64(entries[at])]] += weights[at]
    negatives = positives = wins = 0.0
    for rank in range(len(by_cell) // 2):
        negative, positive = by_cell[2 * rank], by_cell[2 * rank + 1]
        wins += positive * (negatives + negative / 2)
        negatives, positives = negatives + negative, positives + positive
    return wins / positives / negatives
