"""Holding a large file compactly while it is read: as text, every cell takes 16 bytes or more.

The first block chooses the columns of plain numbers, and those of text that repeats. A column in
which any cell is more than a number or a missing marker stays text, since 1.10 may then not be 1.1.
If that shows only in a later block, the file must be read again.
"""

from collections import Counter, defaultdict
from collections.abc import Set

import polars as pl

from service.tables.blocks import LINE, are_exact
from service.tables.cells import CODE, Markers

MarkerCounts = dict[str, int]

_REPEATS = 4
_SAMPLE_ROWS = 200
# Such a cell shows the point to be a decimal one, so that 1.230 may become 1.23.
_DECIMAL = r"^-?(0?\.[0-9]+|[0-9]+\.([0-9]{1,2}|[0-9]{4,}))$"
_WHOLE = r"^-?(0|[1-9][0-9]*)$"


class Compactor:
    def __init__(self, first: pl.DataFrame, markers: Markers, as_text: Set[str]) -> None:
        self._markers = markers
        sample = first.drop(LINE).head(_SAMPLE_ROWS)
        cells = pl.concat(sample.get_columns())  # together, since a query per column is slow
        present = cells.is_not_null().to_numpy().reshape(sample.width, -1).sum(axis=1)
        decimals, wholes = (
            cells.str.contains(form).fill_null(False).to_numpy().reshape(sample.width, -1).sum(1)
            for form in (_DECIMAL, _WHOLE)
        )
        self._types = {
            name: pl.Float64() if some > 0.1 * count else pl.Int64()
            for name, some, most, count in zip(
                sample.columns, decimals, wholes, present, strict=True
            )
            if name not in as_text and (some > 0.1 * count or most > 0.5 * count)
        }
        distinct = first.drop(LINE, *self._types).select(pl.all().n_unique())
        self._repeating = [
            pl.col(count.name).cast(pl.Categorical(pl.Categories.random()))
            for count in distinct
            if count.item() < first.height / _REPEATS
        ]
        self._has_begun = False
        self.found: defaultdict[str, Counter[str]] = defaultdict(Counter)  # markers, by column
        self.mistaken: set[str] = set()  # text, of which earlier blocks were made numbers

    @property
    def plain_so_far(self) -> dict[str, pl.DataType]:
        """The columns that have held nothing but plain numbers."""
        return {name: dtype for name, dtype in self._types.items() if name not in self.found}

    def compact(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self._repeating:
            frame = frame.with_columns(self._repeating)
        columns, self._has_begun = [*map(self._as_numbers, frame)], True
        return pl.DataFrame(columns)

    def _as_numbers(self, cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String or (dtype := self._types.get(cells.name)) is None:
            return cells
        numbers = cells.cast(dtype, strict=False)
        if dtype.is_integer():
            numbers = numbers.set(cells.str.contains(f"^{CODE}$").fill_null(False), None)
        elif not are_exact(numbers):
            numbers = numbers.set(~(numbers.abs() < 2**53).fill_null(True), None)
        if numbers.null_count() == cells.null_count():
            return numbers
        others = cells.filter(numbers.is_null()).drop_nulls()
        if others.is_in(self._markers.texts).all():
            self.found[cells.name].update(dict(others.alias("cell").value_counts().iter_rows()))
            return numbers
        del self._types[cells.name]
        if self._has_begun:
            self.mistaken.add(cells.name)
        return cells
