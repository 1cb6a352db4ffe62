"""A stored dataset's rows as a version reads them.

Rows are chosen first, by their positions. Then their features are read a few columns at a time, so
that a large dataset is never held whole.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from core.arrays import Floats, Longs
from core.data.spec import Feature, Target
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.report import Notice
from core.explain.dependence import sample
from service.database import Database
from service.datasets import store
from service.records import DatasetRecord
from service.tables.cells import shown
from service.tables.columns import column_of
from service.tables.encoding import read_feature
from service.tables.labelled import read_outcomes, read_weights, require_columns
from service.tables.matching import match_names
from service.training.column_checks import notation_for
from service.training.request import TrainingRequest

MOST_ROWS, _MOST_CELLS = 200_000, 5_000_000  # in a sample
_CELLS_AT_ONCE = 20_000_000


def sample_size(features: Sequence[Feature], target: Target) -> int:
    """Each row will take a number for each feature, and a probability for each class."""
    return min(MOST_ROWS, _MOST_CELLS // (len(features) + len(target.classes)))


class Rows:
    """They are weighted as in the version's `request`, if the dataset has that column."""

    def __init__(
        self, database: Database, dataset: DatasetRecord, request: TrainingRequest | None
    ) -> None:
        self._database, self.dataset = database, dataset
        profile = store.profile_of(dataset)
        self._hints = profile.hints
        self._columns = {column.name: column for column in profile.columns}
        self.weight: Feature | None = None
        if request and request.weight and (name := match_names([request.weight], self._columns)[0]):
            notation = notation_for(self._columns[name], request.columns[request.weight])
            self.weight = Feature(name, "numeric", (), notation)
        self.warnings: list[Notice] = []

    def values(self, features: Sequence[Feature], positions: Longs) -> Floats:
        """[feature, row]"""
        values = np.empty((len(features), len(positions)))
        for index, (feature, cells) in enumerate(zip(features, self._cells(features), strict=True)):
            # Whole columns, so that cells mean what they do elsewhere, and faults name their row.
            column, notices = read_feature(cells, feature, self._hints, strict=False)
            values[index] = column[positions]
            self.warnings += notices
        return values

    def labelled(self, target: Target) -> Table:
        """The rows with a target and a weight. Their one line of `values` holds their positions."""
        weights = np.ones(self.dataset.rows)
        cells, *weight_cells = self._cells([target.column, *filter(None, [self.weight])])
        if self.weight:
            weights = read_weights(weight_cells[0], self.weight, self._hints)
            # A class that only weightless rows have is unknown to the model, and no fault.
            cells = pl.select(pl.when(pl.Series(weights > 0)).then(cells)).to_series()
        outcomes = read_outcomes(cells, target, self._hints)
        rows = np.flatnonzero(~np.isnan(outcomes))
        if not len(rows):
            weighted = f" and a positive {shown(self.weight.name)}" if self.weight else ""
            detail = f"No row has a value of {shown(target.name)}{weighted}; use another dataset."
            raise InvalidInput(detail, "/dataset")
        if lacking := len(outcomes) - len(rows):
            detail = f"{lacking:,} of the rows lack a target or a weight and are left out."
            self.warnings.append(Notice(code="rows_left_out", detail=detail))
        return Table((), target, rows[None].astype(np.float64), outcomes[rows], weights[rows])

    def sampled(self, labelled: Table, features: Sequence[Feature], most_rows: int) -> Table:
        """A seeded sample of those rows, with their features."""
        most_rows = min(most_rows, sample_size(features, labelled.target))
        chosen = labelled.take(sample(len(labelled), most_rows))
        values = self.values(features, chosen.values[0].astype(np.int64))
        return replace(chosen, features=tuple(features), values=values)

    def _cells(self, features: Sequence[Feature]) -> Iterator[pl.Series]:
        names = require_columns([feature.name for feature in features], self._columns)
        count = max(1, _CELLS_AT_ONCE // max(self.dataset.rows, 1))
        for low in range(0, len(names), count):
            frame = store.load_frame(self._database, self.dataset, names[low : low + count])
            yield from (column_of(frame, name) for name in frame.columns)
