"""The size of a large forest, and the memory that serving and training take."""

import gc
import pickle
import re
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import tables
from benchmarks.ensembles.rows import SCORE_LEGEND, Score, read, score, split
from benchmarks.ensembles.trial import OURS, THREADS, Trial, Value, fresh_process
from benchmarks.markdown import heading, row
from core.data.table import Table

# Libraries are imported where they are used, so that no process holds another's.


def size(nodes: int = 12_000_000) -> None:
    """The document of a forest of about NODES nodes on flights, its loading and its memory."""
    from benchmarks.ensembles.libraries import treeserve

    trial = Trial("forest", *split(read(tables.flights())), trees=2)
    pilot = treeserve.trained(trial)
    trees = max(1, round(nodes * trial.trees / _nodes(pilot.model)))
    trained = treeserve.trained(replace(trial, trees=trees))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        path.write_bytes(trained.document)
        small = treeserve.trained(trial.tiny()).document
        seconds, added, peak, accuracy = _alone(_serve, path, small, trial.held)
    heading("Trees", "Nodes", "Document", "Load", "Memory added", "At the peak", "Accuracy")
    document, counted = _megabytes(len(trained.document)), f"{_nodes(trained.model):,}"
    row(trees, counted, document, f"{seconds:.2f} s", _megabytes(added), _megabytes(peak), accuracy)
    print(f"\nMemory is resident, after predicting the held-out fifth. {SCORE_LEGEND}")


def memory(rows: int = 1_000_000, columns: int = 30, trees: int = 20) -> None:
    """Peak resident memory of training a forest, beside scikit-learn's bare fit."""
    trial = Trial("forest", *split(read(tables.synthetic(rows * 5 // 4, columns))), trees)
    runs = [(OURS, np.float64), ("scikit-learn", np.float64), ("scikit-learn", np.float32)]
    heading("Library", "Table", "Before training", "Peak", "Peak / ours", "Accuracy")
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trial.pickle")
        for library, precision in runs:
            training = replace(trial.training, values=trial.training.values.astype(precision))
            path.write_bytes(pickle.dumps(replace(trial, training=training), protocol=5))
            before, peak, accuracy = _alone(_train, library, path)
            peaks.append(peak)
            sizes = _megabytes(before), _megabytes(peak)
            row(library, precision.__name__, *sizes, f"{peak / peaks[0]:.2f}x", accuracy)
    print(
        f"\n{trees} trees with leaves of one row, on {rows:,} x {columns}, with {THREADS} threads. "
        f"Ours includes the report and the document. scikit-learn copies a float64 table to "
        f"float32, so it is shown with both. {SCORE_LEGEND}"
    )


def _serve(path: Path, small_document: bytes, held: Table) -> tuple[float, int, int, Score]:
    from core.model.document import load
    from core.predict.predictor import Predictor

    Predictor(load(small_document)).predict(held.values)
    before = _start_watching()
    document = path.read_bytes()
    started = time.perf_counter()
    predictor = Predictor(load(document))
    seconds = time.perf_counter() - started
    del document
    gc.collect()
    accuracy = score(held, predictor.predict(held.values).probabilities)
    return seconds, _resident("VmRSS") - before, _resident("VmHWM") - before, accuracy


def _train(library: str, path: Path) -> tuple[int, int, Score]:
    with path.open("rb") as file:
        trial = pickle.load(file)
    if library == OURS:
        from benchmarks.ensembles.libraries.treeserve import predictions, trained
    else:
        from benchmarks.ensembles.libraries.scikit_learn import predictions, trained

    trained(trial.tiny())
    before = _start_watching()
    result = trained(trial)
    return before, _resident("VmHWM"), score(trial.held, predictions(result, trial.held))


def _alone(function: Callable[..., Value], *arguments: object) -> Value:
    with fresh_process() as process:
        return process.submit(function, *arguments).result()


def _start_watching() -> int:
    """Reset this process's peak to its resident bytes, and return them."""
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")
    return _resident("VmRSS")


def _resident(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024


def _nodes(model: Any) -> int:
    return sum(len(tree.nodes.right) for tree in model.trees)


def _megabytes(count: int) -> str:
    return f"{count / 1e6:,.0f} MB"
