"""Checks every request's key, ahead of the shortcut and the router, and before its body is read."""

from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from service.access.keyring import HOW_TO_MAKE_A_KEY, Key, Keyring
from service.access.local import require_local
from service.access.roles import Role
from service.errors import Refusal, Unauthorized, Unavailable
from service.problems import problem
from service.visits import Visit, current_visit

_HEADERS = {401: {"WWW-Authenticate": 'Bearer realm="treeserve"'}, 503: {"Retry-After": "1"}}


class Gate:
    def __init__(self, app: ASGIApp, keyring: Keyring, on_loopback: bool) -> None:
        self._app, self._keyring, self._on_loopback = app, keyring, on_loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and (visit := current_visit.get()).needed:
            try:
                visit.role = await self._role_of(visit)
                visit.role.require(visit.needed)
            except Refusal as refusal:
                return await _reply(refusal, scope["path"])(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _role_of(self, visit: Visit) -> Role:
        keyring = self._keyring
        if not keyring.is_loaded:
            raise Unavailable("The API keys could not be read from the database yet; try again.")
        if self._on_loopback and not keyring.any_made:
            require_local(visit.headers)
            return Role.ADMIN
        scheme, _, secret = visit.headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            raise self._refusal("Send an API key, as `Authorization: Bearer KEY`.")
        key = keyring.find(secret.strip()) or await self._new_key(secret.strip())
        visit.key_name = key.name
        return key.role

    async def _new_key(self, secret: bytes) -> Key:
        """Another process may have made it a moment ago."""
        await self._keyring.catch_up()
        if key := self._keyring.find(secret):
            return key
        raise self._refusal("This API key is unknown or revoked; ask an admin for another.")

    def _refusal(self, detail: str) -> Unauthorized:
        if not self._keyring.any_made:
            detail = f"This service needs an API key, and none exists yet. {HOW_TO_MAKE_A_KEY}"
        return Unauthorized(detail)


def _reply(refusal: Refusal, path: str) -> Response:
    headers = _HEADERS.get(refusal.status)
    if f"{path}/".startswith("/v2/"):
        return JSONResponse({"error": refusal.detail}, refusal.status, headers)
    return problem(refusal.status, refusal.detail, headers=headers)
