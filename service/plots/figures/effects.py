"""The outcome against features: observed rates, partial dependence and the partition."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from core.arrays import Floats
from core.data.spec import Label
from core.explain.dependence import MAX_LEVELS_SHOWN, Axis, Dependence
from core.explain.partition import Partition
from core.explain.rates import Bin
from service.plots.figures.canvas import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    MARKERS,
    MUTED,
    SCALE,
    feature_ticks,
    frame,
    has_levels,
    legend,
    name_ticks,
    number,
    text,
)
from service.plots.schemas import Rates

_MOST_SHAPES = 400  # a finer grid of cells has no borders, and is embedded as an image


def rates(figure: Figure, data: Rates) -> None:
    bins = data.bins
    axes = _dot_chart(figure, data.feature, data.outcome, [_bin_label(each) for each in bins])
    mean, lower, upper = np.array([(b.mean, b.lower, b.upper) for b in bins], np.float64).T
    axes.hlines(range(len(bins)), lower, upper, color=BLUE)
    axes.plot(mean, range(len(bins)), "o", c=BLUE)
    axes.axvline(data.overall, c=MUTED, ls=":", lw=1)
    axes.secondary_xaxis("top").set_xticks([data.overall], [f"all rows: {number(data.overall, 3)}"])
    sizes = axes.secondary_yaxis("right")
    sizes.set_yticks(range(len(bins)), [f"n = {each.rows:,}" for each in bins])
    sizes.tick_params(length=0, labelcolor=MUTED, labelsize=8.5)


def _bin_label(group: Bin) -> str:
    if group.low is None or group.high is None:
        return f"({group.rest})"
    low, high = (
        number(end, 6) if isinstance(end, float) else text(end) for end in (group.low, group.high)
    )
    if low == high:
        return low
    return f"{low} to {high}" if len(low + high) <= 26 else f"{low}\nto {high}"


def _dot_chart(figure: Figure, feature: str, outcome: str, labels: list[str]) -> Axes:
    """A line for each label, which leaves room for long ones."""
    pitch = 0.4 if any("\n" in label for label in labels) else 0.26
    axes = frame(figure, outcome, feature, max(3.0, 1.2 + pitch * len(labels)))
    name_ticks(axes.yaxis, labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.locator_params("x", nbins=6)
    return axes


def dependence(figure: Figure, data: Dependence) -> None:
    first, means = data.grid[0], np.array(data.means)
    if len(data.grid) == 2:
        axes = _plane(figure, data.grid)
        x, y = (_cell_edges(np.array(axis.positions)) for axis in data.grid)
        mesh = axes.pcolormesh(x, y, means.T, cmap=SCALE, edgecolors="face", lw=0.8)
        figure.colorbar(mesh, label=text(f"mean {data.outcome}", 44, 2))
        feature_ticks(axes.xaxis, first)
        feature_ticks(axes.yaxis, data.grid[1])
    elif has_levels(first):
        labels = [text(value) for value in first.values]
        axes = _dot_chart(figure, first.feature, f"mean {data.outcome}", labels)
        axes.plot(means, first.positions, "o", c=BLUE)
    else:
        axes = frame(figure, first.feature, f"mean {data.outcome}")
        axes.plot(first.positions, means, "o-", c=BLUE, ms=3)
        feature_ticks(axes.xaxis, first)


def _cell_edges(middles: Floats) -> Floats:
    steps = np.diff(middles) if len(middles) > 1 else np.maximum(np.abs(middles) / 100, 1)
    margin = np.median(steps) / 2
    between = (middles[:-1] + middles[1:]) / 2
    return np.concatenate([[middles[0] - margin], between, [middles[-1] + margin]])


def _plane(figure: Figure, axes: Sequence[Axis]) -> Axes:
    return frame(figure, axes[0].feature, axes[1].feature, 5.6 if has_levels(axes[0]) else 5, False)


def partition(figure: Figure, data: Partition) -> None:
    axes, (x, y) = _plane(figure, data.axes), (np.array(axis.edges) for axis in data.axes)
    places = np.array([point[:2] for point in data.points]).reshape(-1, 2)
    jitter = np.random.default_rng(0).random((2, len(places)))
    places = np.column_stack([*map(_spread, places.T, (x, y), jitter)])
    outcomes = [point[2] for point in data.points]
    cells = [cell for row in data.predictions for cell in row]
    fine = len(cells) > _MOST_SHAPES
    if data.classes:
        codes = _draw_classes(axes, data, cells, outcomes, places, fine)
    else:
        codes, actual = np.array(data.predictions, np.float64), np.array(outcomes, np.float64)
        both = np.append(codes, actual)
        scale = Normalize(both.min(), both.max())
        mesh = axes.pcolormesh(x, y, codes.T, cmap=SCALE, norm=scale, rasterized=fine)
        mesh.set(edgecolor="face", linewidth=0 if fine else 0.8)
        colours = mesh.to_rgba(actual)
        axes.scatter(places[:, 0], places[:, 1], 22, colours, edgecolors="w", linewidths=0.6)
        figure.colorbar(mesh, label=text(data.target, 44, 2))
    if not fine:
        column, row = np.nonzero(codes[1:] != codes[:-1])
        axes.vlines(x[column + 1], y[row], y[row + 1], color=INK, linewidth=0.8)
        column, row = np.nonzero(codes[:, 1:] != codes[:, :-1])
        axes.hlines(y[row + 1], x[column], x[column + 1], color=INK, linewidth=0.8)
    axes.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    feature_ticks(axes.xaxis, data.axes[0])
    feature_ticks(axes.yaxis, data.axes[1])


def _spread(places: Floats, edges: Floats, jitter: Floats) -> Floats:
    """Points that share a few values move apart, but never out of their cells."""
    distinct = np.unique(places)
    if not 1 < len(distinct) <= MAX_LEVELS_SHOWN:
        return places
    reach = 0.35 * np.diff(distinct).min()
    cell = np.searchsorted(edges[1:-1], places, side="right")
    low, high = np.maximum(places - reach, edges[cell]), np.minimum(places + reach, edges[cell + 1])
    spread: Floats = low + (high - low) * jitter
    return spread


def _draw_classes(
    axes: Axes,
    data: Partition,
    cells: list[Label],
    outcomes: list[Label],
    places: Floats,
    fine: bool,
) -> Floats:
    """Shade the cells and mark the rows. Gives each cell's class as a number."""
    index = {label: at for at, label in enumerate(data.classes)}
    # The classes that the model predicts have the first claim on a colour.
    ranked = [label for seen in (cells, outcomes) for label, _ in Counter(seen).most_common()]
    named = sorted(list(dict.fromkeys(ranked))[: len(COLOURS)], key=index.__getitem__)
    colours = dict(zip(named, COLOURS, strict=False))
    shape = len(data.predictions), -1
    tints = 0.75 + 0.25 * np.array([to_rgba(colours.get(cell, GREY)) for cell in cells])
    x, y = (axis.edges for axis in data.axes)
    mesh = axes.pcolormesh(x, y, tints.reshape(*shape, 4).swapaxes(0, 1), rasterized=fine)
    mesh.set(edgecolor="face", linewidth=0 if fine else 0.8)
    entries: list[tuple[Line2D, str]] = []
    for label, marker in zip([*named, None], MARKERS, strict=False):
        rows = np.array([(each if each in colours else None) == label for each in outcomes], bool)
        if label is not None or rows.any():
            (dots,) = axes.plot(*places[rows].T, marker, ms=4.5, mec="w", mew=0.3, alpha=0.85)
            dots.set(
                color=MUTED if label is None else colours[label], zorder=2 - (label is None) / 2
            )
            if dots.get_color() == COLOURS[-1]:  # yellow is lost on its own tint
                dots.set_markeredgecolor(INK)
            entries.append((dots, "other classes" if label is None else text(label, 18, 2)))
    legend(axes, entries, text(data.target, 20, 2))
    return np.array([index[cell] for cell in cells], np.float64).reshape(shape)
