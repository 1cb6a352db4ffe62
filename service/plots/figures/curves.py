"""Error against a model's size: the cp curve, the learning curve and the lasso path."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from service.plots.figures.canvas import (
    BLUE,
    COLOURS,
    DASHES,
    GREY,
    INK,
    MUTED,
    ORANGE,
    WIDTH,
    frame,
    legend,
    log_scale,
    number,
    text,
)
from service.plots.schemas import CpCurve, LassoPath, LearningCurve

_MARKED_POINTS = 40


def cp(figure: Figure, curve: CpCurve) -> None:
    axes, rows = frame(figure, "leaves", "error relative to the root"), curve.rows
    leaves, marker = [row.splits + 1 for row in rows], "o" if len(rows) <= _MARKED_POINTS else ""
    (line,) = axes.plot(leaves, [r.rel_error for r in rows], marker + "--", c=ORANGE, ms=3)
    entries: list[tuple[Any, str]] = [(line, "training rows")]
    if curve.one_se_line is not None:
        error, se = np.array([(row.cv_error, row.cv_se) for row in rows]).T
        axes.fill_between(leaves, error - se, error + se, color=BLUE, alpha=0.18, lw=0)
        entries += [
            (axes.plot(leaves, error, marker + "-", c=BLUE, ms=4)[0], "cross-validated"),
            (axes.axhline(curve.one_se_line, c=INK, ls=":"), "lowest + 1 s.e."),
        ]
    entries += [
        (axes.axvline(row.splits + 1, c=MUTED, lw=1), f"chosen: {row.splits + 1:,} leaves")
        for row in rows
        if row.chosen
    ]
    places = np.array(leaves, np.float64)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if max(leaves) > _MARKED_POINTS:
        log_scale(axes)
        places = np.log(places)
    labelled = [0]
    for at, place in enumerate(places):
        if place - places[labelled[-1]] > np.ptp(places) / 7:
            labelled.append(at)
    top = axes.secondary_xaxis("top")
    top.set_xticks([leaves[at] for at in labelled], [f"{rows[at].cp:.2g}" for at in labelled])
    top.minorticks_off()
    top.tick_params(labelsize=8)
    top.set_xlabel("cp")
    legend(axes, entries)


def learning(figure: Figure, curve: LearningCurve) -> None:
    axes = frame(figure, "trees" if "out_of_bag" in curve.series else "rounds", curve.measure)
    marker = "o" if len(curve.trees) < 3 else ""
    entries: list[tuple[Any, str]] = []
    for name, values in curve.series.items():
        colour, dash = (ORANGE, "--") if name == "training" else (BLUE, "-")
        (line,) = axes.plot(curve.trees, values, marker + dash, c=colour)
        entries.append((line, f"{name.replace('_', '-')} rows"))
    if "held_out" in curve.series:
        entries.append((axes.axvline(curve.kept, c=MUTED, lw=1), f"kept: {curve.kept:,}"))
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    legend(axes, entries)


def lasso(figure: Figure, path: LassoPath) -> None:
    figure.set_size_inches(WIDTH + 0.8, 5.4)
    upper, lower = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    lambdas, error, se = np.array([(s.strength, s.cv_error, s.cv_se) for s in path.steps]).T
    marker, named = "o" if len(lambdas) < 3 else "", len(COLOURS) - 1  # yellow lines are too faint
    entries: list[tuple[Any, str]] = []
    for place, (term, dash) in enumerate(zip(path.terms, cycle(DASHES))):
        (line,) = upper.plot(lambdas, np.multiply(term.estimates, term.scale), marker=marker)
        if place < 2 * named:
            line.set(color=COLOURS[place % named], linestyle=dash)
            entries.append((line, text(term.term, 28)))
        else:
            line.set(color=GREY, linewidth=0.8, zorder=1)
            entries[2 * named :] = [(line, "other terms")]
    lower.fill_between(lambdas, error - se, error + se, color=BLUE, alpha=0.18, lw=0)
    lower.plot(lambdas, error, c=BLUE, marker=marker)
    chosen = next(step for step in path.steps if step.chosen)
    for axes in (upper, lower):
        line = axes.axvline(chosen.strength, c=MUTED, lw=1)
        axes.grid(True)
    legend(lower, [(line, f"chosen: {number(chosen.strength, 3)}\n{chosen.nonzero:,} terms")])
    if entries:
        legend(upper, entries)
    log_scale(lower)
    lower.invert_xaxis()
    upper.set_ylabel("standardised coefficient")
    lower.set(xlabel="penalty (lambda)", ylabel="error")
