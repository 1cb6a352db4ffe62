"""Holding a large file compactly while it is read: as text, every cell takes 16 bytes or more.

The first block chooses the columns of plain numbers, and those of text that repeats. A cell that
is no plain number is set aside; if any is more than a missing marker, its column is text again.
"""

from collections import defaultdict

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
    def __init__(self, first: pl.DataFrame, markers: Markers) -> None:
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
            if some > 0.1 * count or most > 0.5 * count
        }
        distinct = first.drop(LINE, *self._types).select(pl.all().n_unique())
        self._repeating = [
            pl.col(count.name).cast(pl.Categorical(pl.Categories.random()))
            for count in distinct
            if count.item() < first.height / _REPEATS
        ]
        self._aside: defaultdict[str, list[pl.DataFrame]] = defaultdict(list)

    @property
    def plain_so_far(self) -> dict[str, pl.DataType]:
        """The columns that have held nothing but plain numbers."""
        return {name: dtype for name, dtype in self._types.items() if name not in self._aside}

    def compact(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self._repeating:
            frame = frame.with_columns(self._repeating)
        return pl.DataFrame([self._as_numbers(cells, frame) for cells in frame])

    def _as_numbers(self, cells: pl.Series, frame: pl.DataFrame) -> pl.Series:
        if cells.dtype != pl.String or (dtype := self._types.get(cells.name)) is None:
            return cells
        numbers = cells.cast(dtype, strict=False)
        if dtype.is_integer():
            numbers = numbers.set(cells.str.contains(f"^{CODE}$").fill_null(False), None)
        elif not are_exact(numbers):
            numbers = numbers.set(~(numbers.abs() < 2**53).fill_null(True), None)
        if numbers.null_count() > cells.null_count():
            aside = pl.DataFrame({LINE: frame[LINE], "text": cells})
            self._aside[cells.name].append(aside.filter(numbers.is_null()).drop_nulls())
        return numbers

    def restore(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, MarkerCounts]]:
        """Also the markers of the columns that stay numbers."""
        markers, texts = {}, []
        for name, parts in self._aside.items():
            lines, cells = pl.concat(parts).sort(LINE).get_columns()
            if cells.is_in(self._markers.texts).all():
                markers[name] = dict(sorted(cells.value_counts().iter_rows()))
            else:
                text = frame[name].cast(pl.String)
                is_aside = frame[LINE].is_in(lines.implode())
                position = (is_aside.cum_sum().cast(pl.Int64) - 1).clip(0)
                texts.append(cells.gather(position).zip_with(is_aside, text).alias(name))
        return frame.with_columns(texts), markers
