"""How well a model does, and with what: ROC, calibration, confusion and importance."""

from itertools import cycle

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from service.plots.figures.canvas import (
    BLUE,
    COLOURS,
    DASHES,
    GREY,
    INK,
    MARKERS,
    WIDTH,
    frame,
    legend,
    name_ticks,
    number,
    text,
)
from service.plots.schemas import Calibration, Confusion, Importances, Roc


def roc(figure: Figure, data: Roc) -> None:
    axes, entries = _unit_square(figure, "false positive rate", "true positive rate"), []
    for curve, colour, dash in zip(data.curves, COLOURS, cycle(DASHES), strict=False):
        (line,) = axes.plot(curve.false_positive_rates, curve.true_positive_rates, dash, c=colour)
        entries.append((line, f"{text(curve.label, 22)}\nAUC {curve.auc:.3f}"))
    legend(axes, entries, "against the rest")


def calibration(figure: Figure, data: Calibration) -> None:
    axes, entries = _unit_square(figure, "predicted probability", "observed rate"), []
    for curve, colour, marker in zip(data.curves, COLOURS, MARKERS, strict=False):
        x, y, lower, upper = np.array(
            [(b.predicted, b.mean, b.lower, b.upper) for b in curve.bins]
        ).T
        axes.vlines(x, lower, upper, color=colour, linewidth=1, alpha=0.6)
        (line,) = axes.plot(x, y, marker=marker, c=colour, ms=5, lw=1)
        entries.append((line, text(curve.label, 22, 2)))
    legend(axes, entries, "against the rest")


def _unit_square(figure: Figure, x: str, y: str) -> Axes:
    axes = frame(figure, x, y, 4.8)
    axes.plot([0, 1], [0, 1], c=GREY, lw=1)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return axes


def confusion(figure: Figure, data: Confusion) -> None:
    matrix, count = np.array(data.matrix, np.float64), len(data.classes)
    labels = ["other classes" if label is None else text(label, 24) for label in data.classes]
    axes = frame(figure, "predicted", "true (shaded by share of the row)", grid=False)
    longest = max(map(len, labels))
    figure.set_size_inches(
        max(WIDTH, 0.8 + 0.08 * longest + 0.42 * count), max(3.4, 0.8 + 0.3 * count) + longest / 14
    )
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-300)
    edges = np.arange(count + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap=colormaps["Blues"], vmin=0, vmax=1, ec="w", lw=0.5)
    for (true, predicted), weight in np.ndenumerate(matrix):
        if weight or count <= 8:
            label = axes.text(predicted, true, number(weight), ha="center", va="center")
            label.set(color="white" if shares[true, predicted] > 0.6 else INK, in_layout=False)
            label.set_fontsize(11 if count <= 6 else 7.5)
    name_ticks(axes.xaxis, labels)
    name_ticks(axes.yaxis, labels)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)


def importance(figure: Figure, data: Importances) -> None:
    features = data.features
    axes = frame(figure, data.measure, "", 0.9 + 0.27 * len(features), grid=False)
    errors = None if features[0].std_error is None else [each.std_error or 0 for each in features]
    values = [each.value for each in features]
    bars = axes.barh(range(len(features)), values, 0.68, xerr=errors, color=BLUE, ecolor=INK)
    axes.bar_label(bars, [number(value, 3) for value in values], padding=3, size=8.5)
    name_ticks(axes.yaxis, [text(each.feature, 32) for each in features])
    axes.set_ylim(len(features) - 0.4, -0.6)
    axes.margins(x=0.2)
    if min(values) >= 0:
        axes.set_xlim(left=0)
    axes.locator_params("x", nbins=5)
    axes.grid(axis="x")
