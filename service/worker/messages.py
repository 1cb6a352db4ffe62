"""What the child tells its worker. The worker sends it nothing but claims."""

import logging
import sqlite3
from dataclasses import dataclass

from core.errors import InvalidInput
from service.database import OUTAGES, reason_for
from service.errors import Refusal
from service.jobs.queue import ErrorCode, Finish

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
    """Another attempt would end the same way."""

    detail: str
    pointer: str = ""
    code: ErrorCode = "invalid_input"


@dataclass
class Interrupted:
    """The database was away, which is no fault of the job."""


@dataclass
class Crashed:
    cause: str


Outcome = Succeeded | Refused | Interrupted | Crashed
Message = Ready | Compiling | Advanced | Outcome


class ClusterFailure(Exception):
    """Its text names the cause and the remedy."""


def out_of_memory(cause: str) -> Refused:
    remedy = "Use fewer rows, columns, levels or trees, or give the worker more memory."
    return Refused(f"The job ran out of memory: {cause}. {remedy}", code="out_of_memory")


def outcome_of(error: Exception) -> Refused | Interrupted | Crashed:
    """Call this while handling the error, so that a crash is logged with its traceback."""
    if isinstance(error, InvalidInput):
        return Refused(error.detail, error.pointer)
    if isinstance(error, Refusal):
        return Refused(error.detail)
    if isinstance(error, MemoryError):
        return out_of_memory("the system refused an allocation")
    if isinstance(error, ClusterFailure):
        return Refused(str(error), code="cluster_failed")
    if isinstance(error, OUTAGES):
        if _is_passing(error.orig):
            return Interrupted()
        return Crashed(f"the database said: {reason_for(error)}")
    log.exception("The job raised an error")
    return Crashed(f"it raised {type(error).__name__}")


def _is_passing(error: BaseException | None) -> bool:
    """A lost connection or a held lock. On a full disk, a job would start again without end."""
    if isinstance(error, sqlite3.Error):
        return error.sqlite_errorname.startswith("SQLITE_BUSY")
    state: str | None = getattr(error, "sqlstate", None)  # none if the server did not answer
    return state is None or state.startswith(("08", "57P", "53300"))
