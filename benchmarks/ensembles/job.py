"""The whole forest job over HTTP, beside the peers' bare fits."""

import polars as pl

from benchmarks.ensembles.options import Peers, Repeats, Tables, Trees, chosen, chosen_peers
from benchmarks.ensembles.rows import Score, in_fold
from benchmarks.ensembles.speed import (
    CASES,
    Timing,
    measure,
    print_comparison,
    print_legend,
    trial_of,
)
from benchmarks.ensembles.trial import OURS, THREADS, Trial
from benchmarks.server import Server, running_server
from benchmarks.tables import BenchmarkTable

TREES = {"synthetic": 100, "gaps": 40, "flights": 50, "million": 20}


def job(
    table: Tables = None, peer: Peers = None, trees: Trees = None, repeats: Repeats = 3
) -> None:
    """The whole forest job beside the bare fits of onedal and scikit-learn."""
    peers = chosen_peers(peer, ["onedal", "scikit-learn"])
    trials = {
        name: trial_of(name, "forest", trees or TREES[name], repeats)
        for name in chosen(table, TREES)
    }
    with running_server(TREESERVE_THREADS=str(THREADS)) as server:
        ours = {name: _time_job(server, CASES[name].source, trials[name]) for name in trials}
    fits, _ = measure(peers, trials)
    print_comparison("Our whole job, and the peers' bare fits", trials, {OURS: ours} | fits)
    print_legend()
    print(
        "The job loads, fits, reports and stores. Its accuracy is its report's: out of bag, where "
        "a third of the trees score a row, with its own floor. The peers' is on a held-out fifth."
    )


def _time_job(server: Server, source: BenchmarkTable, trial: Trial) -> Timing:
    def training_rows() -> pl.DataFrame:
        frame = pl.read_parquet(source.parquet())
        return frame.filter(~in_fold(len(frame)))

    training = BenchmarkTable(f"{source.name}-training", source.target, training_rows)
    tiny = BenchmarkTable(f"{source.name}-tiny", source.target, lambda: training_rows()[:2000])
    learner = {
        "method": "forest",
        "trees": trial.trees,
        "features_per_split": trial.features_per_split,
        "min_leaf": 1,
    }
    server.upload(tiny)
    server.train(tiny, learner=learner)
    server.upload(training)
    seconds, _ = trial.timed(lambda: server.train(training, learner=learner))
    metrics = server.report(training)["validation"]["metrics"]
    return Timing(seconds, Score(metrics["log_loss"], metrics["error"]))
