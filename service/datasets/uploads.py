"""An uploaded file, sent as the body or as multipart."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import TemporaryFile
from typing import IO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from core.errors import InvalidInput
from service.bodies import read_body, save_body, stream_blocks

_REMEDY = "Send one file, with any options in the URL: curl -F file=@table.csv 'URL?OPTIONS'"


def _is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def received_bytes(request: Request, limit: int) -> bytes:
    if not _is_form(request):
        return await read_body(request, limit)
    async with received_file(request, limit) as file:
        return await run_in_threadpool(file.read)


@asynccontextmanager
async def received_file(request: Request, limit: int) -> AsyncIterator[IO[bytes]]:
    """The file, on disk."""
    if not _is_form(request):
        with TemporaryFile() as file:
            await save_body(request, limit, file)
            yield file
        return
    body = stream_blocks(request, limit)
    try:
        form = await MultiPartParser(request.headers, body, max_files=1, max_fields=0).parse()
    except (MultiPartException, ValueError) as error:
        raise InvalidInput(f"The form cannot be read: {error} {_REMEDY}") from None
    try:
        upload = next(iter(form.values()), None)
        if not isinstance(upload, UploadFile):
            raise InvalidInput(f"The form holds no whole file. {_REMEDY}")
        yield upload.file
    finally:
        await form.close()
