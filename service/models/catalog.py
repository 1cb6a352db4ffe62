"""Reads of models: what a reference means, and what is stored."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session, defer

from service.errors import NotFound
from service.models.refs import LATEST, LIVE, Ref
from service.models.schemas import AliasMove, ModelSummary, VersionSummary, VersionView
from service.paging import Page, PageQuery, paginate
from service.records import AliasMoveRecord, AliasRecord, Json, ModelRecord, VersionRecord

_MOST_NAMES_IN_A_QUERY = 1_000


class Located(NamedTuple):
    """As much of a version as it takes to load it."""

    model: str
    version: int
    sha256: str
    document_blob_id: int


def locate(session: Session, ref: Ref) -> Located:
    columns = (getattr(VersionRecord, field) for field in Located._fields)
    row = session.execute(select(*columns).where(*_matching(ref))).first()
    if row is None:
        raise _not_found(session, ref)
    return Located(*row)


def find(session: Session, ref: Ref) -> VersionRecord:
    record = session.scalar(select(VersionRecord).where(*_matching(ref)))
    if record is None:
        raise _not_found(session, ref)
    return record


def describe(session: Session, ref: Ref) -> VersionView:
    record = find(session, ref)
    target = record.spec["target"]
    return VersionView(
        **_summary(record, aliases_of(session, record.model, record.version)),
        target=target["name"],
        classes=target["classes"] or None,
        features=record.spec["features"],
        request=record.request,
        report=record.report,
    )


def list_models(session: Session, page: PageQuery) -> Page[ModelSummary]:
    stored = select(ModelRecord).where(exists().where(VersionRecord.model == ModelRecord.name))
    records, cursor = paginate(session, stored, ModelRecord.name, page)
    names = [record.name for record in records]
    counts = session.execute(
        select(VersionRecord.model, func.count(), func.max(VersionRecord.version))
        .where(VersionRecord.model.in_(names))
        .group_by(VersionRecord.model)
        .order_by(VersionRecord.model)
    ).all()
    aliases: dict[str, dict[str, int]] = {name: {} for name in names}
    for each in _aliases(session, AliasRecord.model.in_(names)):
        aliases[each.model][each.alias] = each.version
    items = [
        ModelSummary(model=name, versions=count, latest=latest, aliases=aliases[name])
        for name, count, latest in counts
    ]
    return Page(items=items, next=cursor)


def list_versions(session: Session, name: str, page: PageQuery) -> Page[VersionSummary]:
    require_model(session, name)
    large = (VersionRecord.spec, VersionRecord.request, VersionRecord.report)
    versions = select(VersionRecord).filter_by(model=name).options(*map(defer, large))
    records, cursor = paginate(session, versions, VersionRecord.version, page)
    aliases: dict[int, list[str]] = {}
    for each in _aliases(session, AliasRecord.model == name):
        aliases.setdefault(each.version, []).append(each.alias)
    items = [VersionSummary(**_summary(each, aliases.get(each.version, []))) for each in records]
    return Page(items=items, next=cursor)


def alias_history(session: Session, name: str, alias: str, page: PageQuery) -> Page[AliasMove]:
    moves = select(AliasMoveRecord).filter_by(model=name, alias=alias)
    if not session.scalar(select(moves.exists())):
        require_model(session, name)
        raise NotFound(f"{name} has never had the alias '{alias}'.")
    records, cursor = paginate(session, moves, AliasMoveRecord.number, page, descending=True)
    items = [AliasMove.model_validate(record, from_attributes=True) for record in records]
    return Page(items=items, next=cursor)


def revisions(session: Session, names: list[str]) -> dict[str, int]:
    statement = select(ModelRecord.name, ModelRecord.revision)
    if len(names) <= _MOST_NAMES_IN_A_QUERY:
        statement = statement.where(ModelRecord.name.in_(names))
    return {row.name: row.revision for row in session.execute(statement)}


def aliases_of(session: Session, name: str, version: int) -> list[str]:
    records = _aliases(session, AliasRecord.model == name, AliasRecord.version == version)
    return [record.alias for record in records]


def version_numbers(session: Session, name: str) -> list[int]:
    numbers = select(VersionRecord.version).filter_by(model=name).order_by(VersionRecord.version)
    return [*session.connection().execute(numbers).scalars().all()]


def has_versions(session: Session, name: str) -> bool:
    return bool(session.scalar(select(exists().where(VersionRecord.model == name))))


def require_model(session: Session, name: str) -> None:
    if not has_versions(session, name):
        raise NotFound(
            f"No model is named '{name}'. A model exists once its first job has succeeded; "
            "GET /v1/models lists them."
        )


def _matching(ref: Ref) -> tuple[ColumnElement[bool], ColumnElement[bool]]:
    number: int | ColumnElement[int]
    if ref.number is not None:
        number = ref.number
    elif ref.selector == LATEST:
        newest = select(func.max(VersionRecord.version)).where(VersionRecord.model == ref.model)
        number = newest.correlate(None).scalar_subquery()
    else:
        aliased = select(AliasRecord.version).filter_by(model=ref.model, alias=ref.selector or LIVE)
        number = aliased.scalar_subquery()
    return VersionRecord.model == ref.model, VersionRecord.version == number


def _not_found(session: Session, ref: Ref) -> NotFound:
    require_model(session, ref.model)
    selector = ref.selector or LIVE
    lacking = f"version {selector}" if selector.isdigit() else f"alias '{selector}'"
    return NotFound(
        f"{ref.model} has no {lacking}; GET /v1/models/{ref.model}/versions lists its versions "
        "and their aliases."
    )


def _aliases(session: Session, *conditions: ColumnElement[bool]) -> list[AliasRecord]:
    return list(session.scalars(select(AliasRecord).where(*conditions).order_by(AliasRecord.alias)))


def _summary(record: VersionRecord, aliases: list[str]) -> Json:
    stored = VersionSummary.model_fields.keys() - {"aliases"}
    return {field: getattr(record, field) for field in stored} | {"aliases": aliases}
