"""HTTP calls for jobs."""

from collections.abc import AsyncIterable
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.sse import EventSourceResponse
from sqlalchemy import select

from service.access.dependencies import RoleDep
from service.bodies import JsonRoute
from service.dependencies import DatabaseDep
from service.jobs import store
from service.jobs.schemas import Job
from service.jobs.submission import SubmissionDep, Wait, WatcherDep
from service.paging import Page, PageDep, paginate
from service.records import JobKind, JobRecord, JobState
from service.training.plan import resolve
from service.training.request import TrainingRequest

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], route_class=JsonRoute)


def _job(job_id: str, database: DatabaseDep) -> Job:
    with database.read() as session:
        return Job.of(store.find(session, job_id))


JobDep = Annotated[Job, Depends(_job)]


@router.post("", status_code=202)
async def submit_job(request: TrainingRequest, submission: SubmissionDep, role: RoleDep) -> Job:
    """Train a new version of a model."""
    role.check_release(request.release)
    return await submission.submit(JobKind.TRAINING, request, resolve)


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
