"""Plain predictions from a loaded version, answered ahead of the router.

Routing and dependencies cost several times what scoring a row does. This takes only requests that
need neither, and gives any other, or any that fails, to the declared route with its body unread.
"""

import re
from concurrent.futures import Executor
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.models.cache import ModelCache
from service.models.loaded import LoadedVersion
from service.negotiation import JSON
from service.predictions.answer import answer
from service.predictions.scoring import ScoreOptions
from service.tables.reading import ReadOptions
from service.visits import current_visit

_PATH = re.compile(r"/v1/models/([^/@]+)(?:@([^/]+))?/predict")
_ACCEPTS_JSON = (b"*/*", JSON.encode())
_MOST_BYTES = 2**20
# A request this small is done in about a millisecond, which is less than a thread would cost it.
_MOST_BYTES_ON_THE_LOOP = 8 * 2**10
_MOST_WORK_ON_THE_LOOP = 20_000_000  # bytes times the model's work for a row
_DEFAULTS = ReadOptions(), ScoreOptions()


class PredictionShortcut:
    def __init__(self, app: ASGIApp, cache: ModelCache, executor: Executor) -> None:
        self._app, self._cache, self._executor = app, cache, executor

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not _is_plain_post(scope) or not (ref := _PATH.fullmatch(scope["path"])):
            return await self._app(scope, receive, send)
        messages = [await receive()]
        while messages[-1].get("more_body"):
            messages.append(await receive())
        loaded = self._cache.ready(ref[1], ref[2] or "")
        if loaded and messages[-1]["type"] == "http.request":
            body, reply = b"".join([message["body"] for message in messages]), None
            with suppress(Exception):  # the route meets it again, and knows how to answer
                arguments = loaded, body, JSON, *_DEFAULTS, self._executor
                quick = _is_quick(loaded, body)
                reply = answer(*arguments) if quick else await run_in_threadpool(answer, *arguments)
            if reply is not None:
                return await reply(scope, receive, send)

        async def receive_again() -> Message:
            return messages.pop(0) if messages else await receive()

        return await self._app(scope, receive_again, send)


def _is_plain_post(scope: Scope) -> bool:
    if scope["type"] != "http" or scope["method"] != "POST" or scope["query_string"]:
        return False
    headers = current_visit.get().headers
    return (
        0 < int(headers.get(b"content-length", 0)) <= _MOST_BYTES
        and headers.get(b"accept", b"*/*") in _ACCEPTS_JSON
        and not headers.get(b"content-type", b"").lower().startswith(b"multipart")
    )


def _is_quick(loaded: LoadedVersion, body: bytes) -> bool:
    """Only JSON: a few bytes of Parquet can hold millions of rows."""
    return (
        len(body) <= _MOST_BYTES_ON_THE_LOOP
        and len(body) * loaded.predictor.work_per_row <= _MOST_WORK_ON_THE_LOOP
        and body.startswith(b"{")
    )
