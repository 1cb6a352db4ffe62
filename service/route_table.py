"""Which route a request is for, and the role it needs, known before the router runs."""

from functools import lru_cache

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from service.access.roles import Role, role_for

_LONGEST_REMEMBERED_PATH = 256


class RouteTable:
    def __init__(self, app: FastAPI) -> None:
        self._routes = [*iter_route_contexts(app.routes)]
        self._remembered = lru_cache(4096)(self._search)

    def find(self, method: str, path: str) -> tuple[str | None, Role | None]:
        """The route's template and role. With no such route, any key may be told so."""
        search = self._remembered if len(path) <= _LONGEST_REMEMBERED_PATH else self._search
        return search(method, path)

    def _search(self, method: str, path: str) -> tuple[str | None, Role | None]:
        """The router's own patterns, in its order. A mount takes every method."""
        methods = {method, "GET"} if method == "HEAD" else {method}
        for route in self._routes:
            if route.path_regex.match(path) and methods & (route.methods or methods):
                return route.path_format, role_for(method, str(route.path_format))
        return None, Role.PREDICT
