"""A batch job's file: a blob that the job's record holds on to."""

from sqlalchemy.orm import Session

from service import blobs
from service.batches.schemas import BatchResult
from service.errors import Conflict, NotFound
from service.jobs import store
from service.records import JobKind, JobRecord, JobState


def attach(result: BatchResult, blob_id: int, session: Session, job_id: str) -> BatchResult:
    store.find(session, job_id).result_blob_id = blob_id
    return result.model_copy(update={"url": f"/v1/jobs/{job_id}/result"})


def find(session: Session, job_id: str) -> tuple[BatchResult, int]:
    """The job's result, and the blob of its file."""
    return _file_of(store.find(session, job_id))


def delete(session: Session, job_id: str) -> None:
    """Its blob is swept later."""
    job = store.find(session, job_id)
    result, blob_id = _file_of(job)
    blobs.release(session, blob_id)
    job.result, job.result_blob_id = result.model_dump(mode="json") | {"url": None}, None


def _file_of(job: JobRecord) -> tuple[BatchResult, int]:
    if job.kind != JobKind.BATCH_PREDICTION:
        raise NotFound(f"Job {job.id} makes no file; GET /v1/jobs/{job.id} shows its result.")
    if job.state in (JobState.QUEUED, JobState.RUNNING):
        raise Conflict(f"Job {job.id} is {job.state}; wait with GET /v1/jobs/{job.id}?wait=600.")
    if job.result_blob_id is None:
        cause = "it was deleted" if job.result else f"the job's state is {job.state}"
        raise NotFound(f"Job {job.id} has no file: {cause}. Submit the job again.")
    return BatchResult.model_validate(job.result), job.result_blob_id
