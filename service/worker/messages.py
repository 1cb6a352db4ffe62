"""What the child tells its worker. The worker sends it nothing but claims."""

import logging
from dataclasses import dataclass

from core.errors import InvalidInput
from service.errors import Refusal
from service.jobs.queue import Finish

log = logging.getLogger(__name__)


@dataclass
class Ready:
    """The kernels are loaded."""


@dataclass
class Compiling:
    active: bool


@dataclass
class Advanced:
    done: int
    total: int


@dataclass
class Succeeded:
    finish: Finish


@dataclass
class Refused:
    """The request is at fault, so another attempt would end the same way."""

    detail: str
    pointer: str


@dataclass
class Crashed:
    cause: str


Outcome = Succeeded | Refused | Crashed
Message = Ready | Compiling | Advanced | Outcome


def outcome_of(error: Exception) -> Refused | Crashed:
    """Call this while handling the error, so that a crash is logged with its traceback."""
    if isinstance(error, InvalidInput):
        return Refused(error.detail, error.pointer)
    if isinstance(error, Refusal):
        return Refused(error.detail, "")
    log.exception("The job raised an error")
    return Crashed(f"it raised {type(error).__name__}")
