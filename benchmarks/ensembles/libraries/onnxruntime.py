"""ONNX Runtime, which only predicts: with scikit-learn's forest, or LightGBM's boosted trees."""

from typing import Any

import onnxmltools
import onnxruntime
import skl2onnx
from onnxmltools.convert.common.data_types import FloatTensorType

from benchmarks.ensembles.libraries import lightgbm, scikit_learn
from benchmarks.ensembles.rows import imputed, matrix
from benchmarks.ensembles.trial import THREADS, Result, Skipped, Trial
from core.arrays import Floats

# The converter builds Python objects for every node, and a tree has up to a node or so per row.
MAX_ROWS_TIMES_TREES = 2_000_000

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(3)


def forest(trial: Trial) -> Result:
    if len(trial.training) * trial.trees > MAX_ROWS_TIMES_TREES:
        raise Skipped(f"converting is too slow past {MAX_ROWS_TIMES_TREES:,} rows x trees.")
    training, held = imputed(trial.training, trial.held)
    fitted = scikit_learn.new_forest(trial).fit(training, trial.training.outcomes)
    options = {"zipmap": False} if trial.classes else None
    return _measure(trial, skl2onnx.to_onnx(fitted, training[:1], options=options), held)


def boosting(trial: Trial) -> Result:
    booster = lightgbm.fit(trial, matrix(trial.training))
    inputs = [("X", FloatTensorType([None, len(trial.training.features)]))]
    graph = onnxmltools.convert_lightgbm(booster, initial_types=inputs, zipmap=False)
    return _measure(trial, graph, matrix(trial.held))


def _measure(trial: Trial, graph: Any, held: Floats) -> Result:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    wanted = [session.get_outputs()[-1].name]
    return Result(None, *trial.timed(lambda: session.run(wanted, {"X": held})[0]))
