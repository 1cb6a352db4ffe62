"""HTTP calls for keys."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Response
from sqlalchemy import select

from service.access import store
from service.access.dependencies import KeyringDep
from service.access.store import KeyRequest, KeyView, NewKey
from service.bodies import JsonRoute
from service.dependencies import DatabaseDep
from service.paging import Page, PageDep, paginate
from service.records import KeyRecord

router = APIRouter(prefix="/v1/keys", tags=["keys"], route_class=JsonRoute)


async def _catch_up_afterwards(keyring: KeyringDep) -> AsyncIterator[None]:
    """So that a change holds in this process before its caller hears of it."""
    yield
    await keyring.catch_up()


_CHANGES = [Depends(_catch_up_afterwards, scope="function")]


@router.post("", status_code=201, dependencies=_CHANGES)
def create_key(body: KeyRequest, response: Response, database: DatabaseDep) -> NewKey:
    """Make a key, and show it this once. From the first one on, calls need a key."""
    response.headers["Cache-Control"] = "no-store"
    with database.write() as session:
        return store.create(session, body)


@router.get("")
def list_keys(database: DatabaseDep, page: PageDep) -> Page[KeyView]:
    """List the keys, revoked ones too, oldest first and without their secrets."""
    with database.read() as session:
        records, cursor = paginate(session, select(KeyRecord), KeyRecord.number, page)
    return Page(items=[KeyView.model_validate(record) for record in records], next=cursor)


@router.delete("/{key}", status_code=204, dependencies=_CHANGES)
def revoke_key(
    key: Annotated[str, Path(description="The key's id or name.")], database: DatabaseDep
) -> None:
    """Revoke a key, in every process within a second."""
    with database.write() as session:
        store.revoke(session, key)
