"""Fitting and batch prediction at equal settings."""

import statistics
import sys
from typing import NamedTuple

from benchmarks import tables
from benchmarks.ensembles.options import Peers, Repeats, Tables, Trees, chosen, chosen_peers
from benchmarks.ensembles.rows import SCORE_LEGEND, Score, read, score, split
from benchmarks.ensembles.trial import (
    BINS,
    L2,
    LEARNING_RATE,
    LEAVES,
    MIN_LEAF,
    OURS,
    THREADS,
    Method,
    Skipped,
    Trial,
    fresh_process,
    run,
)
from benchmarks.markdown import heading, row


class Case(NamedTuple):
    """A table, and as many trees as let the slowest peer finish within a minute or so."""

    source: tables.BenchmarkTable
    forest: int
    boosting: int = 100


CASES = {
    "hmda": Case(tables.from_reference("hmda", "deny"), 100),
    "credit": Case(tables.from_reference("credit_scoring", "status"), 100),
    "rodents": Case(tables.rodents(), 20),
    "diamonds": Case(tables.diamonds(), 20),
    "wide": Case(tables.synthetic(20_000, 500), 20, 50),
    "synthetic": Case(tables.synthetic(), 20),
    "gaps": Case(tables.gaps(), 6),
    "flights": Case(tables.flights(), 10),
    "million": Case(tables.synthetic(1_000_000, 30), 4, 50),
}


class Timing(NamedTuple):
    seconds: float
    accuracy: Score

    def __str__(self) -> str:
        time = f"{self.seconds:.2f} s" if self.seconds >= 1 else f"{self.seconds * 1e3:.1f} ms"
        return f"{time} ({self.accuracy})"


Timings = dict[str, dict[str, Timing]]  # by library, then by table


def forest(
    table: Tables = None, peer: Peers = None, trees: Trees = None, repeats: Repeats = 3
) -> None:
    """Fit and prediction beside onedal, scikit-learn, ranger, ydf and onnxruntime."""
    peers = chosen_peers(peer, ["onedal", "scikit-learn", "ranger", "ydf", "onnxruntime"])
    _compare("forest", chosen(table, CASES), peers, trees, repeats)
    print(
        "Leaves of one row, no limit on depth, and per split the square root of the features "
        "(a third in a regression). onedal and ydf use histograms; onnxruntime runs "
        "scikit-learn's forest."
    )


def boosting(
    table: Tables = None, peer: Peers = None, trees: Trees = None, repeats: Repeats = 3
) -> None:
    """Fit and prediction beside lightgbm, xgboost and onnxruntime."""
    peers = chosen_peers(peer, ["lightgbm", "xgboost", "onnxruntime"])
    _compare("boosting", chosen(table, CASES), peers, trees, repeats)
    print(
        f"{LEAVES} leaves grown best first, rate {LEARNING_RATE}, {MIN_LEAF} rows per leaf, "
        f"{BINS} bins, l2 {L2}, no sampling or early stopping. xgboost cannot count a leaf's rows, "
        "so with classes it keeps its least hessian of 1. onnxruntime runs lightgbm's model."
    )


def _compare(
    method: Method, names: list[str], peers: list[str], trees: int | None, repeats: int
) -> None:
    trials = {name: trial_of(name, method, trees, repeats) for name in names}
    fits, predictions = measure([OURS, *peers], trials)
    print_comparison("Fit, binning included", trials, fits)
    print_comparison("Predicting the held-out fifth", trials, predictions)
    print_legend()


def trial_of(name: str, method: Method, trees: int | None, repeats: int) -> Trial:
    case = CASES[name]
    return Trial(method, *split(read(case.source)), trees or getattr(case, method), repeats)


def measure(libraries: list[str], trials: dict[str, Trial]) -> tuple[Timings, Timings]:
    """The times of fitting and of prediction."""
    fits: Timings = {}
    predictions: Timings = {library: {} for library in libraries}
    for library in libraries:
        with fresh_process() as process:
            for name, trial in trials.items():
                print(f"{library} on {name}", file=sys.stderr)
                try:
                    result = process.submit(run, library, trial).result()
                except Skipped as reason:
                    print(f"- {library} skipped {name}: {reason}")
                    continue
                accuracy = score(trial.held, result.predictions)
                predictions[library][name] = Timing(result.predict, accuracy)
                if result.fit is not None:
                    fits.setdefault(library, {})[name] = Timing(result.fit, accuracy)
    return fits, predictions


def print_comparison(title: str, trials: dict[str, Trial], timings: Timings) -> None:
    """Each peer's time is followed by its ratio to ours."""
    peers = [library for library in timings if library != OURS]
    ratios: dict[str, list[float]] = {column: [] for column in [*peers, "Fastest peer / ours"]}
    print(f"\n### {title}\n")
    heading("Table", "Training rows x features", "Trees", OURS, *ratios)
    for name, trial in trials.items():
        ours = timings[OURS][name]
        theirs = {peer: timings[peer][name] for peer in peers if name in timings[peer]}
        cells = dict.fromkeys(ratios, "-")
        for peer, timing in theirs.items():
            ratios[peer].append(timing.seconds / ours.seconds)
            cells[peer] = f"{timing} {ratios[peer][-1]:.1f}x"
        if theirs:
            lead = min(ratios[peer][-1] for peer in theirs)
            ratios["Fastest peer / ours"].append(lead)
            cells["Fastest peer / ours"] = f"**{lead:.2f}x**"
        shape = f"{len(trial.training):,} x {len(trial.training.features)}"
        row(name, shape, trial.trees, ours, *cells.values())
    means = (f"{statistics.geometric_mean(each):.2f}x" if each else "-" for each in ratios.values())
    row("Geometric mean", "", "", "", *means)


def print_legend() -> None:
    print(
        f"\n{THREADS} threads each. Unless --trees is given, large tables get fewer trees, the "
        f"same for every library, so binning weighs more there. {SCORE_LEGEND}"
    )
