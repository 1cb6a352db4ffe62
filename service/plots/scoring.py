"""The predictions by which a picture judges a version: by default, for rows it has not seen."""

from anyio import from_thread

from core.data.folds import hold_out
from core.data.table import Table
from core.evaluate.report import ClassificationMetrics, ValidationScore
from core.explain.dependence import affordable_rows
from core.predict.predictor import Predictions
from service.plots import refits
from service.plots.subject import Subject
from service.training.request import ByDataset, ByHoldout

# Training rows that flatter a version less than this say more of it than a smaller refit does.
_SLIGHT_AUC, _SLIGHT_LOSS = 0.005, 0.02  # the latter as a share of the log loss


def validation_of(subject: Subject) -> ValidationScore | None:
    """The report's validation, if it was on unseen rows."""
    report = subject.report
    if any(each.code == "tested_on_training_rows" for each in report.warnings):
        return None
    return report.validation if report.validation and report.validation.metrics else None


def scored(subject: Subject) -> tuple[Predictions, Table]:
    """For the dataset that the caller named, or else the fairest rows that the job has."""
    predictor, request = subject.predictor, subject.request
    features, most_rows = predictor.features, 4 * affordable_rows(predictor)
    if subject.options.dataset is not None or request is None:
        table = subject.table(features, most_rows)
    elif isinstance(request.validation, ByDataset) and validation_of(subject):
        rows = subject.job_rows(request.validation.dataset, "tested")
        labelled = rows.labelled(predictor.target)
        table = rows.sampled(labelled, features, most_rows)
        subject.used(rows, len(table), len(labelled), "dataset")
    elif isinstance(request.validation, ByHoldout):
        rows = subject.rows()
        labelled = rows.labelled(predictor.target)
        if subject.report.rows and subject.report.rows.without_features:
            labelled = rows.with_any_feature(labelled, features)
        _, held = hold_out(labelled, request.validation.holdout, request.seed)
        table = rows.sampled(held, features, most_rows)
        subject.used(rows, len(table), len(held), "holdout")
    elif not refits.can_repeat(subject.version) and _is_barely_flattered(subject):
        table = subject.table(features, most_rows)
        subject.notes.append("But it scored nearly as well in validation.")
    else:
        return _refitted(subject)
    return predictor.predict(table.values), table


def _refitted(subject: Subject) -> tuple[Predictions, Table]:
    rows = subject.rows()
    refit = from_thread.run(subject.cache.derived, subject.ref, refits.load_refit)
    predictions, table = refit.unseen
    subject.used(rows, len(table), len(table), refit.method)
    if refit.method == "refit":
        subject.notes.append(
            f"The job's learner was fitted to {refit.fitted_rows:,} other rows, so the version "
            "itself may do better."
        )
        metrics = (validation := validation_of(subject)) and validation.metrics
        if isinstance(metrics, ClassificationMetrics) and metrics.auc is not None:
            mean = "mean " if len(subject.classes) > 2 else ""
            subject.notes.append(f"Its validated {mean}AUC is {metrics.auc:.3f}.")
    return predictions, table


def _is_barely_flattered(subject: Subject) -> bool:
    validation, training = validation_of(subject), subject.report.training
    if not (validation and training):
        return False
    unseen, seen = validation.metrics, training.metrics
    assert isinstance(unseen, ClassificationMetrics)
    assert isinstance(seen, ClassificationMetrics)
    return (
        abs((seen.auc or 1) - (unseen.auc or 0)) <= _SLIGHT_AUC
        and unseen.log_loss - seen.log_loss <= _SLIGHT_LOSS * unseen.log_loss
    )
