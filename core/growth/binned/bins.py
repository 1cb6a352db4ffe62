"""A table as codes, in at most a given number of bins per feature."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats
from core.data.table import Table
from core.model.coding import Codes, Coding
from core.model.thresholds import LOWEST, Thresholds, midpoints
from core.tasks import Tasks

_CELLS_PER_TASK = 200_000


class BinnedTable(NamedTuple):
    """Every feature's first threshold is LOWEST, so code 0 is missing and nothing else."""

    coding: Coding
    by_row: Codes  # [row, column]: a small node finds all of a row's codes together
    by_feature: Codes  # [feature, row]: a large node reads one feature's in sequence


def bin_table(table: Table, bins: int, tasks: Tasks) -> BinnedTable:
    features, rows = table.values.shape
    tasks = tasks.local()
    found = [
        each
        for part in tasks.map(_find_thresholds, (table, bins), _parts(features, rows))
        for each in part
    ]
    thresholds = Thresholds.from_lists(values for values, _ in found)
    coding = Coding.of(table.features, thresholds, np.array([missing for _, missing in found]))
    dtype = np.min_scalar_type(coding.highest)
    binned = BinnedTable(
        coding, np.empty((rows, coding.width), dtype), np.empty((features, rows), dtype)
    )
    parts = _parts(rows, features)
    for part, codes in zip(parts, tasks.map(_encode, (table, coding), parts), strict=True):
        binned.by_row[part.start : part.stop], binned.by_feature[:, part.start : part.stop] = codes
    return binned


def _parts(count: int, cells_each: int) -> list[range]:
    size = max(1, _CELLS_PER_TASK // cells_each)
    return [range(low, min(low + size, count)) for low in range(0, count, size)]


def _encode(shared: tuple[Table, Coding], rows: range) -> tuple[Codes, Codes]:
    table, coding = shared
    codes = coding.encode(table.values, rows)
    return codes, np.ascontiguousarray(codes[:, : len(table.features)].T)


def _find_thresholds(shared: tuple[Table, int], features: range) -> list[tuple[Floats, bool]]:
    """Each feature's thresholds, and whether it has missing values."""
    table, bins = shared
    found = []
    for feature in features:
        if table.features[feature].kind == "categorical":
            found.append((np.empty(0), False))
            continue
        column = np.sort(table.values[feature])
        present = column[: np.searchsorted(column, np.inf)]
        found.append((_spread_thresholds(present, bins), len(present) < len(column)))
    return found


def _spread_thresholds(ascending: Floats, bins: int) -> Floats:
    """A bin per value if there is room. Otherwise bins of equal rows, as far as ties allow."""
    first_rows = np.flatnonzero(ascending[1:] != ascending[:-1]) + 1  # of all values but the lowest
    if len(first_rows) >= bins:
        counts = np.diff(first_rows, prepend=0, append=len(ascending))
        # A value that fills a bin by itself counts for just one, which leaves more for the others.
        for _ in range(4):
            size = -(-int(counts.sum()) // bins)
            if counts.max() <= size:
                break
            counts = np.minimum(counts, size)
        passed = np.cumsum(counts)
        ends = np.searchsorted(passed[:-2], np.arange(1, bins) * passed[-1] // bins)
        first_rows = first_rows[np.unique(ends)]
    return np.append(LOWEST, midpoints(ascending[first_rows - 1], ascending[first_rows]))
