"""The last step of each kind of job. It is kept apart so that the worker loads no learners."""

from sqlalchemy.orm import Session

from service.models.store import Published, StagedVersion, publish


def publish_version(
    model: str, staged: StagedVersion, release: bool, session: Session, job_id: str
) -> Published:
    return publish(session, model, staged, release=release, job_id=job_id)
