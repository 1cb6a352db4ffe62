"""Rows as a model reads them: a float64 matrix [feature, row]. Rows count from 0."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from operator import call, itemgetter
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from core.arrays import Floats
from core.data.spec import Feature
from core.errors import InvalidInput, pointer_to
from core.evaluate.report import Notice
from service.tables.cells import BadCell, Reader, UnknownLevel, listed, reader_for, shown
from service.tables.columns import column_of, read_at_once, read_column
from service.tables.limits import check_shape
from service.tables.matching import match_names, nearest_hint

_CELLS_AT_ONCE = 20_000  # other requests get a turn between such parts
_FEW_CELLS = 16


class Encoded(NamedTuple):
    values: Floats
    notices: list[Notice]


class Encoder:
    """Keep one per model: building it indexes every level."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self._names = [feature.name for feature in features]
        self._readers = [reader_for(feature) for feature in features]
        # With one name more, it gives a tuple even for a single feature.
        self._cells_of: Callable[[Any], Sequence[object]] = itemgetter(*self._names, self._names[0])

    def records(
        self, rows: Sequence[object], *, absent_as_missing: bool = False, strict: bool = False
    ) -> Encoded:
        if len(rows) == 1:
            with suppress(KeyError, TypeError, BadCell):  # which the general way explains
                only = map(call, self._readers, self._cells_of(rows[0]))
                return Encoded(np.array([*only]).reshape(-1, 1), [])
        check_shape(len(rows), len(self._names))
        values = np.empty((len(self._names), len(rows)))
        unknown: defaultdict[int, list[tuple[int, object]]] = defaultdict(list)
        fields: dict[tuple[str, ...], list[str | None]] = {}
        size = max(1, _CELLS_AT_ONCE // len(self._names))
        for low in range(0, len(rows), size):
            part = rows[low : low + size]
            try:
                cells = list(map(self._cells_of, part))
            except (KeyError, TypeError):
                cells = self._matched_cells(part, low, fields, absent_as_missing)
            for index, column in zip(
                range(len(self._names)), zip(*cells, strict=True), strict=False
            ):
                out, read = values[index, low : low + size], self._readers[index]
                if len(column) >= _FEW_CELLS and read_at_once(column, read, out):
                    continue
                for at, cell in enumerate(column):
                    try:
                        out[at] = read(cell)
                    except BadCell as error:
                        if strict or not isinstance(error, UnknownLevel):
                            raise _refusal(self._features[index], low + at, cell, error) from None
                        out[at] = np.nan
                        unknown[index].append((low + at, cell))
        notices = [
            _unknown_notice(self._names[index], found[0][0], len(found), [c for _, c in found])
            for index, found in sorted(unknown.items())
        ]
        return Encoded(values, notices)

    def _matched_cells(
        self,
        records: Sequence[object],
        first_row: int,
        fields: dict[tuple[str, ...], list[str | None]],
        absent_as_missing: bool,
    ) -> list[Sequence[object]]:
        """For rows that lack some exact name. `fields` remembers how each set of names matched."""
        cells: list[Sequence[object]] = []
        for row, record in enumerate(records, first_row):
            if not isinstance(record, dict):
                raise not_a_record(row, record)
            if (given := tuple(record)) not in fields:
                fields[given] = self._fields(given, absent_as_missing, row)
            cells.append(list(map(record.get, fields[given])))
        return cells

    def frame(
        self,
        frame: pl.DataFrame,
        *,
        absent_as_missing: bool = False,
        strict: bool = False,
        invalid_as_missing: Collection[str] = (),
    ) -> Encoded:
        """Bad cells are refused, except in the features named in `invalid_as_missing`."""
        check_shape(frame.height, len(self._names))
        fields = self._fields(frame.columns, absent_as_missing, None)
        values = np.full((len(fields), frame.height), np.nan)
        notices = []
        for index, (feature, field) in enumerate(zip(self._features, fields, strict=True)):
            if field is None:
                continue
            cells, read = column_of(frame, field), self._readers[index]
            values[index], bad, unknown = read_column(cells, feature.kind, read)
            if len(bad) and feature.name not in invalid_as_missing:
                raise refusal_at(feature, cells, int(bad[0]), read)
            if len(unknown) and strict:
                raise refusal_at(feature, cells, int(unknown[0]), read)
            if len(unknown):
                found = cells.gather(unknown).unique(maintain_order=True).head(10).to_list()
                notices.append(_unknown_notice(feature.name, int(unknown[0]), len(unknown), found))
        return Encoded(values, notices)

    def _fields(
        self, given: Collection[str], absent_as_missing: bool, row: int | None
    ) -> list[str | None]:
        fields = match_names(self._names, given)
        if None in fields and not absent_as_missing:
            name, used = self._names[fields.index(None)], set(fields)
            hint = nearest_hint(name, (field for field in given if field not in used))
            raise InvalidInput(
                f"{'The table' if row is None else f'Row {row}'} lacks the feature {shown(name)}. "
                f"{hint} Send it, as null if its value is missing, or add ?absent=missing.",
                pointer_to("rows", row or 0, name),
            )
        return fields


def not_a_record(row: int, record: object) -> InvalidInput:
    detail = f'Row {row} is {shown(record)}; send each row as an object, such as {{"age": 29}}.'
    return InvalidInput(detail, pointer_to("rows", row))


def refusal_at(feature: Feature, cells: pl.Series, row: int, read: Reader) -> InvalidInput:
    """The error for a row that `read_column` found bad or unknown."""
    cell = cells.slice(row, 1).to_list()[0]
    try:
        read(cell)
    except BadCell as error:
        return _refusal(feature, row, cell, error)
    return _refusal(feature, row, cell, BadCell("not a value of this column"))


def _refusal(feature: Feature, row: int, cell: object, error: BadCell) -> InvalidInput:
    levels = f" ({listed(feature.levels, 10)})" if isinstance(error, UnknownLevel) else ""
    return InvalidInput(
        f"In row {row}, {shown(feature.name)} is {shown(cell)}, which is {error}{levels}. "
        "Correct it, or leave it null if it is missing.",
        pointer_to("rows", row, feature.name),
    )


def _unknown_notice(name: str, row: int, count: int, cells: list[object]) -> Notice:
    return Notice(
        code="unknown_category",
        detail=f"{shown(name)} has no level {listed([*dict.fromkeys(cells)])}, so it is treated "
        f"as missing in {count:,} of the rows, first in row {row}.",
        column=name,
        row=row,
    )
