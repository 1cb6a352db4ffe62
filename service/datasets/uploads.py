"""An uploaded file, sent as the body or as multipart, on disk."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import TemporaryFile
from typing import IO

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from core.errors import InvalidInput
from service.bodies import save_body, stream_body

_REMEDY = "Send one file and nothing else, as in: curl -F file=@table.csv 'URL?name=NAME'"


@asynccontextmanager
async def received_file(request: Request, limit: int) -> AsyncIterator[IO[bytes]]:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        with TemporaryFile() as file:
            await save_body(request, limit, file)
            yield file
        return
    body = (piece async for piece in stream_body(request, limit))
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
