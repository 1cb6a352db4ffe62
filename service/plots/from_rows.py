"""The numbers of the plots that read a dataset."""

from collections.abc import Iterator

import numpy as np

from core.arrays import Flags, Floats, sum_by
from core.data.spec import Label, label_text
from core.errors import InvalidInput
from core.explain import dependence
from core.explain.dependence import MAX_LEVELS_SHOWN, Dependence, largest, sample
from core.explain.partition import Partition, partition
from core.explain.rates import calibration_bins, rate_bins
from core.explain.roc import roc_curve
from core.model.methods import SINGLE_TREES
from service.plots.rows import sample_size
from service.plots.schemas import Calibration, CalibrationCurve, Rates, Roc
from service.plots.scoring import forecasts_of
from service.plots.subject import Subject
from service.tables.cells import shown

_MOST_CURVES = 6


def partial_dependence(subject: Subject) -> Dependence:
    features, label, rows = subject.features(1, 2), subject.label(), subject.rows()
    predictor, available = subject.predictor, rows.dataset.rows
    positions = sample(available, sample_size(predictor.features, predictor.target))
    values = rows.values(predictor.features, positions)
    grid, means, averaged = dependence.partial_dependence(predictor, values, features, label)
    subject.used(rows, averaged, available, weighted=False)
    _note_levels(subject, features)
    outcome = _outcome(subject, label, "probability of", "predicted")
    return Dependence(outcome=outcome, grid=grid, means=means.tolist())


def plane(subject: Subject) -> Partition:
    features, predictor = subject.features(2, 2), subject.predictor
    table = subject.table(predictor.features, weighted=False)
    tree = subject.model().trees[0] if subject.version.method in SINGLE_TREES else None
    result = partition(predictor, table, features, tree)
    first, *others = {cell for row in result.predictions for cell in row}
    everywhere = "" if others or not result.classes else f", here always {shown(first)}"
    subject.notes.append(
        f"Points are {len(result.points):,} rows; shading is the prediction{everywhere}."
    )
    if result.held:
        held = [f"{shown(name)} at {shown(value)}" for name, value in result.held.items()]
        rest = ", ".join(held) if len(held) <= 2 else "the other features at typical values"
        subject.notes.append(f"It holds {rest}, so a point's own prediction may differ.")
    _note_levels(subject, features)
    return result


def rates(subject: Subject) -> Rates:
    (index,), label = subject.features(1, 1), subject.label()
    feature = subject.predictor.features[index]
    table = subject.table([feature])
    outcomes = table.outcomes if label is None else table.outcomes == label
    subject.notes.append("Observed outcomes, with 95% confidence intervals.")
    return Rates(
        feature=feature.name,
        outcome=_outcome(subject, label, "rate of", "mean"),
        overall=np.average(outcomes, weights=table.weights),
        bins=rate_bins(feature, table.values[0], outcomes, table.weights),
    )


def roc(subject: Subject) -> Roc:
    return Roc(curves=[roc_curve(*each) for each in _against_the_rest(subject)])


def calibration(subject: Subject) -> Calibration:
    curves = [
        CalibrationCurve(label=label, bins=calibration_bins(chances, is_class, weights))
        for label, chances, is_class, weights in _against_the_rest(subject)
    ]
    subject.notes.append("Bars are 95% confidence intervals.")
    return Calibration(curves=curves)


def _against_the_rest(subject: Subject) -> Iterator[tuple[Label, Floats, Flags, Floats]]:
    """For each class to draw: its probability in each row, which rows are of it, and weights."""
    several = len(subject.classes) > 2 and subject.options.label is None
    chosen = None if several else subject.label()
    chances, actual, weights, _ = forecasts_of(subject)
    sizes = sum_by(actual, weights, len(subject.classes))
    labels = [each for each in largest(sizes, _MOST_CURVES) if sizes[each]]
    if several and len(labels) < np.count_nonzero(sizes):
        subject.notes.append(f"The {len(labels)} commonest classes; ?class= shows any other.")
    for label in labels if chosen is None else [chosen]:
        is_class = actual == label
        if is_class.all() or not is_class.any():
            raise InvalidInput(
                f"This needs rows of the class {shown(subject.classes[label])} and rows of "
                "another. Use a dataset that has both.",
                "/dataset",
            )
        yield subject.classes[label], chances[:, label], is_class, weights


def _outcome(subject: Subject, label: int | None, of_class: str, of_number: str) -> str:
    target = subject.version.target
    if label is None:
        return f"{of_number} {target}"
    return f"{of_class} {target} = {label_text(subject.classes[label])}"


def _note_levels(subject: Subject, features: list[int]) -> None:
    if any(len(subject.version.features[index].levels) > MAX_LEVELS_SHOWN for index in features):
        subject.notes.append(f"At most the {MAX_LEVELS_SHOWN} commonest levels are shown.")
