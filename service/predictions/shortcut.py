"""Plain predictions from a loaded version, answered ahead of the router.

Routing and dependencies cost several times what scoring a row does. This takes only requests that
need neither, and gives any other, or any that fails, to the declared route with its body unread.
"""

import re
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.inference.adapter import inference
from service.models.cache import ModelCache
from service.models.loaded import LoadedVersion
from service.predictions import replies
from service.predictions.scoring import OPTION_NAMES, ScoreOptions
from service.tables.reading import ReadOptions
from service.visits import current_visit

_PREDICT = re.compile(r"/v1/models/([^/@]+)(?:@([^/]+))?/predict")
_INFER = re.compile(r"/v2/models/([^/@]+)(?:/versions/([^/]+))?/infer")
_OPTIONS = TypeAdapter(ScoreOptions)
_MOST_BYTES = 2**20
_LONGEST_CALL = 1_000  # of its path, query and Accept header, which are remembered
# A request this small is done in about a millisecond, which is less than a thread would cost it.
_MOST_BYTES_ON_THE_LOOP = 8 * 2**10
_MOST_WORK_ON_THE_LOOP = 20_000_000  # bytes times the model's work for a row


class _Call(NamedTuple):
    model: str
    selector: str
    answer: Callable[[LoadedVersion, bytes, Executor], Response]


class PredictionShortcut:
    def __init__(self, app: ASGIApp, cache: ModelCache, executor: Executor) -> None:
        self._app, self._cache, self._executor = app, cache, executor

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (call := _plain_call(scope)):
            return await self._app(scope, receive, send)
        messages = [await receive()]
        while messages[-1].get("more_body"):
            messages.append(await receive())
        loaded = self._cache.ready(call.model, call.selector)
        if loaded and messages[-1]["type"] == "http.request":
            body, reply = b"".join([message["body"] for message in messages]), None
            with suppress(Exception):  # the route meets it again, and knows how to answer
                if _is_quick(loaded, body):
                    reply = call.answer(loaded, body, self._executor)
                else:
                    reply = await run_in_threadpool(call.answer, loaded, body, self._executor)
            if reply is not None:
                return await reply(scope, receive, send)

        async def receive_again() -> Message:
            return messages.pop(0) if messages else await receive()

        return await self._app(scope, receive_again, send)


def _plain_call(scope: Scope) -> _Call | None:
    if scope["type"] != "http" or scope["method"] != "POST":
        return None
    headers = current_visit.get().headers
    path, query, accept = scope["path"], scope["query_string"], headers.get(b"accept", b"")
    is_plain = (
        0 < int(headers.get(b"content-length", 0)) <= _MOST_BYTES
        and len(path) + len(query) + len(accept) <= _LONGEST_CALL
        and not headers.get(b"content-type", b"").lower().startswith(b"multipart")
        and b"inference-header-content-length" not in headers
    )
    return _call(path, query, accept) if is_plain else None


@lru_cache(1024)
def _call(path: str, query: bytes, accept: bytes) -> _Call | None:
    given = QueryParams(query)
    if not given.keys() <= {*OPTION_NAMES}:
        return None
    try:
        options = _OPTIONS.validate_python({**given, "keep": given.getlist("keep") or None})
    except ValidationError:
        return None
    if ref := _INFER.fullmatch(path):
        return _Call(ref[1], ref[2] or "", partial(inference, options=options))
    if ref := _PREDICT.fullmatch(path):
        media_type = replies.media_type_for(accept.decode("latin-1"))
        answer = partial(replies.answer, media_type, ReadOptions(), options)
        return _Call(ref[1], ref[2] or "", answer)
    return None


def _is_quick(loaded: LoadedVersion, body: bytes) -> bool:
    """Only JSON: a few bytes of Parquet can hold millions of rows."""
    return (
        len(body) <= _MOST_BYTES_ON_THE_LOOP
        and len(body) * loaded.predictor.work_per_row <= _MOST_WORK_ON_THE_LOOP
        and body.startswith((b"{", b"[{"))
    )
