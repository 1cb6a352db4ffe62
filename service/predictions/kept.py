"""Input columns that are copied to the output, such as an id."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import itemgetter
from typing import Any, Self

import msgspec
import polars as pl

from core.errors import InvalidInput
from service.tables.cells import listed, shown
from service.tables.columns import column_of
from service.tables.json_rows import to_series
from service.tables.matching import match_names, nearest_hint

_ROWS_AT_ONCE = 5_000  # other requests get a turn between such parts
_VALUE_BYTES = 32  # the longest number or time as text


@dataclass(frozen=True)
class Kept:
    """Cells that came as JSON stay in a list, where each keeps its own type."""

    names: Sequence[str]
    columns: Sequence[pl.Series | list[Any]]

    @classmethod
    def from_records(cls, names: Sequence[str], rows: Sequence[Any]) -> Self:
        columns: list[list[Any]] = [[] for _ in names]
        for low in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[low : low + _ROWS_AT_ONCE]
            try:
                found = [[*map(itemgetter(name), part)] for name in names]
            except KeyError:
                found = [*map(list, zip(*_matched_cells(names, part, low), strict=True))]
            for column, cells in zip(columns, found, strict=True):
                column += cells
        return cls(names, columns)

    @classmethod
    def from_frame(cls, names: Sequence[str], frame: pl.DataFrame, fields: Sequence[str]) -> Self:
        columns = [column_of(frame, field) for field in fields]
        for name, cells in zip(names, columns, strict=True):
            _check_flat(name, cells)
        return cls(names, columns)

    def __getitem__(self, rows: slice) -> "Kept":
        return Kept(self.names, [cells[rows] for cells in self.columns])

    def text_bytes(self, with_names: bool) -> int:
        """About how long it is as text. A small Parquet file can repeat one long cell."""
        total = sum(map(_text_bytes, self.columns))
        return total + with_names * len(self.columns[0]) * len(msgspec.json.encode(self.names))

    def json_objects(self) -> tuple[bytes, ...]:
        lists = [
            cells if isinstance(cells, list) else _json_values(cells) for cells in self.columns
        ]
        records = map(dict, map(zip, repeat(self.names), zip(*lists, strict=True)))
        return tuple(map(msgspec.json.encode, records))

    def flat_columns(self) -> Iterator[pl.Series]:
        for name, column in zip(self.names, self.columns, strict=True):
            cells = to_series(column)[0] if isinstance(column, list) else column
            _check_flat(name, cells)
            yield cells


def check_names(names: Sequence[str], outputs: Collection[str]) -> None:
    if len(set(names)) < len(names):
        raise InvalidInput(f"keep repeats a column ({listed(names, 10)}); name each once.", "/keep")
    if clashes := sorted(set(names).intersection(outputs)):
        raise InvalidInput(
            f"{listed(clashes)} cannot be kept, since the output has a column of that name. "
            "Rename it in the input, or leave it out of keep.",
            "/keep",
        )


def fields_for(names: Sequence[str], given: Collection[str], holder: str) -> list[str]:
    """The input's own spelling of each name, matched as features are."""
    fields = match_names(names, given)
    if None in fields:
        name = names[fields.index(None)]
        raise InvalidInput(
            f"{holder} lacks {shown(name)}, which keep names. {nearest_hint(name, given)} "
            "Add it, or leave it out of keep.",
            "/keep",
        )
    return [field for field in fields if field is not None]


def _check_flat(name: str, cells: pl.Series) -> None:
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        raise InvalidInput(
            f"{shown(name)} holds lists, objects or bytes, which only a JSON reply to JSON rows "
            "can keep. Flatten it, or leave it out of keep.",
            "/keep",
        )


def _matched_cells(names: Sequence[str], records: Sequence[Any], first_row: int) -> Iterator[Any]:
    fields: dict[tuple[str, ...], list[str]] = {}
    for row, record in enumerate(records, first_row):
        if (given := tuple(record)) not in fields:
            fields[given] = fields_for(names, given, f"Row {row}")
        yield map(record.get, fields[given])


def _json_values(cells: pl.Series) -> list[Any]:
    """Times are spelt by polars, since Python's own hold fewer years and digits."""
    if isinstance(cells.dtype, pl.Datetime):
        cells = cells.dt.to_string("%FT%T%.f" + ("%:z" if cells.dtype.time_zone else ""))
    elif isinstance(cells.dtype, pl.Duration):
        cells = cells.dt.total_seconds(fractional=True)
    return cells.to_list()


def _text_bytes(cells: pl.Series | list[Any]) -> int:
    if isinstance(cells, list):  # no longer than the body that held it
        return 0
    if cells.dtype.base_type() in (pl.String, pl.Categorical, pl.Enum):
        return int(cells.cast(pl.String).str.len_bytes().cast(pl.Int64).sum())
    return _VALUE_BYTES * len(cells)
