"""The HTTP call for comparisons."""

from fastapi import APIRouter

from service.access.dependencies import RoleDep
from service.bodies import JsonRoute
from service.comparisons.plan import resolve
from service.comparisons.request import ComparisonRequest
from service.jobs.schemas import Job
from service.jobs.submission import SubmissionDep
from service.records import JobKind

router = APIRouter(prefix="/v1/comparisons", tags=["jobs"], route_class=JsonRoute)


@router.post("", status_code=202)
async def submit_comparison(
    request: ComparisonRequest, submission: SubmissionDep, role: RoleDep
) -> Job:
    """Rank several learners or feature sets on the same folds, as a job."""
    role.check_release(request.release)
    return await submission.submit(JobKind.COMPARISON, request, resolve)
