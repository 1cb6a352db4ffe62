"""How good predictions are."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor

import numpy as np

from core.arrays import Floats, Longs
from core.data.table import Table
from core.evaluate.report import ClassificationMetrics, Metrics, RegressionMetrics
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


def roc_cells(probabilities: Floats, group: Longs, actual: Longs) -> Iterator[Longs]:
    """For each class against the rest: twice an entry's rank by score, plus one if it is that."""
    present = np.flatnonzero(np.bincount(actual))
    for label in present[1:] if probabilities.shape[1] == 2 else present:
        rank = np.unique(probabilities[:, label], return_inverse=True)[1]
        yield 2 * rank[group] + (actual == label)


def area_under_roc(by_class: Iterable[Longs], weights: Floats) -> float | None:
    """The chance that a positive entry outscores a negative one; a tie counts a half."""
    areas = []
    for cells in by_class:
        by_rank = np.bincount(cells, weights, (cells.max() | 1) + 1)
        if by_rank[0::2].any() and by_rank[1::2].any():
            negatives, positives = (part / part.sum() for part in (by_rank[0::2], by_rank[1::2]))
            areas.append((positives * (np.cumsum(negatives) - negatives / 2)).sum())
    return float(np.mean(areas)) if areas else None
