"""Predictions as JSON, CSV or Parquet, built a column at a time."""

import re
from collections.abc import Callable
from io import BytesIO

import orjson
import polars as pl
from fastapi import Response
from pydantic import BaseModel, Field

from core.data.spec import Label, label_text
from core.evaluate.report import Notice
from service.models.loaded import LoadedVersion
from service.negotiation import JSON
from service.predictions.scoring import Scored

CSV = "text/csv"
PARQUET = "application/vnd.apache.parquet"

MAX_REPLY_BYTES = 512 * 2**20
_NUMBER_BYTES = 25  # the longest float64 as text, and a separator

# Where a spreadsheet may start a cell, whichever separator its locale expects, and find a formula.
# Apostrophes already there get one more, so that two labels never become the same text.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[ \"']*[=+\-@])")


class Prediction(BaseModel):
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


def reply(scored: Scored, media_type: str) -> Response:
    """A table has no place for the version and the warnings, so headers carry them too."""
    headers = {"Treeserve-Model": scored.by.name, "Treeserve-Version": str(scored.by.version)}
    if codes := sorted({warning.code for warning in scored.warnings}):
        headers["Treeserve-Warnings"] = ", ".join(codes)
    return Response(WRITERS[media_type](scored), headers=headers, media_type=media_type)


def _as_json(scored: Scored) -> bytes:
    rows = scored.by.json_writer.rows(scored.predictions)
    warnings = [warning.model_dump() for warning in scored.warnings]
    head = orjson.dumps(
        {"model": scored.by.name, "version": scored.by.version, "warnings": warnings}
    )
    return b'%b,"predictions":[%b]}' % (head[:-1], rows)


def _as_csv(scored: Scored) -> bytes:
    labels = [
        _inert(label) if isinstance(label, str) else label_text(label)
        for label in scored.target.classes
    ]
    _table(scored, pl.Series(labels), _inert).write_csv(buffer := BytesIO())
    return buffer.getvalue()


def _as_parquet(scored: Scored) -> bytes:
    classes = scored.target.classes
    labels = pl.Series(classes, strict=False)
    if tuple(labels) != classes or labels.dtype == pl.Int128:  # no Parquet type holds them all
        labels = pl.Series([*map(label_text, classes)])
    _table(scored, labels).write_parquet(buffer := BytesIO())
    return buffer.getvalue()


WRITERS: dict[str, Callable[[Scored], bytes]] = {
    JSON: _as_json,
    CSV: _as_csv,
    PARQUET: _as_parquet,
    "application/x-parquet": _as_parquet,
}


def _table(scored: Scored, labels: pl.Series, spell: Callable[[str], str] = str) -> pl.DataFrame:
    names = [spell(f"probability_{label_text(label)}") for label in scored.target.classes]
    shares = _probabilities(scored, names).get_columns() if names else []
    return pl.DataFrame([_outcomes(scored, labels).alias("prediction"), *shares, *_bounds(scored)])


def _outcomes(scored: Scored, labels: pl.Series) -> pl.Series:
    outcomes = scored.predictions.outcomes
    return labels.gather(outcomes) if scored.target.classes else pl.Series(outcomes)


def _probabilities(scored: Scored, names: list[str]) -> pl.DataFrame:
    frame = pl.DataFrame(scored.predictions.probabilities, orient="row")
    frame.columns = names
    return frame


def _bounds(scored: Scored) -> list[pl.Series]:
    bounds = scored.predictions.bounds
    if bounds is None:
        return []
    return [pl.Series("lower", bounds[:, 0]), pl.Series("upper", bounds[:, 1])]


def _inert(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run."""
    return _FORMULA_START.sub("'", text)
