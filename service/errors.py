"""The errors that a caller can correct. `service.problems` turns them into replies."""

from core.errors import InvalidInput

__all__ = ["Conflict", "InvalidInput", "NotFound", "Refusal", "TooLarge", "Unavailable"]


class Refusal(Exception):
    status: int

    def __init__(self, detail: str) -> None:
        super().__init__(detail)
        self.detail = detail


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class Unavailable(Refusal):
    status = 503
