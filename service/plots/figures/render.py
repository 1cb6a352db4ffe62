"""From a plot's numbers to SVG."""

from collections.abc import Callable
from io import BytesIO
from threading import Lock
from typing import Any

from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from service.plots.figures import curves, effects, scores, tree
from service.plots.figures.canvas import MUTED, text
from service.plots.schemas import PlotView

_DRAW: dict[str, Callable[[Figure, Any], None]] = {
    "tree": tree.draw,
    "partition": effects.partition,
    "rate": effects.rates,
    "partial-dependence": effects.dependence,
    "cp": curves.cp,
    "learning-curve": curves.learning,
    "lasso-path": curves.lasso,
    "importance": scores.importance,
    "roc": scores.roc,
    "calibration": scores.calibration,
    "confusion": scores.confusion,
}
_DRAWING = Lock()  # matplotlib is not safe across threads


def render(view: PlotView) -> bytes:
    with _DRAWING:
        figure, file = Figure(layout="constrained"), BytesIO()
        _DRAW[view.name](figure, view.data)
        title = f"{view.title}: {view.model}@{view.version}"
        _add_heading(figure, title, view.note)
        metadata = {"Title": title, "Date": None, "Creator": None, "Format": None, "Type": None}
        figure.savefig(file, format="svg", dpi=144, metadata=metadata)
    return file.getvalue()


def _add_heading(figure: Figure, title: str, note: str) -> None:
    """Above the drawing, which keeps its size."""
    width, drawing = figure.get_size_inches()
    note = text(note, int(width * 13.5), 5)
    height = drawing + 0.46 + 0.17 * len(note.splitlines())
    figure.set_size_inches(width, height)
    title = text(title, int(width * 8.5))
    figure.text(0.1 / width, 1 - 0.1 / height, title, size=12, weight="bold", va="top")
    figure.text(0.1 / width, 1 - 0.37 / height, note, size=9, color=MUTED, va="top")
    area = (0, 0, 1, drawing / height)
    figure.set_layout_engine(ConstrainedLayoutEngine(rect=area, w_pad=0.1, h_pad=0.08))
