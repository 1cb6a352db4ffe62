import asyncio
from io import BytesIO

import orjson
import pytest

from service.errors import NotFound
from service.models.cache import ModelCache
from service.models.refs import Ref
from service.models.store import delete_all_versions
from service.models.versions import import_document
from tests.service.model_calls import stump


@pytest.fixture
def stored(database):
    for name in "abc":
        import_document(database, name, BytesIO(orjson.dumps(stump())), release=False)
    return database


def test_simultaneous_first_requests_share_one_load(stored):
    async def ask_at_once():
        cache = ModelCache(stored, max_bytes=2**20)
        return await asyncio.gather(*(cache.get(Ref("a")) for _ in range(20)))

    assert len({id(loaded) for loaded in asyncio.run(ask_at_once())}) == 1


def test_the_least_recently_used_version_is_dropped(stored):
    async def check():
        tiny = ModelCache(stored, max_bytes=1)
        only = await tiny.get(Ref("a"))
        assert await tiny.get(Ref("a")) is only

        cache = ModelCache(stored, max_bytes=2 * only.nbytes)
        a, b, _, _ = [await cache.get(Ref(name)) for name in "abac"]
        assert await cache.get(Ref("a")) is a
        assert await cache.get(Ref("b")) is not b

        with stored.write() as session:
            delete_all_versions(session, Ref("b"))
        cache.forget("b")
        with pytest.raises(NotFound):
            await cache.get(Ref("b"))

    asyncio.run(check())
