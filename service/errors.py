"""The errors that a caller can correct. `service.problems` turns them into replies."""

from core.errors import InvalidInput

__all__ = [
    "Conflict",
    "Forbidden",
    "InvalidInput",
    "NotFound",
    "Refusal",
    "TooLarge",
    "TooMany",
    "Unauthorized",
    "Unavailable",
]


class Refusal(Exception):
    status: int
    retry_seconds: int | None = None

    def __init__(self, detail: str) -> None:
        super().__init__(detail)
        self.detail = detail


class Unauthorized(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class TooMany(Refusal):
    status = 429
    retry_seconds = 10


class Unavailable(Refusal):
    status = 503
