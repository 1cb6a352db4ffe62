"""Waiting for jobs to change.

One task per process looks at all the awaited jobs together, so a waiting request holds neither a
thread nor a database connection.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import suppress

from sqlalchemy import select

from service.comparisons.result import ComparisonResult
from service.database import OUTAGES, Database
from service.jobs import store
from service.jobs.schemas import Job
from service.models.store import Published
from service.records import JobRecord

# Between looks: a tenth of the time since a caller began to wait, within these bounds.
_LEAST_SECONDS, _MOST_SECONDS = 0.004, 0.05


class JobWatcher:
    def __init__(self, database: Database, on_new_version: Callable[[str], None]) -> None:
        """`on_new_version` gets a model's name before a caller hears that its job succeeded."""
        self._database, self._on_new_version = database, on_new_version
        self._waiting: dict[asyncio.Future[Job], Job] = {}
        self._looking: asyncio.Task[None] | None = None
        self._closed, self._last_arrival = False, 0.0

    def close(self) -> None:
        """Let everyone who waits go, with their job as it stands."""
        self._closed = True

    async def follow(self, job: Job) -> AsyncIterator[Job]:
        """The job now and after each change, until it ends."""
        yield self._noted(job)
        while not (job.has_ended or self._closed):
            job = await self._next_change(job)
            yield self._noted(job)

    async def wait(self, job: Job, seconds: float) -> Job:
        """The job when it has ended or the time is up."""
        self._last_arrival = time.monotonic() if seconds else self._last_arrival
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while seconds and not (job.has_ended or self._closed):
                    job = await self._next_change(job)
        return self._noted(job)

    def _noted(self, job: Job) -> Job:
        version = job.result.stored if isinstance(job.result, ComparisonResult) else job.result
        if isinstance(version, Published):
            self._on_new_version(version.model)
        return job

    async def _next_change(self, job: Job) -> Job:
        change: asyncio.Future[Job] = asyncio.Future()
        self._waiting[change] = job
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._keep_looking())
        try:
            return await change
        finally:
            del self._waiting[change]

    async def _keep_looking(self) -> None:
        while self._waiting:
            waiting = dict(self._waiting)
            changed: dict[str, Job] = {}
            with suppress(*OUTAGES):  # an accepted job outlasts an outage, so keep waiting
                changed = await asyncio.to_thread(self._changed, waiting.values())
            for change, job in waiting.items():
                if not change.done() and (job.id in changed or self._closed):
                    change.set_result(changed.get(job.id, job))
            waited = time.monotonic() - self._last_arrival
            await asyncio.sleep(min(max(waited / 10, _LEAST_SECONDS), _MOST_SECONDS))

    def _changed(self, jobs: Collection[Job]) -> dict[str, Job]:
        statement = select(*_STATUS).where(JobRecord.id.in_({job.id for job in jobs}))
        with self._database.read() as session:
            current = {tuple(row) for row in session.execute(statement)}
            outdated = {job.id for job in jobs if _status(job) not in current}
            return {job_id: Job.of(store.find(session, job_id)) for job_id in outdated}


_STATUS = (
    JobRecord.id,
    JobRecord.state,
    JobRecord.attempts,
    JobRecord.stage,
    JobRecord.done,
    JobRecord.total,
)


def _status(job: Job) -> tuple[object, ...]:
    progress = job.progress
    return job.id, job.state, job.attempts, progress.stage, progress.done, progress.total
