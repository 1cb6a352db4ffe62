"""The outermost layer: gives each request its visit and id, then counts and logs it."""

import itertools
import logging
import re
import secrets
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.monitoring import traffic
from service.route_table import RouteTable
from service.visits import Visit, current_visit

_SANE_ID = re.compile(rb"[A-Za-z0-9._:=+/-]{1,128}")

log = logging.getLogger(__name__)


class Observer:
    def __init__(self, app: ASGIApp, routes: RouteTable) -> None:
        self._app, self._routes = app, routes
        self._id_prefix, self._numbers = secrets.token_hex(6).encode(), itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = perf_counter(), 500
        headers, method = dict(scope["headers"]), scope["method"]
        request_id = headers.get(b"x-request-id")
        if not request_id or not _SANE_ID.fullmatch(request_id):
            request_id = b"%b-%x" % (self._id_prefix, next(self._numbers))
        visit = Visit(request_id.decode(), headers, *self._routes.find(method, scope["path"]))
        current_visit.set(visit)  # it ends with the request's task, after any failure is logged

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            await send(message)

        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            seconds = perf_counter() - started
            traffic.count(visit, method, status, seconds)
            if status >= 400 or not _is_routine(visit):
                _log(visit, method, status, seconds)


def _is_routine(visit: Visit) -> bool:
    """Predictions, probes and scrapes are too many to be worth a line each."""
    return bool(visit.rows) or visit.needed is None or visit.route == "/metrics"


def _log(visit: Visit, method: str, status: int, seconds: float) -> None:
    """The template, never the path or the query, which hold whatever the caller typed."""
    fields = {
        "method": method,
        "route": visit.route,
        "status": status,
        "seconds": round(seconds, 6),
        "model": visit.model or None,
        "key_name": visit.key_name,
    }
    level = logging.ERROR if status >= 500 else logging.INFO
    route = visit.route or traffic.OTHER
    log.log(level, "%s %s %d", method, route, status, extra={"fields": fields})
