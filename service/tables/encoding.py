"""Rows as a model reads them: a float64 matrix [feature, row]. Rows count from 0."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import call, itemgetter
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from core.arrays import Floats
from core.data.spec import PLAIN, Feature
from core.errors import InvalidInput, pointer_to
from core.evaluate.report import Notice
from service.tables.cells import BadCell, DoubtfulCell, UnknownLevel, listed, shown
from service.tables.columns import as_numbers_if_plain, column_of, read_at_once, read_column
from service.tables.faults import is_tolerated, refusal, refusal_at, unread_notice
from service.tables.limits import check_shape
from service.tables.matching import match_names, nearest_hint
from service.tables.notation import NO_HINTS, Hints, notation_of
from service.tables.readers import Reader, reader_for

_CELLS_AT_ONCE = 20_000  # other requests get a turn between such parts
_LEAST_ROWS_AT_ONCE = 64  # or a wide table would be read cell by cell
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
        self._reads = [reader.read for reader in self._readers]
        # With one name more, it gives a tuple even for a single feature.
        self._cells_of: Callable[[Any], Sequence[object]] = itemgetter(*self._names, self._names[0])

    def told(self, hints: Hints) -> "Encoder":
        """For records, whose cells are read one by one, without regard to the others."""
        if hints is NO_HINTS:
            return self
        return Encoder(
            [replace(each, notation=hints.over(each.notation)) for each in self._features]
        )

    def records(
        self, rows: Sequence[object], *, absent_as_missing: bool = False, strict: bool = False
    ) -> Encoded:
        if len(rows) == 1:
            with suppress(KeyError, TypeError, BadCell):  # which the general way explains
                only = map(call, self._reads, self._cells_of(rows[0]))
                return Encoded(np.array([*only]).reshape(-1, 1), [])
        fields: dict[tuple[str, ...], list[str | None]] = {}

        def columns_of(part: slice) -> Iterable[Sequence[object]]:
            records = rows[part]
            try:
                cells = list(map(self._cells_of, records))
            except (KeyError, TypeError):
                cells = self._matched_cells(records, part.start, fields, absent_as_missing)
            return zip(*cells, strict=True)

        return self._in_parts(len(rows), columns_of, strict)

    def columns(
        self, given: dict[str, list[Any]], *, absent_as_missing: bool = False, strict: bool = False
    ) -> Encoded:
        """JSON values in lists of equal length, which mean what they would in records."""
        count = len(next(iter(given.values())))
        if count == 1:
            record = {name: cell for name, (cell,) in given.items()}
            return self.records([record], absent_as_missing=absent_as_missing, strict=strict)
        fields, absent = self._fields(given, absent_as_missing, None), [None] * count
        columns = [absent if field is None else given[field] for field in fields]
        return self._in_parts(count, lambda part: (cells[part] for cells in columns), strict)

    def _in_parts(
        self, count: int, columns_of: Callable[[slice], Iterable[Sequence[object]]], strict: bool
    ) -> Encoded:
        check_shape(count, len(self._names))
        values = np.empty((len(self._names), count))
        unread: defaultdict[int, list[tuple[int, object]]] = defaultdict(list)
        size = max(_LEAST_ROWS_AT_ONCE, _CELLS_AT_ONCE // len(self._names))
        for low in range(0, count, size):
            part = slice(low, low + size)
            for index, column in zip(range(len(self._names)), columns_of(part), strict=False):
                out, read = values[index, part], self._reads[index]
                if len(column) >= _FEW_CELLS and read_at_once(column, self._readers[index], out):
                    continue
                for at, cell in enumerate(column):
                    try:
                        out[at] = read(cell)
                    except BadCell as error:
                        feature, is_nested = self._features[index], isinstance(cell, list | dict)
                        if is_nested or not is_tolerated(feature, type(error), strict):
                            raise refusal(feature, low + at, cell, error) from None
                        out[at] = np.nan
                        unread[index].append((low + at, cell))
        notices = [
            unread_notice(self._features[index], found[0][0], len(found), [c for _, c in found])
            for index, found in sorted(unread.items())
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
        hints: Hints = NO_HINTS,
        *,
        absent_as_missing: bool = False,
        strict: bool = False,
    ) -> Encoded:
        check_shape(frame.height, len(self._names))
        fields = self._fields(frame.columns, absent_as_missing, None)
        values = np.full((len(fields), frame.height), np.nan)
        notices = []
        for index, (feature, field) in enumerate(zip(self._features, fields, strict=True)):
            if field is not None:
                cells, reader = column_of(frame, field), self._readers[index]
                values[index], found = read_feature(cells, feature, hints, strict, reader)
                notices += found
        return Encoded(values, notices)

    def _fields(
        self, given: Collection[str], absent_as_missing: bool, row: int | None
    ) -> list[str | None]:
        fields = match_names(self._names, given)
        if None in fields and not absent_as_missing:
            name, *others = (n for n, field in zip(self._names, fields, strict=True) if not field)
            used = set(fields)
            hint = nearest_hint(name, (field for field in given if field not in used))
            also = f" Also absent: {listed(others, 20)}." if others else ""
            raise InvalidInput(
                f"{'The table' if row is None else f'Row {row}'} lacks the feature {shown(name)}. "
                f"{hint} Send it, as null if its value is missing, or add ?absent=missing.{also}",
                pointer_to("rows", row or 0, name),
            )
        return fields


def not_a_record(row: int, record: object) -> InvalidInput:
    detail = f'Row {row} is {shown(record)}; send each row as an object, such as {{"age": 29}}.'
    return InvalidInput(detail, pointer_to("rows", row))


def read_feature(
    cells: pl.Series, feature: Feature, hints: Hints, strict: bool, reader: Reader | None = None
) -> Encoded:
    """A column of a table that the model has not seen. `reader` is the feature's, if at hand."""
    if feature.kind == "numeric" and feature.notation == PLAIN and hints == NO_HINTS:
        cells = as_numbers_if_plain(cells)
    notation = notation_of(cells, feature.kind, hints, feature.notation)
    if reader is None or notation != feature.notation:
        reader = reader_for(replace(feature, notation=notation))
    values, bad, unknown, doubtful = read_column(cells, reader)
    notices = []
    for fault, rows in ((DoubtfulCell, doubtful), (BadCell, bad), (UnknownLevel, unknown)):
        if len(rows) and not is_tolerated(feature, fault, strict):
            raise refusal_at(feature, cells, int(rows[0]), reader)
        if len(rows):
            found = cells.gather(rows[:1000]).to_list()
            notices.append(unread_notice(feature, int(rows[0]), len(rows), found))
    return Encoded(values, notices)
