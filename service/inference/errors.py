"""Errors in the protocol's shape."""

from collections.abc import Callable, Coroutine
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute

from service.inference.schemas import InferenceError

RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": InferenceError, "description": description}
    for status, description in {
        400: "The request needs correcting.",
        401: "The API key is missing, unknown or revoked.",
        403: "The caller may not make this call.",
        404: "There is no such model or version.",
        413: "The request is too large.",
        503: "The database is unavailable.",
    }.items()
}


class ProtocolRoute(APIRoute):
    """Rewrites the problem that /v1 would answer as {"error": ...}, with 400 in place of 422."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_with_protocol_errors(request: Request) -> Response:
            try:
                return await handle(request)
            except Exception as error:
                handlers = request.app.exception_handlers
                kind = next(kind for kind in type(error).__mro__ if kind in handlers)
                if kind is Exception:  # a bug, which the server must log
                    raise
                problem = await handlers[kind](request, error)
            status = 400 if problem.status_code == 422 else problem.status_code
            headers = {k: v for k, v in problem.headers.items() if not k.startswith("content-")}
            return JSONResponse({"error": orjson.loads(problem.body)["detail"]}, status, headers)

        return handle_with_protocol_errors
