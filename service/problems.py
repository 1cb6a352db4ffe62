"""Every error as RFC 9457 problem details."""

import errno
import logging
import reprlib
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from itertools import groupby, islice
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from core.errors import InvalidInput, pointer_to
from service.database import OUTAGES, reason_for
from service.errors import Refusal
from service.other_names import OUR_NAME

MEDIA_TYPE = "application/problem+json"
MAX_LISTED_ERRORS = 20

log = logging.getLogger(__name__)


class FieldError(BaseModel):
    pointer: str = Field(description="A JSON pointer into the body, or /NAME for a parameter.")
    detail: str


class Problem(BaseModel):
    """An error, as RFC 9457 problem details."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError]


def problem(
    status: int,
    detail: str,
    errors: Sequence[FieldError] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=[*errors])
    return Response(orjson.dumps(body.model_dump()), status, headers, MEDIA_TYPE)


def add_handlers(app: FastAPI) -> None:
    app.exception_handler(InvalidInput)(_invalid_input)
    app.exception_handler(RequestValidationError)(_invalid_request)
    app.exception_handler(Refusal)(_refusal)
    app.exception_handler(HTTPException)(_unroutable)
    app.exception_handler(ClientDisconnect)(_disconnected)
    for outage in OUTAGES:
        app.exception_handler(outage)(_outage)
    app.exception_handler(OSError)(_disk_full)
    app.exception_handler(Exception)(_bug)


async def _invalid_input(_: Request, error: InvalidInput) -> Response:
    return problem(422, error.detail, [FieldError(pointer=error.pointer, detail=error.detail)])


async def _invalid_request(_: Request, error: RequestValidationError) -> Response:
    by_field = groupby(error.errors(), lambda each: _path(each, error.body))
    errors = [_field_error(path, *each) for path, each in islice(by_field, MAX_LISTED_ERRORS)]
    return problem(422, " ".join(each.detail for each in errors), errors)


async def _refusal(_: Request, error: Refusal) -> Response:
    headers = {"Retry-After": str(error.retry_seconds)} if error.retry_seconds else None
    return problem(error.status, error.detail, headers=headers)


async def _unroutable(request: Request, error: HTTPException) -> Response:
    detail = error.detail
    if error.status_code in (404, 405):
        detail = f"There is no {request.method} {request.url.path}; /docs lists the calls."
    return problem(error.status_code, detail, headers=error.headers)


async def _disconnected(_: Request, __: ClientDisconnect) -> Response:
    return problem(400, "The connection closed before the whole body arrived.")


async def _outage(_: Request, error: Exception) -> Response:
    log.warning("The database is unavailable: %s", reason_for(error))
    detail = "The database is unavailable; try again shortly."
    return problem(503, detail, headers={"Retry-After": "1"})


async def _disk_full(_: Request, error: OSError) -> Response:
    if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        raise error
    log.error("A temporary file could not be written: %s", error)
    detail = "The server has no room for a temporary file. Free some, or point TMPDIR elsewhere."
    return problem(507, detail)


async def _bug(_: Request, __: Exception) -> Response:
    return problem(500, "The server failed; its log has the cause.")


def _field_error(
    path: list[Any], error: Mapping[str, Any], *others: Mapping[str, Any]
) -> FieldError:
    """A union gives one error for each of its members; together they are the choices."""
    field = ".".join(map(str, path)) or "The body"
    match error["type"]:
        case "missing":
            detail = f"{field} is required."
        case "extra_forbidden":
            detail = f"{field} is not a known field; correct or remove it (/docs lists the fields)."
            if ours := OUR_NAME.get(path[-1]):
                detail += f" Where a method has that parameter, it is {ours}."
        case "model_type" | "model_attributes_type" | "dict_type":
            detail = f"{field} must be an object in braces; got {reprlib.repr(error['input'])}."
        case "union_tag_invalid":
            key, known = error["ctx"]["discriminator"].strip("'"), error["ctx"]["expected_tags"]
            path, given = [*path, key], reprlib.repr(error["input"][key])
            detail = f"{field}.{key} must be one of {known}; got {given}."
        case "value_error":
            detail = f"{field}: {str(error['ctx']['error']).rstrip('.')}."
        case _:
            choices = [each["msg"].removeprefix("Input should be ") for each in others]
            expected = ", or ".join([error["msg"], *choices])
            detail = f"{field}: {expected}; got {reprlib.repr(error['input'])}."
    return FieldError(pointer=pointer_to(*path), detail=detail)


def _path(error: Mapping[str, Any], body: Any) -> list[Any]:
    """pydantic's path also names the member of each union that it tried, which no body holds."""
    source, *path = error["loc"]
    if source != "body":
        return list(path)
    absent, steps = error["type"] == "missing", []
    for step in path[:-1] if absent else path:
        in_list = isinstance(body, list) and isinstance(step, int) and step < len(body)
        if in_list or (isinstance(body, dict) and step in body):
            steps.append(step)
            body = body[step]
    return steps + path[-1:] if absent else steps
