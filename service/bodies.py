"""Request bodies, read within a limit and whatever their Content-Type says."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine
from typing import IO, Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from pydantic_core import from_json

from core.errors import InvalidInput
from service.errors import TooLarge

MAX_JSON_BYTES = 2 * 2**20
_BLOCK_BYTES = 2**20


async def stream_body(request: Request, limit: int) -> AsyncIterator[bytes]:
    refusal = TooLarge(f"The body is larger than the {limit:,} bytes that this call accepts.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    size = 0
    async for piece in request.stream():
        size += len(piece)
        if size > limit:
            raise refusal
        yield piece


async def stream_blocks(request: Request, limit: int) -> AsyncGenerator[bytes, None]:
    """The body in blocks that are large enough to be worth handing to a thread."""
    pieces, size = [], 0
    async for piece in stream_body(request, limit):
        pieces.append(piece)
        size += len(piece)
        if size >= _BLOCK_BYTES:
            yield b"".join(pieces)
            pieces, size = [], 0
    yield b"".join(pieces)


async def read_body(request: Request, limit: int) -> bytes:
    return b"".join([piece async for piece in stream_body(request, limit)])


async def save_body(request: Request, limit: int, file: IO[bytes]) -> None:
    """Write the body to a file, and leave that flushed and rewound."""
    async for block in stream_blocks(request, limit):
        await run_in_threadpool(file.write, block)
    await run_in_threadpool(file.seek, 0)


class JsonRoute(APIRoute):
    """Reads a declared body as JSON, so that `curl -d` needs no header.

    A route that declares no body is left to read its own.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_json(request: Request) -> Response:
            return await handle(_JsonRequest(request, await read_body(request, MAX_JSON_BYTES)))

        return handle_as_json if self.body_field else handle


class _JsonRequest(Request):
    def __init__(self, request: Request, body: bytes) -> None:
        headers = [each for each in request.scope["headers"] if each[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._body = body
        try:
            self._json = from_json(body, allow_inf_nan=False)
        except ValueError as error:
            raise InvalidInput(f"The body must be a JSON object, but is not: {error}.") from None
