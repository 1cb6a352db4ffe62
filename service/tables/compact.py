"""Holding a large file compactly while it is read: as text, every cell takes 16 bytes or more.

The first block chooses the columns of plain numbers, and those of text that repeats. A cell that
is no plain number is set aside; if any is more than a missing marker, its column is text again.
"""

from collections import defaultdict

import polars as pl

from service.tables.blocks import LINE
from service.tables.cells import CODE, Markers

MarkerCounts = dict[str, int]

_REPEATS = 4


class Compactor:
    def __init__(self, first: pl.DataFrame, markers: Markers) -> None:
        self._markers = markers
        sample = first.drop(LINE).head(200)
        # Such a cell shows the point to be a decimal one, so that 1.230 may become 1.23.
        decimal = pl.all().str.contains(r"^-?(0?\.[0-9]+|[0-9]+\.([0-9]{1,2}|[0-9]{4,}))$")
        whole = pl.all().str.contains(r"^-?(0|[1-9][0-9]*)$")
        decimals, wholes = (sample.select(form.mean()).row(0) for form in (decimal, whole))
        self._types = {
            name: pl.Float64() if (some or 0) > 0.1 else pl.Int64()
            for name, some, most in zip(sample.columns, decimals, wholes, strict=True)
            if (some or 0) > 0.1 or (most or 0) > 0.5
        }
        distinct = first.drop(LINE, *self._types).select(pl.all().n_unique())
        self._repeating = [
            pl.col(count.name).cast(pl.Categorical(pl.Categories.random()))
            for count in distinct
            if count.item() < first.height / _REPEATS
        ]
        self._aside: defaultdict[str, list[pl.DataFrame]] = defaultdict(list)

    def compact(self, frame: pl.DataFrame) -> pl.DataFrame:
        frame = frame.with_columns(self._repeating)
        floats = pl.col(name for name, dtype in self._types.items() if dtype.is_float())
        wholes = pl.col(name for name, dtype in self._types.items() if dtype.is_integer())
        as_floats = floats.cast(pl.Float64, strict=False)
        numbers = frame.with_columns(
            pl.when(as_floats.abs() < 2**53).then(as_floats),
            pl.when(~wholes.str.contains(f"^{CODE}$")).then(wholes.cast(pl.Int64, strict=False)),
        )
        for before, after in zip(frame, numbers, strict=True):
            if after.null_count() > before.null_count():
                aside = pl.DataFrame({LINE: frame[LINE], "text": before})
                self._aside[before.name].append(aside.filter(after.is_null()).drop_nulls())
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
