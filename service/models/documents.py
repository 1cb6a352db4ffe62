"""A stored version's whole model. The cache does not hold it: it keeps only what predicts."""

from collections.abc import AsyncIterator
from typing import Annotated

from anyio import Semaphore
from fastapi import Depends
from fastapi.concurrency import run_in_threadpool

from core.model.document import load
from core.model.model import Model
from service import blobs
from service.database import Database
from service.dependencies import DatabaseDep
from service.models import catalog
from service.models.refs import Ref, RefDep

# A forest's document can take hundreds of megabytes, so further requests wait their turn.
_READERS = Semaphore(2)


def _read(database: Database, ref: Ref) -> Model:
    with database.read() as session:
        located = catalog.locate(session, ref)
    return load(blobs.read(database, located.document_blob_id))


async def _model(database: DatabaseDep, ref: RefDep) -> AsyncIterator[Model]:
    async with _READERS:
        yield await run_in_threadpool(_read, database, ref)


ModelDep = Annotated[Model, Depends(_model, scope="function")]
