"""Writes to models: new versions, aliases and deletion.

Every write first raises the model's revision. That locks its row, so writes to one model take
turns, and it tells other processes to look again at what references mean.
"""

import hashlib
from dataclasses import asdict, dataclass
from io import BytesIO
from typing import TYPE_CHECKING

from pydantic import BaseModel
from sqlalchemy import delete, select, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from service import blobs
from service.database import Database
from service.errors import Conflict, InvalidInput, NotFound
from service.models import catalog
from service.models.refs import LATEST, LIVE, Ref
from service.records import AliasMoveRecord, AliasRecord, Json, ModelRecord, VersionRecord

if TYPE_CHECKING:  # the worker's parent publishes, and should not have to load the learners
    from core.training import Trained


@dataclass(frozen=True)
class StagedVersion:
    """A version whose blobs are written, and which has no name or number yet."""

    method: str
    task: str
    spec: Json
    request: Json | None
    report: Json
    sha256: str
    document_blob_id: int
    pruning_blob_id: int | None
    forecasts_blob_id: int | None


class Published(BaseModel):
    model: str
    version: int
    released: bool


def stage(database: Database, trained: "Trained", request: Json | None) -> StagedVersion:
    """The slow part of storing a version. If it is never published, its blobs are swept."""

    def store(data: bytes) -> int:
        return blobs.store(database, BytesIO(data), compress=True)

    model = trained.model
    return StagedVersion(
        method=model.method,
        task=model.target.task,
        spec={"target": asdict(model.target), "features": [*map(asdict, model.features)]},
        request=request,
        report=trained.report.model_dump(mode="json"),
        sha256=hashlib.sha256(trained.document).hexdigest(),
        document_blob_id=store(trained.document),
        pruning_blob_id=None if trained.pruning is None else store(trained.pruning),
        forecasts_blob_id=store(trained.forecasts.to_bytes()) if trained.forecasts else None,
    )


def publish(
    session: Session, name: str, staged: StagedVersion, *, release: bool, job_id: str | None = None
) -> Published:
    """Give the next number. A model's only version goes live even without `release`."""
    version = _take_number(session, name)
    released = release or not catalog.has_versions(session, name)
    session.add(VersionRecord(model=name, version=version, job_id=job_id, **vars(staged)))
    session.flush()
    if released:
        _move_alias(session, name, LIVE, version)
    return Published(model=name, version=version, released=released)


def set_alias(session: Session, name: str, alias: str, version: int) -> None:
    if alias == LATEST or alias.isdigit():
        raise InvalidInput(
            f"'{alias}' cannot be an alias, since {name}@{alias} already has a meaning; choose a "
            "word such as 'live' or 'staging'.",
            "/alias",
        )
    _lock(session, name)
    catalog.locate(session, Ref(name, str(version)))
    _move_alias(session, name, alias, version)


def delete_alias(session: Session, name: str, alias: str) -> None:
    _lock(session, name)
    if session.get(AliasRecord, (name, alias)) is None:
        raise NotFound(f"{name} has no alias '{alias}'; GET /v1/models/{name}/versions shows them.")
    _move_alias(session, name, alias, None)


def delete_version(session: Session, ref: Ref) -> None:
    name = ref.model
    if not (ref.selector or "").isdigit():
        raise InvalidInput(
            f"Name the version to delete by its number, as in {name}@3, or delete the whole model "
            f"with /v1/models/{name}?all_versions=true.",
            "/ref",
        )
    _lock(session, name)
    version = catalog.locate(session, ref).version
    if aliases := catalog.aliases_of(session, name, version):
        raise Conflict(
            f"{name}@{version} is in use as {', '.join(aliases)}; move or delete each alias first, "
            f"at /v1/models/{name}/aliases/{aliases[0]}."
        )
    _delete_versions(session, model=name, version=version)


def delete_all_versions(session: Session, ref: Ref) -> None:
    if ref.selector is not None:
        raise InvalidInput(
            f"all_versions deletes the whole model; leave out either it or '@{ref.selector}'.",
            "/all_versions",
        )
    _lock(session, ref.model)
    for alias in session.scalars(select(AliasRecord.alias).filter_by(model=ref.model)).all():
        _move_alias(session, ref.model, alias, None)
    _delete_versions(session, model=ref.model)


def _delete_versions(session: Session, **which: object) -> None:
    held = (
        VersionRecord.document_blob_id,
        VersionRecord.pruning_blob_id,
        VersionRecord.forecasts_blob_id,
    )
    for ids in session.execute(delete(VersionRecord).filter_by(**which).returning(*held)).all():
        blobs.release(session, *ids)


def _move_alias(session: Session, name: str, alias: str, version: int | None) -> None:
    """Point it at a version, or remove it, and note that in its history."""
    record = session.get(AliasRecord, (name, alias))
    previous = record.version if record else None
    if version == previous:
        return
    session.add(AliasMoveRecord(model=name, alias=alias, version=version, previous=previous))
    if version is None:
        session.delete(record)
    else:
        session.merge(AliasRecord(model=name, alias=alias, version=version))
    session.flush()


def _take_number(session: Session, name: str) -> int:
    """One statement makes the model's row if it is new, locks it and counts on."""
    dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    number: int = session.execute(
        dialect.insert(ModelRecord)
        .values(name=name, last_version=1)
        .on_conflict_do_update(
            index_elements=[ModelRecord.name],
            set_={
                "last_version": ModelRecord.last_version + 1,
                "revision": ModelRecord.revision + 1,
            },
        )
        .returning(ModelRecord.last_version)
    ).scalar_one()
    return number


def _lock(session: Session, name: str) -> None:
    session.execute(
        update(ModelRecord).filter_by(name=name).values(revision=ModelRecord.revision + 1)
    )
    catalog.require_model(session, name)
