"""Routes that list, make, release and delete versions."""

from collections.abc import AsyncIterator
from tempfile import TemporaryFile
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, Query, Request, Response

from core.model.document import MAX_DOCUMENT_BYTES
from service.access.dependencies import RoleDep
from service.access.roles import Role
from service.bodies import JsonRoute, save_body
from service.dependencies import DatabaseDep
from service.models import catalog, store, versions
from service.models.cache import CacheDep
from service.models.refs import RefDep
from service.models.schemas import (
    AliasMove,
    AliasRequest,
    AliasView,
    ModelSummary,
    PruneRequest,
    VersionSummary,
    VersionView,
)
from service.names import Name
from service.paging import Page, PageDep

router = APIRouter(prefix="/v1/models", tags=["models"], route_class=JsonRoute)


async def _forget_afterwards(request: Request, cache: CacheDep) -> AsyncIterator[None]:
    """So that a change holds in this process before its caller hears of it."""
    try:
        yield
    finally:
        parameters = request.path_params
        cache.forget(parameters.get("name") or parameters["ref"].partition("@")[0])


_CHANGES = [Depends(_forget_afterwards, scope="function")]
_DOCUMENT_BODY = {
    "description": "A model document, as GET /v1/schemas/model-document describes it.",
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}


@router.get("")
def list_models(database: DatabaseDep, page: PageDep) -> Page[ModelSummary]:
    """List the models by name."""
    with database.read() as session:
        return catalog.list_models(session, page)


@router.get("/{ref}")
def get_model(ref: RefDep, database: DatabaseDep, role: RoleDep) -> VersionView:
    """Describe a version. Its request and report are null to a key with the role predict."""
    with database.read() as session:
        version = catalog.describe(session, ref)
    if role.covers(Role.TRAIN):
        return version
    return version.model_copy(update={"request": None, "report": None})


@router.delete("/{ref}", status_code=204, dependencies=_CHANGES)
def delete_model(
    ref: RefDep,
    database: DatabaseDep,
    all_versions: Annotated[bool, Query(description="With a bare name: delete it all.")] = False,
) -> None:
    """Delete a version that no alias points at, or a whole model."""
    delete = store.delete_all_versions if all_versions else store.delete_version
    with database.write() as session:
        delete(session, ref)


@router.get("/{name}/versions")
def list_versions(name: Name, database: DatabaseDep, page: PageDep) -> Page[VersionSummary]:
    """List a model's versions, oldest first."""
    with database.read() as session:
        return catalog.list_versions(session, name, page)


@router.post(
    "/{name}/versions",
    status_code=201,
    dependencies=_CHANGES,
    openapi_extra={"requestBody": _DOCUMENT_BODY},
)
async def import_model(
    name: Name,
    request: Request,
    response: Response,
    database: DatabaseDep,
    role: RoleDep,
    release: Annotated[bool, Query(description="Move `live` to the new version.")] = False,
) -> VersionView:
    """Validate a model document and store it as a new version."""
    role.check_release(release)
    with TemporaryFile() as document:  # it waits its turn on disk
        await save_body(request, MAX_DOCUMENT_BYTES, document)
        version = await run_sync(
            versions.import_document,
            database,
            name,
            document,
            release,
            limiter=request.app.state.imports,
        )
    return _created(version, response)


@router.post("/{ref}/prune", status_code=201, dependencies=_CHANGES)
def prune_model(
    ref: RefDep, body: PruneRequest, response: Response, database: DatabaseDep, role: RoleDep
) -> VersionView:
    """Prune a CART tree at another cp, as a new version, without growing it again."""
    role.check_release(body.release)
    return _created(versions.prune(database, ref, body), response)


@router.put("/{name}/aliases/{alias}", dependencies=_CHANGES)
def set_alias(name: Name, alias: Name, body: AliasRequest, database: DatabaseDep) -> AliasView:
    """Point an alias at a version; with `live`, this releases or rolls back."""
    with database.write() as session:
        store.set_alias(session, name, alias, body.version)
    return AliasView(model=name, alias=alias, version=body.version)


@router.delete("/{name}/aliases/{alias}", status_code=204, dependencies=_CHANGES)
def delete_alias(name: Name, alias: Name, database: DatabaseDep) -> None:
    """Remove an alias, and keep its version."""
    with database.write() as session:
        store.delete_alias(session, name, alias)


@router.get("/{name}/aliases/{alias}/history")
def list_alias_moves(
    name: Name, alias: Name, database: DatabaseDep, page: PageDep
) -> Page[AliasMove]:
    """List an alias's moves, newest first."""
    with database.read() as session:
        return catalog.alias_history(session, name, alias, page)


def _created(version: VersionView, response: Response) -> VersionView:
    response.headers["Location"] = f"{router.prefix}/{version.model}@{version.version}"
    return version
