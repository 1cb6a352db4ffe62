"""Predictions as JSON, CSV or Parquet, built a column at a time."""

from collections.abc import Callable
from concurrent.futures import Executor
from io import BytesIO
from typing import Any

import orjson
import polars as pl
from fastapi import Response
from pydantic import BaseModel, Field

from core.data.spec import Label, label_text
from core.evaluate.report import Notice
from core.predict.predictor import Predictions
from service.errors import TooLarge
from service.models.loaded import LoadedVersion
from service.negotiation import JSON, preferred
from service.predictions.kept import Kept
from service.predictions.scoring import Scored, ScoreOptions, output_names, score
from service.predictions.spreadsheets import inert
from service.tables.reading import ReadOptions

CSV = "text/csv"
PARQUET = "application/vnd.apache.parquet"

MAX_REPLY_BYTES = 512 * 2**20
_NUMBER_BYTES = 25  # the longest float64 as text, and a separator
_CELLS_AT_ONCE = 10_000  # other requests get a turn between such parts

JSON_CLOSING = b"]}"


class Prediction(BaseModel):
    input: dict[str, Any] = Field(default_factory=dict, description="Only with `keep`.")
    prediction: Label = Field(description="A number, or a class in its own JSON type.")
    probabilities: dict[str, float] = Field(
        default_factory=dict, description="By class, spelt as in JSON. Absent for regression."
    )
    lower: float | None = Field(default=None, description="Only with `?interval=`.")
    upper: float | None = Field(default=None, description="Only with `?interval=`.")


class PredictionReply(BaseModel):
    model: str
    version: int
    warnings: list[Notice]
    predictions: list[Prediction] = Field(description="One for each row, in order.")


def most_rows(loaded: LoadedVersion, media_type: str, with_bounds: bool) -> int:
    """How many rows keep a reply within MAX_REPLY_BYTES, if every value is at its longest."""
    writer = loaded.json_writer
    row_bytes = writer.longest_label + _NUMBER_BYTES * (1 + len(loaded.predictor.target.classes))
    if media_type == JSON:
        row_bytes += writer.bytes_of_keys
    if with_bounds:
        row_bytes += 2 * _NUMBER_BYTES + (len('"lower":"upper":') if media_type == JSON else 0)
    return MAX_REPLY_BYTES // row_bytes


def check_kept(kept: Kept | None, media_type: str, most_bytes: int) -> None:
    if kept and (size := kept.text_bytes(with_names=media_type == JSON)) > most_bytes:
        raise TooLarge(
            f"The kept columns take about {size:,} bytes in this format, and may take "
            f"{most_bytes:,}. Keep fewer columns, or send the rows in several calls."
        )


def media_type_for(accept: str) -> str:
    return preferred(accept, [*_WRITERS])


def answer(
    media_type: str,
    reading: ReadOptions,
    options: ScoreOptions,
    loaded: LoadedVersion,
    body: bytes,
    executor: Executor,
) -> Response:
    limit = most_rows(loaded, media_type, options.interval is not None)
    scored = score(loaded, body, reading, options, limit, executor)
    check_kept(scored.kept, media_type, MAX_REPLY_BYTES)
    about = headers(loaded.name, loaded.version, scored.warnings)
    return Response(_WRITERS[media_type](scored), headers=about, media_type=media_type)


def headers(model: str, version: int, warnings: list[Notice]) -> dict[str, str]:
    """A table has no place for the version and the warnings, so headers carry them too."""
    about = {"Treeserve-Model": model, "Treeserve-Version": str(version)}
    if codes := sorted({warning.code for warning in warnings}):
        about["Treeserve-Warnings"] = ", ".join(codes)
    return about


def json_opening(scored: Scored) -> bytes:
    warnings = [warning.model_dump() for warning in scored.warnings]
    head = orjson.dumps(
        {"model": scored.by.name, "version": scored.by.version, "warnings": warnings}
    )
    return head[:-1] + b',"predictions":['


def json_rows(scored: Scored) -> bytes:
    writer, kept = scored.by.json_writer, scored.kept
    if kept is None:
        return writer.rows(scored.predictions)
    parts, size = [], max(1, _CELLS_AT_ONCE // len(kept.names))
    for low in range(0, len(scored.predictions.outcomes), size):
        rows = slice(low, low + size)
        part = Predictions._make(
            None if each is None else each[rows] for each in scored.predictions
        )
        # Quotes within a label are escaped, so this finds only the starts of rows.
        written = b"," + writer.rows(part).replace(b"%", b"%%")
        template = written.replace(b',{"prediction":', b',{"input":%b,"prediction":')
        parts.append(template[1:] % kept[rows].json_objects())
    return b",".join(parts)


def csv_table(scored: Scored) -> pl.DataFrame:
    labels = pl.Series([*map(label_text, scored.target.classes)], dtype=pl.String)
    return _table(scored, labels, inert)


def parquet_table(scored: Scored) -> pl.DataFrame:
    classes = scored.target.classes
    labels = pl.Series(classes, strict=False)
    if tuple(labels) != classes or labels.dtype == pl.Int128:  # no Parquet type holds them all
        labels = pl.Series([*map(label_text, classes)])
    return _table(scored, labels, lambda cells: cells)


def _as_json(scored: Scored) -> bytes:
    return b"".join([json_opening(scored), json_rows(scored), JSON_CLOSING])


def _as_csv(scored: Scored) -> bytes:
    csv_table(scored).write_csv(buffer := BytesIO())
    return buffer.getvalue()


def _as_parquet(scored: Scored) -> bytes:
    parquet_table(scored).write_parquet(buffer := BytesIO())
    return buffer.getvalue()


_WRITERS: dict[str, Callable[[Scored], bytes]] = {
    JSON: _as_json,
    CSV: _as_csv,
    PARQUET: _as_parquet,
    "application/x-parquet": _as_parquet,
}


def _table(
    scored: Scored, labels: pl.Series, spell: Callable[[pl.Series], pl.Series]
) -> pl.DataFrame:
    outcomes, probabilities, bounds = scored.predictions
    names = output_names(scored.target, bounds is not None)
    columns = [spell(labels).gather(outcomes) if scored.target.classes else pl.Series(outcomes)]
    for numbers in (probabilities, bounds):
        if numbers is not None:
            columns += pl.DataFrame(numbers, orient="row").get_columns()
    if scored.kept:
        names[:0] = scored.kept.names
        columns[:0] = map(spell, scored.kept.flat_columns())
    table = pl.DataFrame([cells.alias(str(position)) for position, cells in enumerate(columns)])
    table.columns = spell(pl.Series(names)).to_list()
    return table
