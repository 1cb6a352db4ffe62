"""A table in each form that can be sent, with the bare library call that reads it."""

import gzip
from collections.abc import Callable
from io import BytesIO
from typing import NamedTuple

import orjson
import polars as pl


class Form(NamedTuple):
    write: Callable[[pl.DataFrame], bytes]
    read: Callable[[bytes], pl.DataFrame]


def written(write: Callable[[BytesIO], object]) -> bytes:
    write(buffer := BytesIO())
    return buffer.getvalue()


def _csv(frame: pl.DataFrame) -> bytes:
    return written(frame.write_csv)


def _read_csv(data: bytes) -> pl.DataFrame:
    return pl.read_csv(data, infer_schema_length=1_000)


FORMS = {
    "CSV": Form(_csv, _read_csv),
    "gzip": Form(lambda frame: gzip.compress(_csv(frame), 1), _read_csv),
    "JSON": Form(
        lambda frame: written(frame.write_json),
        lambda data: pl.read_json(data, infer_schema_length=1_000),
    ),
    "Parquet": Form(lambda frame: written(frame.write_parquet), pl.read_parquet),
    "xlsx": Form(lambda frame: written(frame.write_excel), pl.read_excel),
}


def tensors(frame: pl.DataFrame) -> bytes:
    """A request of the Open Inference Protocol."""
    inputs = [
        {
            "name": cells.name,
            "datatype": "BYTES" if cells.dtype == pl.String else "FP64",
            "shape": [len(cells)],
            "data": cells.to_list(),
        }
        for cells in frame
    ]
    return orjson.dumps({"inputs": inputs})


def read_tensors(data: bytes) -> pl.DataFrame:
    columns = {each["name"]: each["data"] for each in orjson.loads(data)["inputs"]}
    return pl.DataFrame(columns, strict=False)
