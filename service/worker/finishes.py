"""The last step of each kind of job. It is kept apart so that the worker loads no learners."""

from sqlalchemy.orm import Session

from service.batches.results import attach as attach_file
from service.comparisons.result import conclude as conclude_comparison
from service.models.store import Published, StagedVersion, publish

__all__ = ["attach_file", "conclude_comparison", "publish_version"]


def publish_version(
    model: str, staged: StagedVersion, release: bool, session: Session, job_id: str
) -> Published:
    return publish(session, model, staged, release=release, job_id=job_id)
