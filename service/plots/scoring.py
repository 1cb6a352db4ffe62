"""The predictions by which a picture judges a version: by default, those of its validation."""

import numpy as np

from core.data.table import Table
from core.evaluate.forecasts import Forecasts
from core.evaluate.report import ValidationScore
from core.explain.dependence import affordable_rows
from core.predict.predictor import Predictions
from service import blobs
from service.models import catalog
from service.plots.subject import Subject


def validation_of(subject: Subject) -> ValidationScore | None:
    """The report's validation, if it was on unseen rows."""
    report = subject.report
    if any(each.code == "tested_on_training_rows" for each in report.warnings):
        return None
    return report.validation if report.validation and report.validation.metrics else None


def scored(subject: Subject) -> tuple[Predictions, Table]:
    """For the dataset that the caller named, or else the training dataset."""
    predictor = subject.predictor
    table = subject.table(predictor.features, 4 * affordable_rows(predictor))
    return predictor.predict(table.values), table


def forecasts_of(subject: Subject) -> Forecasts:
    validation = None if subject.options.dataset is not None else validation_of(subject)
    if validation:
        with subject.database.read() as session:
            blob_id = catalog.find(session, subject.ref).forecasts_blob_id
        assert blob_id is not None, "a validated classifier keeps them"
        kept = Forecasts.from_bytes(blobs.read(subject.database, blob_id))
        subject.validated(validation.method, len(kept.actual), kept.available)
        return kept
    (_, probabilities, _), table = scored(subject)
    assert probabilities is not None
    return Forecasts(probabilities, table.outcomes.astype(np.int64), table.weights, len(table))
