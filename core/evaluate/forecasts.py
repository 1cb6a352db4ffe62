"""The class probabilities behind a report's validation metrics, kept for ROC and calibration."""

import io
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs

_MOST_ROWS, _MOST_CELLS = 50_000, 500_000


class Forecasts(NamedTuple):
    """They are stored under these names, which must therefore stay as they are."""

    probabilities: Floats  # [row, class]
    actual: Longs
    weights: Floats
    available: int  # the rows of which these are a sample

    @staticmethod
    def sampled(probabilities: Floats, group: Longs, actual: Longs, weights: Floats) -> "Forecasts":
        """Each row has the probabilities of its `group`."""
        count, most = len(group), min(_MOST_ROWS, _MOST_CELLS // probabilities.shape[1])
        rows = np.arange(count)
        if count > most:
            rows = np.sort(np.random.default_rng(0).choice(count, most, replace=False))
        return Forecasts(probabilities[group[rows]], actual[rows], weights[rows], count)

    def to_bytes(self) -> bytes:
        np.savez(archive := io.BytesIO(), **self._asdict())
        return archive.getvalue()

    @staticmethod
    def from_bytes(data: bytes) -> "Forecasts":
        kept = np.load(io.BytesIO(data))
        by_row = kept["probabilities"], kept["actual"], kept["weights"]
        return Forecasts(*by_row, int(kept["available"]))
