"""Every plot, and the versions that it applies to."""

from collections.abc import Callable
from typing import NamedTuple

from core.model.methods import SINGLE_TREES
from service.errors import InvalidInput, NotFound
from service.plots import from_report, from_rows
from service.plots.schemas import PlotData, PlotSummary, PlotView
from service.plots.scoring import validation_of
from service.plots.subject import Subject
from service.tables.cells import shown


class Plot(NamedTuple):
    title: str
    numbers: Callable[[Subject], PlotData]
    applies: Callable[[Subject], object] = lambda _: True
    features: tuple[int, ...] = (0,)
    needs_rows: bool = False
    judges: bool = False  # then it needs rows only if the version has no validation


PLOTS = {
    "tree": Plot(
        "Tree", from_report.tree, lambda of: of.version.method in SINGLE_TREES or of.report.trees
    ),
    "partition": Plot(
        "Partition", from_rows.plane, lambda of: len(of.version.features) > 1, (2,), True
    ),
    "cp": Plot("Error by tree size", from_report.cp_curve, lambda of: of.report.cp_table),
    "rate": Plot("Outcome by feature", from_rows.rates, features=(1,), needs_rows=True),
    "importance": Plot("Importance", from_report.importance, lambda of: of.report.importance),
    "roc": Plot("ROC curve", from_rows.roc, lambda of: of.classes, judges=True),
    "calibration": Plot("Calibration", from_rows.calibration, lambda of: of.classes, judges=True),
    "confusion": Plot(
        "Confusion matrix", from_report.confusion, lambda of: of.classes, judges=True
    ),
    "learning-curve": Plot(
        "Learning curve",
        from_report.learning_curve,
        lambda of: of.report.error_curve or of.report.loss_curve,
    ),
    "lasso-path": Plot("Lasso path", from_report.lasso_path, lambda of: of.report.path),
    "partial-dependence": Plot(
        "Partial dependence", from_rows.partial_dependence, features=(1, 2), needs_rows=True
    ),
}


def plots_of(subject: Subject) -> list[PlotSummary]:
    return [
        PlotSummary(
            name=name,
            title=plot.title,
            features=[count for count in plot.features if count <= len(subject.version.features)],
            needs_rows=plot.needs_rows or (plot.judges and not validation_of(subject)),
        )
        for name, plot in PLOTS.items()
        if plot.applies(subject)
    ]


def plot_view(subject: Subject, name: str) -> PlotView:
    names = [plot.name for plot in plots_of(subject)]
    if name not in names:
        remedy = f"The plots of {subject} are {', '.join(names)}."
        if name not in PLOTS:
            raise NotFound(f"No plot is named {shown(name)}. {remedy}")
        raise InvalidInput(f"The plot {name} does not apply to this version. {remedy}", "/name")
    data = PLOTS[name].numbers(subject)
    return PlotView(**vars(subject.provenance()), name=name, title=PLOTS[name].title, data=data)
