"""A table as Parquet files laid end to end, each with a run of rows, so one can be read alone."""

import io
import zlib
from collections.abc import Sequence
from typing import IO, NamedTuple

import polars as pl
from polars import selectors

PART_BYTES = 16 * 2**20  # in memory
_LEAST_ROWS = 1_000  # or a wide table would be mostly Parquet's metadata


class Part(NamedTuple):
    first_row: int
    rows: int
    offset: int
    size: int
    crc32: int


def write_parts(columns: Sequence[pl.Series], file: IO[bytes]) -> list[Part]:
    # Stored by position, so that no name can mean a pattern to polars.
    frame = pl.DataFrame([cells.alias(str(position)) for position, cells in enumerate(columns)])
    rows = max(_LEAST_ROWS, int(frame.height * PART_BYTES / max(frame.estimated_size(), 1)))
    parts = []
    for first_row in range(0, frame.height, rows):
        run, buffer = frame.slice(first_row, min(rows, frame.height)), io.BytesIO()
        run = run.with_columns(selectors.categorical().cast(pl.String))
        run.write_parquet(buffer, compression="zstd", compression_level=1, statistics=False)
        data = buffer.getvalue()
        parts.append(Part(first_row, run.height, file.tell(), len(data), zlib.crc32(data)))
        file.write(data)
    file.flush()
    return parts
