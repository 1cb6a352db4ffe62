"""HTTP calls for batch predictions."""

from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from service import blobs
from service.batches import results
from service.batches.files import MEDIA_TYPES
from service.batches.plan import resolve
from service.batches.schemas import BatchPlan, BatchRequest
from service.bodies import JsonRoute
from service.dependencies import DatabaseDep
from service.jobs.schemas import Job
from service.jobs.submission import SubmissionDep
from service.models.cache import LoadedDep
from service.predictions import replies
from service.predictions.routes import TABLE_REPLIES
from service.records import JobKind

router = APIRouter(prefix="/v1", route_class=JsonRoute)


@router.post("/models/{ref}/batch-predictions", status_code=202, tags=["predictions"])
async def submit_batch_prediction(
    body: BatchRequest,
    request: Request,
    loaded: LoadedDep,
    submission: SubmissionDep,
) -> Job:
    """Score a stored dataset, as a job whose result is a file."""
    # The reference as it was sent, so that a retry after a release is still the same request.
    plan = BatchPlan(model=request.path_params["ref"], **body.model_dump())
    return await submission.submit(JobKind.BATCH_PREDICTION, plan, partial(resolve, loaded))


@router.get(
    "/jobs/{job_id}/result",
    response_model=replies.PredictionReply,
    responses={200: {"content": TABLE_REPLIES}},
    tags=["jobs"],
)
def download_job_result(job_id: str, database: DatabaseDep) -> Response:
    """Download a batch job's file, in the format that the job asked for."""
    with database.read() as session:
        result, blob_id = results.find(session, job_id)
    filename = f"{result.model}-{result.version}-predictions.{result.format}"
    headers = replies.headers(result.model, result.version, result.warnings) | {
        "Content-Length": str(result.size),
        "Content-Disposition": f'attachment; filename="{filename}"',
    }
    content = blobs.chunks(database, blob_id)
    return StreamingResponse(content, headers=headers, media_type=MEDIA_TYPES[result.format])


@router.delete("/jobs/{job_id}/result", status_code=204, tags=["jobs"])
def delete_job_result(job_id: str, database: DatabaseDep) -> None:
    """Delete a batch job's file. The job stays."""
    with database.write() as session:
        results.delete(session, job_id)
