"""The callers' side of the queue: submit, find and cancel."""

import hashlib
import json
import reprlib
from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from core.errors import InvalidInput
from service.database import Database
from service.errors import Conflict, NotFound, TooMany
from service.jobs.queue import ended, limit_idleness
from service.names import is_name
from service.records import JobKind, JobRecord, JobState

Request = TypeVar("Request", bound=BaseModel)

_SUBMISSION_LOCK = int.from_bytes(b"treejob")
_LOCK_SECONDS = 5


def submit(
    database: Database,
    kind: JobKind,
    request: Request,
    resolve: Callable[[Session, Request], Request],
    idempotency_key: str | None,
    max_queued: int,
) -> JobRecord:
    """Queue the request as `resolve` checks and completes it, unless its key already has a job."""
    sent = json.dumps([kind, request.model_dump(mode="json")], sort_keys=True)
    fingerprint = hashlib.sha256(sent.encode()).hexdigest()
    with database.read() as session:
        if earlier := _earlier(session, idempotency_key, fingerprint):
            return earlier
        resolved = resolve(session, request).model_dump(mode="json")
    job = JobRecord(
        kind=kind, request=resolved, idempotency_key=idempotency_key, fingerprint=fingerprint
    )
    with database.write() as session:
        if not database.is_sqlite:  # one at a time, as on SQLite, so that both checks hold
            limit_idleness(session, _LOCK_SECONDS)
            session.execute(select(func.pg_advisory_xact_lock(_SUBMISSION_LOCK)))
        if earlier := _earlier(session, idempotency_key, fingerprint):
            return earlier
        queued = select(func.count()).where(JobRecord.state == JobState.QUEUED)
        if session.execute(queued).scalar_one() >= max_queued:
            raise TooMany(
                f"The queue is full: it holds {max_queued:,} jobs (TREESERVE_MAX_QUEUED_JOBS). "
                "Try again later, cancel some, or start more workers."
            )
        session.add(job)
    return job


def find(session: Session, job_id: str) -> JobRecord:
    statement = select(JobRecord).where(JobRecord.id == job_id)
    job = session.scalars(statement).first() if is_name(job_id) else None
    if job is None:
        raise NotFound(f"No job has the id {job_id[:100]!r}; GET /v1/jobs lists them.")
    return job


def cancel(session: Session, job_id: str) -> JobRecord:
    job = find(session, job_id)
    # One conditional update, so a worker finishing right now cannot be overwritten.
    session.execute(
        update(JobRecord)
        .where(JobRecord.id == job_id, JobRecord.state.in_([JobState.QUEUED, JobState.RUNNING]))
        .values(ended(JobState.CANCELLED))
    )
    session.refresh(job)
    if job.state is not JobState.CANCELLED:
        raise Conflict(f"Job {job_id} has already {job.state}; nothing is left to cancel.")
    return job


def _earlier(session: Session, key: str | None, fingerprint: str) -> JobRecord | None:
    if key is None:
        return None
    job = session.scalar(select(JobRecord).where(JobRecord.idempotency_key == key))
    if job is not None and job.fingerprint != fingerprint:
        raise InvalidInput(
            f"Idempotency-Key {reprlib.repr(key)} belongs to job {job.id}, which had another "
            "body; send the same body, or a new key.",
            "/Idempotency-Key",
        )
    return job
