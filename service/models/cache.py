"""Versions that are loaded and ready to predict, and what references to them mean.

A version never changes, so a loaded one never goes stale. What a reference means is kept too, so
that a prediction needs no SQL and outlasts an outage. It is forgotten at once when this process
changes the model, and when a look at the models' revisions shows that another process has.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Annotated, Any, Protocol, TypeVar, cast

from fastapi import Depends
from fastapi.concurrency import run_in_threadpool

from service.database import OUTAGES, Database
from service.dependencies import held
from service.models import catalog
from service.models.catalog import Located
from service.models.loaded import LoadedVersion, load_version
from service.models.refs import Ref, RefDep

LOOK_SECONDS = 0.25


class _Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Held = TypeVar("Held", bound=_Sized)
_Key = tuple[Located, Callable[[Database, Located], _Sized]]


class ModelCache:
    """Drops the least recently used versions past `max_bytes`, but always keeps one.

    Only the event loop touches its state, so it needs no lock, and a request that waits for a
    load holds no thread.
    """

    def __init__(self, database: Database, max_bytes: int) -> None:
        self._database = database
        self._max_bytes = max_bytes
        self._bytes = 0
        self._loaded: OrderedDict[_Key, Any] = OrderedDict()
        self._loading: dict[_Key, asyncio.Task[Any]] = {}
        # By model: its revision, and what each selector meant then.
        self._meanings: dict[str, tuple[int, dict[str, Located]]] = {}
        self._forgettings = 0

    def ready(self, model: str, selector: str) -> LoadedVersion | None:
        """The version, if it takes no waiting. The selector of a bare name is empty."""
        meanings = self._meanings.get(model)
        located = meanings[1].get(selector) if meanings else None
        if located is None or (key := (located, load_version)) not in self._loaded:
            return None
        self._loaded.move_to_end(key)
        loaded: LoadedVersion = self._loaded[key]
        return loaded

    async def get(self, ref: Ref) -> LoadedVersion:
        return self.ready(ref.model, ref.selector or "") or await self.derived(ref, load_version)

    async def derived(self, ref: Ref, load: Callable[[Database, Located], Held]) -> Held:
        """What `load` makes of a version. It is kept within the same bytes."""
        known = self._meanings.get(ref.model, (0, {}))[1].get(ref.selector or "")
        key = known or await self._locate(ref), load
        if key in self._loaded:
            self._loaded.move_to_end(key)
            return cast(Held, self._loaded[key])
        if key not in self._loading:
            self._loading[key] = asyncio.create_task(self._admit(key))
        # Shielded, so that one request's cancellation does not fail the others.
        return cast(Held, await asyncio.shield(self._loading[key]))

    def forget(self, model: str) -> None:
        """Call this after a change to the model has been committed."""
        self._meanings.pop(model, None)
        self._forgettings += 1

    async def follow_changes(self) -> None:
        """Run until cancelled. It has its own thread, so that busy routes cannot delay it."""
        thread, loop = ThreadPoolExecutor(1, "revisions"), asyncio.get_running_loop()
        try:
            while True:
                await asyncio.sleep(LOOK_SECONDS)
                if known := {model: revision for model, (revision, _) in self._meanings.items()}:
                    with suppress(*OUTAGES):
                        for model in await loop.run_in_executor(thread, self._changed, known):
                            self.forget(model)
        finally:
            thread.shutdown(wait=False)

    def _changed(self, known: dict[str, int]) -> list[str]:
        with self._database.read() as session:
            current = catalog.revisions(session, [*known])
        return [model for model, revision in known.items() if current.get(model) != revision]

    async def _locate(self, ref: Ref) -> Located:
        def read() -> tuple[int, Located]:
            # The revision is read first, so a change in between is noticed at the next look.
            with self._database.read() as session:
                revision = catalog.revisions(session, [ref.model]).get(ref.model, 0)
                return revision, catalog.locate(session, ref)

        forgettings = self._forgettings
        revision, located = await run_in_threadpool(read)
        # What was read before a change must not be remembered after it.
        if forgettings == self._forgettings:
            if revision > self._meanings.get(ref.model, (-1, None))[0]:
                self._meanings[ref.model] = revision, {}
            newest, meanings = self._meanings[ref.model]
            if revision == newest:
                meanings[ref.selector or ""] = meanings[str(located.version)] = located
        return located

    async def _admit(self, key: _Key) -> _Sized:
        located, load = key
        try:
            loaded = await run_in_threadpool(load, self._database, located)
        finally:
            del self._loading[key]
        self._loaded[key] = loaded
        self._bytes += loaded.nbytes
        while self._bytes > self._max_bytes and len(self._loaded) > 1:
            self._bytes -= self._loaded.popitem(last=False)[1].nbytes
        return loaded


CacheDep = Annotated[ModelCache, held("models")]


async def _loaded(cache: CacheDep, ref: RefDep) -> LoadedVersion:
    return await cache.get(ref)


LoadedDep = Annotated[LoadedVersion, Depends(_loaded)]
