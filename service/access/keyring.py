"""A process's copy of the keys, so that checking one needs no SQL and outlasts an outage."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hmac import compare_digest
from typing import NamedTuple

from pydantic import SecretStr
from sqlalchemy.exc import SQLAlchemyError

from service.access import store
from service.access.roles import Role
from service.database import Database

LOOK_SECONDS = 0.2
HOW_TO_MAKE_A_KEY = (
    "Make one with `treeserve keys create --role admin NAME` on the server, or set "
    "TREESERVE_ADMIN_KEY and restart."
)
_INDEX_DIGITS = 32  # half of a digest finds its key; the whole is then compared in constant time


class Key(NamedTuple):
    digest: str
    name: str
    role: Role


class Keyring:
    def __init__(self, database: Database, admin_key: SecretStr | None) -> None:
        self._database = database
        self._configured: list[Key] = []
        if admin_key:
            digest = store.digest_of(admin_key.get_secret_value().encode())
            self._configured = [Key(digest, "TREESERVE_ADMIN_KEY", Role.ADMIN)]
        self._keys: dict[str, Key] = {}
        self._next_look = asyncio.Event()
        self.is_loaded = False
        self.any_made = bool(admin_key)  # never falls again

    def find(self, secret: bytes) -> Key | None:
        digest = store.digest_of(secret)
        key = self._keys.get(digest[:_INDEX_DIGITS])
        return key if key and compare_digest(key.digest, digest) else None

    async def catch_up(self, patience: float = 1) -> None:
        """Wait for a look that starts after now. However many wait, there is no more SQL."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                await self._next_look.wait()

    async def follow_changes(self) -> None:
        """Run until cancelled. It has its own thread, so that busy routes cannot delay it."""
        thread, loop = ThreadPoolExecutor(1, "keys"), asyncio.get_running_loop()
        try:
            while True:
                look, self._next_look = self._next_look, asyncio.Event()
                with suppress(SQLAlchemyError):
                    await loop.run_in_executor(thread, self._load)
                look.set()
                await asyncio.sleep(LOOK_SECONDS)
        finally:
            thread.shutdown(wait=False)

    def _load(self) -> None:
        with self._database.read() as session:
            keys = [*map(Key._make, store.unrevoked(session)), *self._configured]
            self.any_made = self.any_made or store.any_made(session)
        self._keys = {key.digest[:_INDEX_DIGITS]: key for key in keys}
        self.is_loaded = True
