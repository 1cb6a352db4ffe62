"""A job as callers see it."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from service.batches.schemas import BatchResult
from service.comparisons.result import ComparisonResult
from service.jobs.queue import ErrorCode
from service.models.store import Published
from service.records import JobKind, JobRecord, JobState, Json


class Progress(BaseModel):
    done: int
    total: int = Field(description="0 until the job knows its steps.")
    stage: str | None = Field(
        description="While running: `starting` (the worker is loading), `compiling` (once per "
        "install and CPU model) or `working`."
    )


class JobError(BaseModel):
    code: ErrorCode
    detail: str
    pointer: str = Field(default="", description="The field of the request that is at fault.")


class Timings(BaseModel):
    created_at: datetime
    started_at: datetime | None = Field(description="Of the latest attempt.")
    finished_at: datetime | None
    queued_seconds: float | None
    run_seconds: float | None


class Job(BaseModel):
    id: str
    kind: JobKind
    state: JobState
    progress: Progress
    attempts: int
    error: JobError | None
    result: Published | BatchResult | ComparisonResult | None
    timings: Timings
    request: Json = Field(description="With datasets pinned to ids and every default filled in.")

    @property
    def has_ended(self) -> bool:
        return self.state not in (JobState.QUEUED, JobState.RUNNING)

    @classmethod
    def of(cls, record: JobRecord) -> Self:
        return cls(
            id=record.id,
            kind=record.kind,
            state=record.state,
            progress=Progress(done=record.done, total=record.total, stage=record.stage),
            attempts=record.attempts,
            error=record.error,
            result=record.result,
            timings=Timings(
                created_at=record.created_at,
                started_at=record.started_at,
                finished_at=record.finished_at,
                queued_seconds=_seconds(record.created_at, record.started_at),
                run_seconds=_seconds(record.started_at, record.finished_at),
            ),
            request=record.request,
        )


def _seconds(start: datetime | None, end: datetime | None) -> float | None:
    return round((end - start).total_seconds(), 3) if start and end else None
