"""Every table. A change here needs a migration; a test holds the two together."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any
from uuid import uuid4

from sqlalchemy import (
    JSON,
    BigInteger,
    Enum,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from service.clock import UtcTime, now

_WIDE_KEY = BigInteger().with_variant(Integer, "sqlite")  # only INTEGER counts by itself there

Json = dict[str, Any]
Serial = Annotated[int, mapped_column(_WIDE_KEY, primary_key=True)]
PublicId = Annotated[str, mapped_column(unique=True, insert_default=lambda: str(uuid4()))]
BlobId = Annotated[int, mapped_column(_WIDE_KEY, ForeignKey("blobs.id"), index=True)]
Timestamp = Annotated[datetime, mapped_column(insert_default=now())]


class Record(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map = {Json: JSON(none_as_null=True), datetime: UtcTime}  # noqa: RUF012
    __mapper_args__ = {"eager_defaults": True}  # noqa: RUF012


class BlobRecord(Record):
    __tablename__ = "blobs"
    __table_args__ = ({"sqlite_autoincrement": True},)  # a swept blob's id is never reused

    id: Mapped[Serial]
    compressed: Mapped[bool]
    chunks: Mapped[int] = mapped_column(default=0)
    sha256: Mapped[str | None]  # of the bytes before compression
    written_at: Mapped[Timestamp]


class ChunkRecord(Record):
    __tablename__ = "chunks"

    blob_id: Mapped[Serial] = mapped_column(ForeignKey("blobs.id", ondelete="CASCADE"))
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class DatasetRecord(Record):
    __tablename__ = "datasets"
    __table_args__ = ({"sqlite_autoincrement": True},)

    number: Mapped[Serial]  # the order of upload
    id: Mapped[PublicId]
    name: Mapped[str | None] = mapped_column(index=True)
    rows: Mapped[int] = mapped_column(BigInteger)
    profile: Mapped[Json]
    blob_id: Mapped[BlobId]
    created_at: Mapped[Timestamp]


class JobKind(StrEnum):
    TRAINING = "training"
    BATCH_PREDICTION = "batch_prediction"
    COMPARISON = "comparison"


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class JobRecord(Record):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "number"),)

    number: Mapped[Serial]  # the order of submission
    id: Mapped[PublicId]
    kind: Mapped[str]
    request: Mapped[Json]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    fingerprint: Mapped[str]  # of the request as it was sent
    state: Mapped[JobState] = mapped_column(
        Enum(JobState, native_enum=False, length=16, values_callable=lambda _: [*map(str, _)]),
        default=JobState.QUEUED,
    )
    attempts: Mapped[int] = mapped_column(default=0)
    lease_ends_at: Mapped[datetime | None]
    stage: Mapped[str | None]
    done: Mapped[int] = mapped_column(default=0)
    total: Mapped[int] = mapped_column(default=0)
    result: Mapped[Json | None]
    result_blob_id: Mapped[BlobId | None]
    error: Mapped[Json | None]
    created_at: Mapped[Timestamp]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class ModelRecord(Record):
    """Outlives its versions, so that their numbers are never reused."""

    __tablename__ = "models"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]
    revision: Mapped[int] = mapped_column(_WIDE_KEY, default=1)  # rises with every change


class VersionRecord(Record):
    __tablename__ = "versions"

    model: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    method: Mapped[str]
    task: Mapped[str]
    spec: Mapped[Json]  # the target and the features
    request: Mapped[Json | None]
    report: Mapped[Json]
    sha256: Mapped[str]
    document_blob_id: Mapped[BlobId]
    pruning_blob_id: Mapped[BlobId | None]
    forecasts_blob_id: Mapped[BlobId | None]
    job_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id"), unique=True)
    created_at: Mapped[Timestamp]


class AliasRecord(Record):
    __tablename__ = "aliases"
    __table_args__ = (
        ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.version"]),
    )

    model: Mapped[str] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]


class AliasMoveRecord(Record):
    """Outlives the versions that it names."""

    __tablename__ = "alias_moves"
    __table_args__ = (Index(None, "model", "alias", "number"),)

    number: Mapped[Serial]
    model: Mapped[str] = mapped_column(ForeignKey("models.name"))
    alias: Mapped[str]
    version: Mapped[int | None]
    previous: Mapped[int | None]
    moved_at: Mapped[Timestamp]


_UNREVOKED = text("revoked_at IS NULL")


class KeyRecord(Record):
    __tablename__ = "api_keys"
    __table_args__ = (
        Index(None, "name", unique=True, sqlite_where=_UNREVOKED, postgresql_where=_UNREVOKED),
    )

    number: Mapped[Serial]
    id: Mapped[PublicId]
    name: Mapped[str]
    role: Mapped[str]
    sha256: Mapped[str]
    created_at: Mapped[Timestamp]
    revoked_at: Mapped[datetime | None]
