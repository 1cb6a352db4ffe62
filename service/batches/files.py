"""A file written from parts, with the content that one reply for all the rows would have."""

from collections.abc import Iterable
from typing import IO

import polars as pl

from service.batches.schemas import FileFormat
from service.negotiation import JSON
from service.predictions import replies
from service.predictions.scoring import Scored

MEDIA_TYPES = {"csv": replies.CSV, "parquet": replies.PARQUET, "json": JSON}


def write(file: IO[bytes], file_format: FileFormat, parts: Iterable[Scored]) -> None:
    """There is at least one part, and the first has all the warnings."""
    match file_format:
        case "csv":
            for position, part in enumerate(parts):
                file.write(replies.csv_table(part).write_csv(include_header=not position).encode())
        case "parquet":
            pl.concat(map(replies.parquet_table, parts)).write_parquet(file)
        case "json":
            for position, part in enumerate(parts):
                file.write(b"," if position else replies.json_opening(part))
                file.write(replies.json_rows(part))
            file.write(replies.JSON_CLOSING)
