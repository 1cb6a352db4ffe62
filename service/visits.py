"""What is known of the request in hand, shared by the gate, the metrics and the log."""

from contextvars import ContextVar
from dataclasses import dataclass

from service.access.roles import Role


@dataclass(slots=True)
class Visit:
    id: str
    headers: dict[bytes, bytes]
    route: str | None  # the template; None if no route has this method and path
    needed: Role | None
    role: Role | None = None
    key_name: str | None = None
    model: str = ""
    rows: int = 0
    unknown_categories: int = 0


current_visit: ContextVar[Visit] = ContextVar("visit")


def note_model(name: str) -> None:
    """Only a model that exists, so that no caller's text becomes a metric's label."""
    if visit := current_visit.get(None):
        visit.model = name


def note_scored(rows: int, warning_codes: list[str]) -> None:
    if visit := current_visit.get(None):
        visit.rows, visit.unknown_categories = rows, warning_codes.count("unknown_category")
