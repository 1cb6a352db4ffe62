"""One library's fit and prediction on one table, timed in a process of the library's own."""

import math
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from core.arrays import Floats
from core.data.table import Table

Method = Literal["forest", "boosting"]
Value = TypeVar("Value")

THREADS = 2
# Boosting's equal settings.
LEAVES, LEARNING_RATE, MIN_LEAF, BINS, L2 = 31, 0.1, 20, 255, 1.0

OURS = "treeserve"
_ENVIRONMENT = {
    "OMP_NUM_THREADS": str(THREADS),
    "OPENBLAS_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}


class Result(NamedTuple):
    fit: float | None  # seconds; None for a library that only predicts
    predict: float
    predictions: Floats


class Skipped(Exception):
    """The library cannot take this trial, for the reason given."""


@dataclass(frozen=True)
class Trial:
    method: Method
    training: Table
    held: Table
    trees: int | None = None  # None leaves every setting to the library
    repeats: int = 1

    @property
    def classes(self) -> int:
        return len(self.training.target.classes)

    @property
    def features_per_split(self) -> int:
        features = len(self.training.features)
        return math.isqrt(features) if self.classes else max(1, features // 3)

    def timed(self, action: Callable[[], Value]) -> tuple[float, Value]:
        best = math.inf
        for _ in range(self.repeats):
            started = time.perf_counter()
            value = action()
            best = min(best, time.perf_counter() - started)
            if best >= 1:
                break
        return best, value

    def measure(self, fit: Callable[[], Value], predict: Callable[[Value], Floats]) -> Result:
        seconds, model = self.timed(fit)
        return Result(seconds, *self.timed(lambda: predict(model)))

    def tiny(self) -> "Trial":
        rows = np.arange(0, len(self.training), math.ceil(len(self.training) / 2000))
        return replace(self, training=self.training.take(rows), trees=2, repeats=1)


def fresh_process() -> ProcessPoolExecutor:
    """No other library's threads spin in it, and no other library's memory counts."""
    os.environ.update(_ENVIRONMENT)
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def run(library: str, trial: Trial) -> Result:
    """Call the function named for the method in the library's module, warmed if it is timed."""
    module = import_module(f"benchmarks.ensembles.libraries.{library.replace('-', '_')}")
    function = getattr(module, trial.method)
    if trial.trees:
        function(trial.tiny())
    return function(trial)
