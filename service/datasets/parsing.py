"""Parsing an upload, in a process of its own unless it is small.

Parsers hold the GIL and may exhaust memory. In a child they stall no prediction, take only
themselves down, and give all their memory back.
"""

import re
import signal
import traceback
from collections.abc import Callable
from contextlib import closing
from multiprocessing.connection import Connection, Pipe
from typing import IO, Any, NamedTuple

from service import memory, processes
from service.datasets.intake import take_in
from service.datasets.parts import Part, write_parts
from service.errors import InvalidInput, Refusal, TooLarge, Unavailable
from service.tables.reading import ReadOptions, read_table

_SMALL_BYTES = 256 * 2**10
_SMALL_ROWS_TIMES_BYTES = 2**27
_POLL_SECONDS = 0.2
# Every packed format has such bytes in its signature or header.
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_REMEDY = "Send fewer rows or columns, or give the server more memory."
_OUT_OF_MEMORY = f"The table does not fit in the server's memory. {_REMEDY}"


class Parsed(NamedTuple):
    profile: dict[str, Any]
    parts: list[Part]


def parse(
    upload: IO[bytes],
    options: ReadOptions,
    limit: int,
    stored: IO[bytes],
    check_wanted: Callable[[], None],
) -> Parsed:
    """Write the cells to `stored`. `check_wanted` is called now and then, and raises to give up."""
    if _is_small(upload):
        return _convert(upload, options, limit, stored)
    ours, theirs = Pipe()
    with closing(ours):
        with closing(theirs):
            descriptors = [each.fileno() for each in (theirs, upload, stored)]
            child = processes.spawn(f"{__name__}:run_child", descriptors)
        try:
            ours.send((options, limit))
            while not ours.poll(_POLL_SECONDS):
                check_wanted()
            outcome: Parsed | Exception = ours.recv()
        except (EOFError, ConnectionError):
            raise _death_of(child) from None
        finally:
            processes.stop(child, patience=0)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def run_child(connection: int, upload: int, stored: int) -> None:
    memory.be_killed_first()
    parent = Connection(connection)
    outcome: Parsed | Exception
    try:
        with open(upload, "rb") as source, open(stored, "wb") as target:
            options, limit = parent.recv()
            outcome = _convert(source, options, limit, target)
    except (InvalidInput, Refusal, OSError) as error:
        outcome = error
    except MemoryError:
        outcome = TooLarge(_OUT_OF_MEMORY)
    except Exception:
        outcome = RuntimeError(traceback.format_exc())
    parent.send(outcome)


def _convert(upload: IO[bytes], options: ReadOptions, limit: int, stored: IO[bytes]) -> Parsed:
    columns, profile = take_in(read_table(upload, options, limit), options)
    return Parsed(profile.model_dump(mode="json"), write_parts(columns, stored))


def _is_small(upload: IO[bytes]) -> bool:
    """A few bytes can hold a huge table: packed, or as many empty rows under many names."""
    upload.seek(0)
    data = upload.read(_SMALL_BYTES + 1)
    upload.seek(0)
    rows = max(map(data.count, (b"\n", b"\r", b"{")))
    is_short = len(data) <= _SMALL_BYTES and rows * len(data) <= _SMALL_ROWS_TIMES_BYTES
    return is_short and not _BINARY.search(data)


def _death_of(child: processes.Process) -> Refusal:
    if child.wait() == -signal.SIGABRT:  # how polars ends when it cannot allocate
        return TooLarge(_OUT_OF_MEMORY)
    return Unavailable(
        f"The process that read the table {processes.describe_exit(child)}, most likely for lack "
        f"of memory. Nothing was stored. {_REMEDY}"
    )
