"""HTTP calls for jobs."""

from collections.abc import AsyncIterable
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse
from sqlalchemy import select

from service.bodies import JsonRoute
from service.dependencies import DatabaseDep
from service.jobs import store
from service.jobs.schemas import Job
from service.jobs.watcher import JobWatcher
from service.paging import Page, PageDep, paginate
from service.records import JobKind, JobRecord, JobState
from service.training.plan import resolve
from service.training.request import TrainingRequest

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], route_class=JsonRoute)


async def _watcher(request: Request) -> JobWatcher:
    watcher: JobWatcher = request.app.state.watcher
    return watcher


def _job(job_id: str, database: DatabaseDep) -> Job:
    with database.read() as session:
        return Job.of(store.find(session, job_id))


WatcherDep = Annotated[JobWatcher, Depends(_watcher)]
JobDep = Annotated[Job, Depends(_job)]
Wait = Annotated[
    float,
    Query(ge=0, le=600, description="Hold the reply until the job ends, at most so many seconds."),
]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern=r"^[ -~]{1,255}$",
        description="A retry with the same key and body gives the first job again.",
    ),
]


@router.post("", status_code=202)
async def submit_job(
    request: TrainingRequest,
    response: Response,
    database: DatabaseDep,
    watcher: WatcherDep,
    wait: Wait = 0,
    key: IdempotencyKey = None,
) -> Job:
    """Train a new version of a model."""
    job = await run_in_threadpool(store.submit, database, JobKind.TRAINING, request, resolve, key)
    response.headers["Location"] = f"{router.prefix}/{job.id}"
    return await watcher.wait(Job.of(job), wait)


@router.get("")
def list_jobs(database: DatabaseDep, page: PageDep, state: JobState | None = None) -> Page[Job]:
    """List jobs, newest first."""
    jobs = select(JobRecord).where(JobRecord.state == state) if state else select(JobRecord)
    with database.read() as session:
        records, cursor = paginate(session, jobs, JobRecord.number, page, descending=True)
    return Page(items=[Job.of(record) for record in records], next=cursor)


@router.get("/{job_id}")
async def get_job(job: JobDep, watcher: WatcherDep, wait: Wait = 0) -> Job:
    """Show a job's state, progress and result."""
    return await watcher.wait(job, wait)


@router.get("/{job_id}/events", response_class=EventSourceResponse)
async def follow_job(job: JobDep, watcher: WatcherDep) -> AsyncIterable[Job]:
    """Send the job as a server-sent event, now and after each change, until it ends."""
    async for latest in watcher.follow(job):
        yield latest


@router.post("/{job_id}/cancel")
def cancel_job(job_id: str, database: DatabaseDep) -> Job:
    """Cancel a job that has not finished."""
    with database.write() as session:
        return Job.of(store.cancel(session, job_id))
