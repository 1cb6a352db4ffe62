"""Datasets in the database: a record with the profile, and the cells as a Parquet blob."""

import reprlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session

from core.errors import InvalidInput
from service import blobs
from service.database import Database
from service.datasets.intake import Profile, take_in
from service.errors import Conflict, NotFound
from service.names import is_name
from service.records import DatasetRecord, JobRecord, JobState
from service.tables.reading import ReadOptions, read_table


def create(
    database: Database, name: str | None, upload: IO[bytes], options: ReadOptions
) -> DatasetRecord:
    columns, profile = take_in(read_table(upload.read(), options))
    # Stored by position, so that no name can mean a pattern to polars.
    frame = pl.DataFrame([cells.alias(str(position)) for position, cells in enumerate(columns)])
    with TemporaryFile() as file:
        frame.write_parquet(file, compression="zstd", compression_level=1, statistics=False)
        file.seek(0)
        blob_id = blobs.store(database, file, compress=False)
    record = DatasetRecord(
        name=name, rows=frame.height, profile=profile.model_dump(mode="json"), blob_id=blob_id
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


def profile_of(record: DatasetRecord) -> Profile:
    return Profile.model_validate(record.profile)


def load_frame(
    database: Database, record: DatasetRecord, columns: Sequence[str] | None = None
) -> pl.DataFrame:
    positions = {column["name"]: str(at) for at, column in enumerate(record.profile["columns"])}
    names = [*positions] if columns is None else [*columns]
    with _stored_file(database, record) as file:
        frame = pl.read_parquet(file, columns=[positions[name] for name in names])
    frame.columns = names
    return frame


def load_rows(
    database: Database, record: DatasetRecord, start: int, count: int
) -> list[dict[str, object]]:
    """Rows as JSON can hold them."""
    with _stored_file(database, record) as file:
        frame = (
            pl.scan_parquet(file)
            .slice(start, count)
            .with_columns(pl.col(pl.Datetime).dt.to_string("%FT%T%.fZ"))
            .collect()
        )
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


@contextmanager
def _stored_file(database: Database, record: DatasetRecord) -> Iterator[IO[bytes]]:
    """Unnamed, so that a killed process leaves nothing behind."""
    with TemporaryFile() as file:
        file.writelines(blobs.chunks(database, record.blob_id))
        file.seek(0)
        yield file
