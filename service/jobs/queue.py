"""The job row is the queue.

A worker claims a row and holds a lease on it, by the database's clock. Each of its later writes
is guarded by the attempt that it claimed, so a worker that has lost the job changes nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import ColumnElement, and_, func, select, update
from sqlalchemy.orm import Session

from service.clock import now
from service.database import Database
from service.records import JobRecord, JobState, Json

MAX_ATTEMPTS = 3

ErrorCode = Literal["invalid_input", "crashed", "timed_out", "out_of_memory", "cluster_failed"]

Finish = Callable[[Session, str], BaseModel]
"""Given the job's id, stores what the job made and returns its result."""


@dataclass(frozen=True)
class Claim:
    job_id: str
    attempt: int
    kind: str
    request: Json


class Queue:
    """A worker's side of the queue. A method that returns False found the job no longer held."""

    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database = database
        self._lease_seconds = lease_seconds
        self._oldest = (
            select(JobRecord.number)
            .where(JobRecord.state == JobState.QUEUED)
            .order_by(JobRecord.number)
            .limit(1)
        )

    def claim(self, stage: str) -> Claim | None:
        with self._database.read() as session:  # an idle worker takes no lock
            if session.scalar(self._oldest) is None:
                return None
        oldest = self._oldest.with_for_update(skip_locked=True).scalar_subquery()
        with self._write() as session:
            claimed = session.execute(
                update(JobRecord)
                .where(JobRecord.number == oldest, JobRecord.state == JobState.QUEUED)
                .values(
                    state=JobState.RUNNING,
                    attempts=JobRecord.attempts + 1,
                    lease_ends_at=now(self._lease_seconds),
                    started_at=now(),
                    stage=stage,
                )
                .returning(JobRecord.id, JobRecord.attempts, JobRecord.kind, JobRecord.request)
            ).first()
        return None if claimed is None else Claim(*claimed)

    def holds(self, claim: Claim) -> bool:
        with self._database.read() as session:
            return session.scalar(select(JobRecord.id).where(_held(claim))) is not None

    def renew(self, claim: Claim, stage: str, done: int, total: int) -> bool:
        progress = {"stage": stage, "done": done, "total": total}
        return self._update(_held(claim), progress | {"lease_ends_at": now(self._lease_seconds)})

    def succeed(self, claim: Claim, finish: Finish, steps: int) -> bool:
        """End the job and store its result in one transaction: both happen, or neither."""
        with self._write() as session:
            values = ended(JobState.SUCCEEDED) | {"done": steps, "total": steps}
            statement = update(JobRecord).where(_held(claim)).values(values).returning(JobRecord)
            job = session.scalar(statement)
            if job is not None:
                job.result = finish(session, claim.job_id).model_dump(mode="json")
            return job is not None

    def fail(
        self, claim: Claim, detail: str, pointer: str, code: ErrorCode = "invalid_input"
    ) -> bool:
        error = {"code": code, "detail": detail, "pointer": pointer}
        return self._update(_held(claim), ended(JobState.FAILED) | {"error": error})

    def crash(self, claim: Claim, cause: str) -> bool:
        """Queue the job again, or fail it if that was its last attempt."""
        return self._update(_held(claim), _after_crash(claim.attempt, cause))

    def hand_back(self, claim: Claim) -> bool:
        """Queue the job again without using an attempt. Its child must have left it by now."""
        return self._update(_held(claim), _QUEUED_AGAIN | {"attempts": claim.attempt - 1})

    def recover_expired(self) -> list[str]:
        """Count each lease that has run out as a crash; return those jobs' ids."""
        expired = and_(JobRecord.state == JobState.RUNNING, JobRecord.lease_ends_at < now())
        with self._database.read() as session:
            jobs = session.execute(select(JobRecord.id, JobRecord.attempts).where(expired)).all()
        return [
            job_id
            for job_id, attempt in jobs
            if self._update(
                and_(expired, JobRecord.id == job_id, JobRecord.attempts == attempt),
                _after_crash(attempt, "its worker stopped answering"),
            )
        ]

    def _update(self, condition: ColumnElement[bool], values: dict[str, Any]) -> bool:
        statement = update(JobRecord).where(condition).values(values).returning(JobRecord.id)
        with self._write() as session:
            return session.scalar(statement) is not None

    @contextmanager
    def _write(self) -> Iterator[Session]:
        with self._database.write() as session:
            if not self._database.is_sqlite:
                limit_idleness(session, self._lease_seconds)
            yield session


def limit_idleness(session: Session, seconds: float) -> None:
    """On PostgreSQL, a process that freezes in mid-transaction must not keep its locks."""
    setting = "idle_in_transaction_session_timeout"
    session.execute(select(func.set_config(setting, str(round(seconds * 1000)), True)))


def ended(state: JobState) -> dict[str, Any]:
    return {"state": state, "finished_at": now(), "stage": None, "lease_ends_at": None}


_QUEUED_AGAIN = {"state": JobState.QUEUED, "done": 0, "total": 0} | dict.fromkeys(
    ["stage", "lease_ends_at", "started_at"]
)


def _held(claim: Claim) -> ColumnElement[bool]:
    return and_(
        JobRecord.id == claim.job_id,
        JobRecord.attempts == claim.attempt,
        JobRecord.state == JobState.RUNNING,
    )


def _after_crash(attempt: int, cause: str) -> dict[str, Any]:
    if attempt < MAX_ATTEMPTS:
        return _QUEUED_AGAIN
    detail = f"The job crashed {MAX_ATTEMPTS} times; the last time, {cause}. See the worker's log."
    return ended(JobState.FAILED) | {"error": {"code": "crashed", "detail": detail}}
