"""TreeSHAP beside the shap package and XGBoost, on trees of about the same size.

Run `python -m benchmarks.explain` from the repository's root, with the `bench` extra installed.
All have the same rows in memory and all the cores; shap gets them through a thread per part.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import shap
import xgboost

from benchmarks import tables
from benchmarks.ensembles.rows import matrix, read, split
from core.data.table import Table
from core.explain.explainer import Explainer
from core.learners.boosting.learner import Boosting
from core.learners.forest.learner import Forest
from core.tasks import Tasks
from service.machine import usable_cpus

THREADS = usable_cpus()
COMMON = {"nthread": THREADS, "grow_policy": "lossguide", "max_depth": 0}
# Ours; XGBoost's parameters, less the leaves, and its rounds; the rows to explain.
MODELS = {
    "boosting": (Boosting(trees=200, early_stopping=False), {"eta": 0.05}, 200, 1000),
    "forest": (
        Forest(trees=10, min_leaf=20),
        {"num_parallel_tree": 10, "subsample": 0.63, "colsample_bynode": 0.4, "eta": 1},
        1,
        200,
    ),
}


def seconds(run: Callable[[], object]) -> float:
    """The best of three, after a first call."""
    marks = []
    for _ in range(4):
        started = time.perf_counter()
        run()
        marks.append(time.perf_counter() - started)
    return min(marks[1:])


def compare(source: tables.BenchmarkTable, method: str, threads: ThreadPoolExecutor) -> None:
    (training, held), (learner, parameters, rounds, rows) = split(read(source)), MODELS[method]
    learner = learner.resolved(training.target, len(training))
    model = learner.fit_model(training, 0, Tasks(threads, threads=THREADS))
    leaves = sum(tree.leaf_count for tree in model.trees)
    parameters = COMMON | parameters | {"max_leaves": leaves // len(model.trees)}
    booster = xgboost.train(
        parameters, xgboost.DMatrix(matrix(training), training.outcomes), rounds
    )
    peer_leaves = sum(text.count("leaf=") for text in booster.get_dump())
    ours, theirs = Explainer(model), shap.TreeExplainer(booster)
    theirs.model.model_type = "internal"  # or it would call XGBoost
    by_shap = partial(theirs.shap_values, check_additivity=False)

    def times(part: Table) -> list[float]:
        labels, dense = np.full(len(part), bool(part.target.classes), np.int64), matrix(part)
        shares = np.array_split(dense, min(len(part), THREADS))
        return [
            seconds(lambda: ours.explain(part.values, labels, threads)),
            seconds(lambda: booster.predict(xgboost.DMatrix(dense), pred_contribs=True)),
            seconds(lambda: [*threads.map(by_shap, shares)]),
        ]

    for count in (1, rows):
        own, *peers = times(held.take(np.arange(count)))
        ratios = " | ".join(f"{peer / own:.1f}x" for peer in peers)
        print(
            f"| {source.name} | {method} | {leaves:,} | {peer_leaves:,} | {count:,} "
            f"| {1000 * own:.1f} ms | {ratios} |",
            flush=True,
        )


def main() -> None:
    print("| Table | Model | Leaves | Peers' leaves | Rows | Ours | XGBoost | shap |")
    print("| --- " * 8 + "|")
    with ThreadPoolExecutor(THREADS) as threads:
        for source in (tables.diamonds(), tables.synthetic()):
            for method in MODELS:
                compare(source, method, threads)


if __name__ == "__main__":
    main()
