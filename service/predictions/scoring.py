"""The one path from a request's body to its predictions."""

from concurrent.futures import Executor
from dataclasses import dataclass, fields
from typing import Annotated, Literal

from fastapi import Query

from core.data.spec import Target, label_text
from core.evaluate.report import Notice
from core.predict.predictor import Predictions
from service.errors import TooLarge
from service.models.loaded import LoadedVersion
from service.predictions.kept import Kept, check_names, fields_for
from service.tables.encoding import Encoded, Encoder
from service.tables.notation import Hints
from service.tables.reading import ReadOptions, Records, as_written, read_rows
from service.tables.totals import totals_notice
from service.visits import note_model, note_scored

MAX_BODY_BYTES = 512 * 2**20
MAX_VALUES = 100_000_000  # rows times features, which a small body can make huge by leaving out


@dataclass
class RowOptions:
    absent: Annotated[
        Literal["error", "missing"], Query(description="What a feature that a row lacks means.")
    ] = "error"
    strict: Annotated[bool, Query(description="Refuse unknown categories.")] = False


@dataclass
class ScoreOptions(RowOptions):
    interval: Annotated[
        float | None,
        Query(ge=0.5, le=0.99, description="Add bounds at this level. Regression forests only."),
    ] = None
    keep: Annotated[
        list[str] | None, Query(description="A column to copy to the output. May be repeated.")
    ] = None


OPTION_NAMES = tuple(option.name for option in fields(ScoreOptions))


@dataclass(frozen=True)
class Scored:
    by: LoadedVersion
    predictions: Predictions
    warnings: list[Notice]
    kept: Kept | None = None

    @property
    def target(self) -> Target:
        return self.by.predictor.target


def output_names(target: Target, with_bounds: bool) -> list[str]:
    """The columns of predictions as a table."""
    shares = [f"probability_{label_text(label)}" for label in target.classes]
    return ["prediction", *shares, *(["lower", "upper"] if with_bounds else [])]


def score(
    loaded: LoadedVersion,
    body: bytes,
    reading: ReadOptions,
    options: ScoreOptions,
    most_rows: int,
    executor: Executor,
) -> Scored:
    """`most_rows` is as many as the reply can hold."""
    note_model(loaded.name)
    predictor = loaded.predictor
    most_rows = row_limit(loaded, most_rows)
    if options.keep:
        check_names(options.keep, output_names(predictor.target, options.interval is not None))
    (values, warnings), kept = encode_body(loaded.encoder, body, reading, options, most_rows)
    predictions = predictor.predict(values, executor, options.interval)
    note_scored(len(predictions.outcomes), [warning.code for warning in warnings])
    return Scored(loaded, predictions, warnings, kept)


def encode_body(
    encoder: Encoder, body: bytes, reading: ReadOptions, options: ScoreOptions, most_rows: int
) -> tuple[Encoded, Kept | None]:
    lenient = options.absent == "missing"
    table = read_rows(body, reading, MAX_BODY_BYTES, OPTION_NAMES)
    if isinstance(table, Records):
        rows = table.rows
        check_count(len(rows), most_rows)
        encoder = encoder.told(Hints.told(reading))
        encoded = encoder.records(rows, absent_as_missing=lenient, strict=options.strict)
        encoded.notices.extend(table.notices)
        return encoded, Kept.from_records(options.keep, rows) if options.keep else None
    check_count(table.frame.height, most_rows)
    hints = Hints.of(table.frame, reading, table.semicolons)
    values, notices = encoder.frame(
        table.frame, hints, absent_as_missing=lenient, strict=options.strict
    )
    if totals := totals_notice(table):
        notices.append(totals)
    kept = None
    if options.keep:
        given = fields_for(options.keep, table.frame.columns, "The table")
        kept = Kept.from_frame(options.keep, as_written(body, table, given), given)
    return Encoded(values, table.notices + notices), kept


def row_limit(loaded: LoadedVersion, most_in_reply: int) -> int:
    return min(most_in_reply, MAX_VALUES // max(len(loaded.predictor.features), 1))


def check_count(rows: int, most_rows: int) -> None:
    if rows > most_rows:
        raise TooLarge(
            f"The body has {rows:,} rows, but one call to this model takes {most_rows:,} with a "
            "reply in this format. Send the rows in several calls."
        )
