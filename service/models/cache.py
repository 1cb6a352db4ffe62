"""Versions that are loaded and ready to predict.

A version never changes, so no entry goes stale. What a reference means is looked up for every
request, which is why a release or a deletion shows at once.
"""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from core.model.document import load
from core.predict.predictor import Predictor
from service import blobs
from service.database import Database
from service.models import catalog
from service.models.catalog import Located
from service.models.refs import Ref, RefDep
from service.tables.encoding import Encoder

ENTRY_BYTES = 16 * 2**10  # the Python objects around even the smallest model's arrays


@dataclass(frozen=True)
class LoadedVersion:
    name: str
    version: int
    predictor: Predictor
    encoder: Encoder

    @property
    def nbytes(self) -> int:
        return ENTRY_BYTES + self.predictor.nbytes


class ModelCache:
    """Drops the least recently used versions past `max_bytes`, but always keeps one.

    Only the event loop touches its state, so it needs no lock, and a request that waits for a
    load holds no thread.
    """

    def __init__(self, database: Database, max_bytes: int) -> None:
        self._database = database
        self._max_bytes = max_bytes
        self._bytes = 0
        self._loaded: OrderedDict[Located, LoadedVersion] = OrderedDict()
        self._loading: dict[Located, asyncio.Task[LoadedVersion]] = {}

    async def get(self, ref: Ref) -> LoadedVersion:
        located = await run_in_threadpool(self._locate, ref)
        if located in self._loaded:
            self._loaded.move_to_end(located)
            return self._loaded[located]
        if located not in self._loading:
            self._loading[located] = asyncio.create_task(self._admit(located))
        # Shielded, so that one request's cancellation does not fail the others.
        return await asyncio.shield(self._loading[located])

    async def _admit(self, located: Located) -> LoadedVersion:
        try:
            loaded = await run_in_threadpool(self._load, located)
        finally:
            del self._loading[located]
        self._loaded[located] = loaded
        self._bytes += loaded.nbytes
        while self._bytes > self._max_bytes and len(self._loaded) > 1:
            self._bytes -= self._loaded.popitem(last=False)[1].nbytes
        return loaded

    def _locate(self, ref: Ref) -> Located:
        with self._database.read() as session:
            return catalog.locate(session, ref)

    def _load(self, located: Located) -> LoadedVersion:
        model = load(blobs.read(self._database, located.document_blob_id))
        return LoadedVersion(
            located.model, located.version, Predictor(model), Encoder(model.features)
        )


async def _loaded(request: Request, ref: RefDep) -> LoadedVersion:
    cache: ModelCache = request.app.state.models
    return await cache.get(ref)


LoadedDep = Annotated[LoadedVersion, Depends(_loaded)]
