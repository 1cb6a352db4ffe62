"""The numbers of the plots that the stored version gives by itself."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from core.data.spec import Label
from core.evaluate.metrics import score_predictions
from core.evaluate.report import ClassificationMetrics
from core.explain.dependence import MAX_LEVELS_SHOWN, largest
from core.explain.outline import Outline, outline
from service.plots.schemas import Confusion, CpCurve, Importances, LassoPath, LearningCurve
from service.plots.scoring import scored, validation_of
from service.plots.subject import Subject
from service.tables.cells import shown

Point = TypeVar("Point")

_MOST_POINTS = 500
_MOST_BARS = 25


def tree(subject: Subject) -> Outline:
    model, index = subject.model(), subject.options.tree
    top = outline(model, index, subject.options.depth)
    subject.notes.append("Shares are of training rows: this is not validation.")
    if not model.is_single_tree:
        subject.notes.append(f"Tree {index}, one of {len(model.trees):,}.")
    if top.additive and subject.classes:
        label = subject.classes[index % len(subject.classes) if len(subject.classes) > 2 else 1]
        subject.notes.append(f"It adds to the score of {shown(label)}.")
    if any(node.hidden_leaves for node in top.nodes):
        subject.notes.append(f"Cut at depth {top.depth}; in all it has {top.leaves:,} leaves.")
    return top


def cp_curve(subject: Subject) -> CpCurve:
    rows = subject.report.cp_table or []
    marked, line = [at for at, row in enumerate(rows) if row.chosen], None
    if rows[0].cv_error is None:
        subject.notes.append("On training rows alone: this is not validation.")
    else:
        marked.append(best := int(np.argmin([row.cv_error or 0.0 for row in rows])))
        line = (rows[best].cv_error or 0.0) + (rows[best].cv_se or 0.0)
        subject.notes.append("Cross-validated error, with one standard error either side.")
    return CpCurve(rows=_thinned(rows, marked), one_se_line=line)


def importance(subject: Subject) -> Importances:
    features, method = subject.report.importance, subject.version.method
    note = "From the fit to the training rows: this is not validation."
    if features[0].std_error is not None:
        measure = "rise in loss when the feature is shuffled"
        note = "On rows out of bag, with one standard error either side."
    elif method in ("linear", "elastic_net", "rulefit"):
        measure = "spread of what the feature adds to the score"
    else:
        measure = "test statistics of its splits" if method == "ctree" else "gain of its splits"
    subject.notes.append(note)
    if len(features) > _MOST_BARS:
        subject.notes.append(f"The first {_MOST_BARS} of {len(features):,} features.")
    return Importances(measure=measure, features=features[:_MOST_BARS])


def confusion(subject: Subject) -> Confusion:
    validation = None if subject.options.dataset is not None else validation_of(subject)
    if validation and (metrics := validation.metrics):
        subject.validated(validation.method, metrics.rows, metrics.rows)
    else:
        metrics = score_predictions(*scored(subject))
    assert isinstance(metrics, ClassificationMetrics)
    matrix = np.array(metrics.confusion_matrix)
    kept = largest(matrix.sum(axis=1), MAX_LEVELS_SHOWN)
    classes: list[Label | None] = [subject.classes[label] for label in kept]
    if len(kept) < len(matrix):
        classes.append(None)
        subject.notes.append(
            f"The {len(matrix) - len(kept):,} rarest classes are added together, which hides the "
            "mistakes among them."
        )
    group = np.full(len(matrix), len(kept))
    group[kept] = np.arange(len(kept))
    merged = np.zeros((len(classes), len(classes)), matrix.dtype)
    np.add.at(merged, (group[:, None], group), matrix)
    return Confusion(classes=classes, matrix=merged.tolist())


def learning_curve(subject: Subject) -> LearningCurve:
    report, classes = subject.report, len(subject.classes)
    kept = report.trees or 0
    if report.error_curve:
        errors = _thinned(report.error_curve)
        subject.notes.append("On rows out of bag.")
        return LearningCurve(
            measure="error" if classes else "rmse",
            trees=[point.trees for point in errors],
            series={"out_of_bag": [point.error for point in errors]},
            kept=kept,
        )
    losses = _thinned(report.loss_curve or [])
    series = {"training": [point.training for point in losses]}
    if held_out := [point.held_out for point in losses if point.held_out is not None]:
        series["held_out"] = held_out
        subject.notes.append("The held-out rows chose where to stop: this is not validation.")
    else:
        subject.notes.append("On training rows: this is not validation.")
    return LearningCurve(
        measure="mean loss",
        trees=[point.trees for point in losses],
        series=series,
        kept=kept // classes if classes > 2 else kept,
    )


def lasso_path(subject: Subject) -> LassoPath:
    subject.notes.append(
        "Coefficients are fitted to the training rows; the error is cross-validated, with one "
        "standard error either side."
    )
    return LassoPath(steps=subject.report.path or [], terms=subject.report.coefficient_paths or [])


def _thinned(points: Sequence[Point], marked: Sequence[int] = ()) -> list[Point]:
    """A long curve changes fastest at its start, so most of the points kept are there."""
    if len(points) <= _MOST_POINTS:
        return list(points)
    spaced = np.geomspace(1, len(points), _MOST_POINTS).round().astype(np.int64) - 1
    return [points[at] for at in sorted({*spaced.tolist(), *marked})]
