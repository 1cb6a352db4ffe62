"""Datasets in the database: a record with the profile, and the cells as a blob of parts."""

import reprlib
import zlib
from collections.abc import Callable, Sequence
from tempfile import TemporaryFile
from typing import IO

import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session, load_only

from core.errors import InvalidInput
from service import blobs
from service.database import Database
from service.datasets.intake import Profile
from service.datasets.parsers import parse
from service.datasets.parts import Part
from service.errors import Conflict, NotFound
from service.names import is_name
from service.paging import PageQuery, paginate
from service.records import DatasetRecord, JobRecord, JobState
from service.tables.limits import MAX_UNPACKED_BYTES
from service.tables.matching import match_names
from service.tables.reading import ReadOptions

_PAGE_COLUMNS = 10_000


def create(
    database: Database,
    name: str | None,
    upload: IO[bytes],
    options: ReadOptions,
    check_wanted: Callable[[], None] = lambda: None,
    limit: int = MAX_UNPACKED_BYTES,
) -> DatasetRecord:
    """`check_wanted` raises if the upload has been abandoned. `limit` bounds it unpacked."""
    with TemporaryFile() as file:  # unnamed, so that a killed process leaves nothing behind
        profile, parts = parse(upload, options, limit, file, check_wanted)
        check_wanted()
        file.seek(0)
        blob_id = blobs.store(database, file, compress=False)
    rows = sum(part.rows for part in parts)
    record = DatasetRecord(
        name=name, rows=rows, profile=profile | {"parts": parts}, blob_id=blob_id
    )
    with database.write() as session:
        session.add(record)
    return record


def find(session: Session, name_or_id: str) -> DatasetRecord:
    """A name means the newest upload under that name."""
    for key in (DatasetRecord.id, DatasetRecord.name) if is_name(name_or_id) else ():
        newest = select(DatasetRecord).where(key == name_or_id).order_by(-DatasetRecord.number)
        if record := session.scalar(newest.limit(1)):
            return record
    raise NotFound(
        f"No dataset has the name or id {reprlib.repr(name_or_id)}; GET /v1/datasets lists them."
    )


def find_for_job(session: Session, name_or_id: str, pointer: str) -> DatasetRecord:
    """A dataset that a body names wrongly is a fault of that field, and no 404."""
    try:
        return find(session, name_or_id)
    except NotFound as error:
        raise InvalidInput(error.detail, pointer) from None


def page_of(
    session: Session, name: str | None, page: PageQuery
) -> tuple[list[DatasetRecord], str | None]:
    """A page and the next cursor. Profiles are large, so wide tables end a page early."""
    keys = select(DatasetRecord).options(load_only(DatasetRecord.number))
    if name:
        keys = keys.where(DatasetRecord.name == name)
    listed, cursor = paginate(session, keys, DatasetRecord.number, page, descending=True)
    session.expunge_all()
    records: list[DatasetRecord] = []
    columns = 0
    for key in listed:
        if columns >= _PAGE_COLUMNS:
            return records, str(records[-1].number)
        if record := session.get(DatasetRecord, key.number):
            records.append(record)
            columns += len(record.profile["columns"])
    return records, cursor


def profile_of(record: DatasetRecord) -> Profile:
    return Profile.model_validate(record.profile)


def load_frame(
    database: Database, record: DatasetRecord, columns: Sequence[str] | None = None
) -> pl.DataFrame:
    positions = {column["name"]: str(at) for at, column in enumerate(record.profile["columns"])}
    names = [*positions] if columns is None else [*columns]
    frame = _read(database, record, range(record.rows), [positions[name] for name in names])
    frame.columns = names
    return frame


def load_matching(database: Database, record: DatasetRecord, wanted: Sequence[str]) -> pl.DataFrame:
    """The columns that a model's names mean. If one is lacking, all, for the error's hint."""
    names = [column["name"] for column in record.profile["columns"]]
    fields = {*match_names(wanted, names)}
    needed = None if None in fields else [name for name in names if name in fields]
    return load_frame(database, record, needed)


def load_rows(
    database: Database, record: DatasetRecord, start: int, count: int
) -> list[dict[str, object]]:
    """Rows as JSON can hold them."""
    frame = _read(database, record, range(start, start + count))
    frame = frame.with_columns(pl.col(pl.Datetime).dt.to_string("%FT%T%.fZ"))
    names = [column["name"] for column in record.profile["columns"]]
    return [dict(zip(names, row, strict=True)) for row in frame.iter_rows()]


def delete(session: Session, dataset_id: str) -> None:
    """Its blob is swept later. Models trained on it are not affected."""
    record = find(session, dataset_id)
    if record.id != dataset_id:
        raise InvalidInput(
            f"{dataset_id!r} is a name, which several uploads may share. Delete by id; "
            f"the newest upload under this name is {record.id}.",
            "/dataset",
        )
    unfinished = JobRecord.state.in_([JobState.QUEUED, JobState.RUNNING])
    for job_id, request in session.execute(
        select(JobRecord.id, JobRecord.request).where(unfinished)
    ):
        parts = (request, request.get("validation"))
        if any(isinstance(part, dict) and part.get("dataset") == record.id for part in parts):
            raise Conflict(f"Job {job_id} needs this dataset; wait for it to end, or cancel it.")
    session.delete(record)
    blobs.release(session, record.blob_id)


def _read(
    database: Database, record: DatasetRecord, rows: range, columns: list[str] | None = None
) -> pl.DataFrame:
    """Fetches only the parts that hold those rows."""
    parts = [
        part
        for part in map(Part._make, record.profile["parts"])
        if part.first_row < rows.stop and rows.start < part.first_row + part.rows
    ]
    if not parts:
        return pl.DataFrame()
    spans = [(part.offset, part.size) for part in parts]
    frames = []
    for part, data in zip(parts, blobs.read_spans(database, record.blob_id, spans), strict=True):
        if zlib.crc32(data) != part.crc32:
            raise blobs.CorruptBlob(f"Blob {record.blob_id} does not match its checksums.")
        frames.append(pl.read_parquet(data, columns=columns))
    return pl.concat(frames).slice(rows.start - parts[0].first_row, len(rows))
