"""Accuracy when no setting is given, by cross-validation on real tables."""

import sys
from concurrent.futures import Executor
from typing import Annotated

import numpy as np
import typer

from benchmarks import tables
from benchmarks.ensembles.options import Peers, Tables, chosen, chosen_peers
from benchmarks.ensembles.rows import SCORE_LEGEND, Score, in_fold, read, score, split
from benchmarks.ensembles.trial import OURS, Method, Trial, fresh_process, run
from benchmarks.markdown import heading, row
from core.arrays import Floats
from core.data.table import Table

FOLDS = 3
CACHE = tables.DATA / "defaults"
SOURCES = {
    source.name: source
    for source in (
        tables.from_reference("cps1985", "wage"),
        tables.from_r("modeldata", "concrete", "compressive_strength"),
        tables.titanic(),
        tables.from_reference("hmda", "deny"),
        tables.from_r("modeldata", "ames", "Sale_Price"),
        tables.from_r("modeldata", "hpc_data", "class"),
        tables.from_reference("credit_scoring", "status"),
        tables.from_r("modeldata", "mlc_churn", "churn"),
        tables.from_reference("credit_default", "default"),
        tables.diamonds(),
    )
}
PEERS: dict[Method, list[str]] = {
    "forest": ["onedal", "scikit-learn", "ranger", "ydf"],
    "boosting": ["lightgbm", "xgboost", "scikit-learn", "ydf"],
}


def defaults(
    table: Tables = None,
    peer: Peers = None,
    method: Annotated[list[str] | None, typer.Option(help="forest or boosting.")] = None,
) -> None:
    """Accuracy with nothing but defaults. The peers' predictions are kept in data/defaults/."""
    peers = chosen_peers(peer, dict.fromkeys(PEERS["forest"] + PEERS["boosting"]))
    data = {name: read(SOURCES[name]) for name in chosen(table, SOURCES)}
    for each in chosen(method, PEERS):
        libraries = [OURS, *(library for library in PEERS[each] if library in peers)]
        _print_ranks(each, data, {library: scores(library, each, data) for library in libraries})
    print(
        f"\n{FOLDS} folds. {SCORE_LEGEND} Rank 1 is best. ranger is asked for probabilities, "
        "and xgboost has the 100 rounds of its scikit-learn interface."
    )


def scores(library: str, method: Method, data: dict[str, Table]) -> list[Score]:
    CACHE.mkdir(parents=True, exist_ok=True)
    found = []
    with fresh_process() as process:
        for name, table in data.items():
            path = CACHE / f"{method}-{library}-{name}-{FOLDS}.npy"
            if library == OURS or not path.exists():
                print(f"{library} {method} on {name}", file=sys.stderr)
                np.save(path, _out_of_fold(process, library, method, table))
            found.append(score(table, np.load(path)))
    return found


def _out_of_fold(process: Executor, library: str, method: Method, table: Table) -> Floats:
    trials = [Trial(method, *split(table, fold, FOLDS)) for fold in range(FOLDS)]
    parts = [process.submit(run, library, trial).result().predictions for trial in trials]
    rows = [np.flatnonzero(in_fold(len(table), fold, FOLDS)) for fold in range(FOLDS)]
    return np.concatenate(parts)[np.argsort(np.concatenate(rows))]


def _print_ranks(method: Method, data: dict[str, Table], found: dict[str, list[Score]]) -> None:
    by_table = list(zip(*found.values(), strict=True))
    by_loss = np.array([_ranks([each.loss for each in line]) for line in by_table])
    by_error = np.array(
        [
            _ranks([each.loss if each.error is None else each.error for each in line])
            for line in by_table
        ]
    )
    print(f"\n### Defaults: {method}\n")
    heading("Table", "Rows", *found)
    for (name, table), line, ranks in zip(data.items(), by_table, by_loss, strict=True):
        cells = (f"{each} (#{rank:g})" for each, rank in zip(line, ranks, strict=True))
        row(name, f"{len(table):,}", *cells)
    for title, ranks in ("log loss", by_loss), ("error", by_error):
        row(f"Mean rank by {title} or rmse", "", *(f"{rank:.2f}" for rank in ranks.mean(axis=0)))


def _ranks(losses: list[float]) -> list[float]:
    """Equal losses share the mean of their ranks."""
    return [sorted(losses).index(loss) + (losses.count(loss) + 1) / 2 for loss in losses]
