"""What Dask costs beside as many local threads, and how much a job sends through it.

Run `python -m benchmarks.cluster` from the repository's root, with the `dev` extra installed.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.markdown import heading, row
from core.data.folds import assign_folds
from core.data.spec import Feature, Target
from core.data.table import Table
from core.evaluate.validation import Folds
from core.learners.base import Learner
from core.learners.boosting.learner import Boosting
from core.learners.cart.learner import Cart
from core.learners.forest.learner import Forest
from core.tasks import Tasks
from core.training import train
from service.worker.cluster import DaskCluster
from tests.dask_cluster import DaskProcesses

FEATURES = 20
JOBS: dict[str, tuple[Learner, int]] = {
    "Forest, 100 trees": (Forest(trees=100, min_leaf=5), 0),
    "CART, 10 folds": (Cart(), 10),
    "Boosting, 50 rounds, 10 folds": (Boosting(trees=50, early_stopping=False), 10),
}


def main(
    rows: Annotated[int, typer.Option(min=100)] = 100_000,
    workers: Annotated[int, typer.Option(min=1, help="Of one thread each.")] = 2,
) -> None:
    table, warm_up = _table(rows), _table(2_000)
    with (
        tempfile.TemporaryDirectory() as folder,
        DaskProcesses(Path(folder)) as dask,
        ThreadPoolExecutor(workers) as executor,
    ):
        dask.add_workers(workers)
        heading("Job", "Threads", "Dask", "Ratio", "Tasks", "Shared", "Results", "Parcels fetched")
        for name, job in JOBS.items():
            with closing(DaskCluster(dask.address, timeout=60)) as cluster:
                local = Tasks(executor, threads=workers)
                remote = Tasks(executor, threads=workers, cluster=cluster)
                for tasks in local, remote:
                    _run(warm_up, *job, tasks)
                cluster.traffic.clear()
                fetched = _fetched(dask)
                (here, document), (there, same) = (_run(table, *job, t) for t in (local, remote))
                if document != same:
                    raise SystemExit(f"{name}: the documents differ.")
                sent = cluster.traffic
                sizes = sent["shared_bytes"], sent["result_bytes"]
                times = f"{here:.2f} s", f"{there:.2f} s", f"{there / here:.2f}"
                row(
                    name,
                    *times,
                    sent["tasks"],
                    *(f"{size / 1e6:.2f} MB" for size in sizes),
                    _fetched(dask) - fetched,
                )


def _table(rows: int) -> Table:
    random = np.random.default_rng(0)
    values = random.standard_normal((FEATURES, rows))
    score = values[0] + values[1] * values[2] + random.standard_normal(rows)
    features = tuple(Feature(f"x{at}", "numeric") for at in range(FEATURES))
    target = Target("y", "classification", ("no", "yes"))
    return Table(features, target, values, (score > 0).astype(float), np.ones(rows))


def _run(table: Table, learner: Learner, folds: int, tasks: Tasks) -> tuple[float, bytes]:
    validation = Folds("folds", assign_folds(table, folds, 0)) if folds else None
    start = time.perf_counter()
    document = train(table, learner, validation, 0, tasks).document
    return time.perf_counter() - start, document


def _fetched(dask: DaskProcesses) -> int:
    """How often a worker has copied a shared array, or the pickle around them, from another."""
    logs = dask.client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
    return sum(len(each["keys"]) for log in logs.values() for each in log)


if __name__ == "__main__":
    typer.run(main)
