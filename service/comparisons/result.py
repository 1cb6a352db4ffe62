"""A comparison's result. It is kept apart so that the worker loads no learners."""

from pydantic import Field
from sqlalchemy.orm import Session

from core.evaluate.ranking import Ranking
from core.evaluate.report import Notice, RowCounts
from service.jobs.queue import Finish
from service.models.store import Published


class ComparisonResult(Ranking):
    rows: RowCounts
    warnings: list[Notice]
    stored: Published | None = Field(default=None, description="The winner, if it has a `model`.")


def conclude(
    result: ComparisonResult, publish: Finish | None, session: Session, job_id: str
) -> ComparisonResult:
    return result.model_copy(update={"stored": publish and publish(session, job_id)})
