"""Parsing an upload, and the main loop of the process that does it for all but small ones."""

import traceback
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from typing import IO, Any, NamedTuple

from service import machine
from service.datasets.intake import take_in
from service.datasets.parts import Part, write_parts
from service.errors import InvalidInput, Refusal
from service.tables.reading import ReadOptions, read_table


class Parsed(NamedTuple):
    profile: dict[str, Any]
    parts: list[Part]


def convert(upload: IO[bytes], options: ReadOptions, limit: int, stored: IO[bytes]) -> Parsed:
    """Write the cells to `stored`. `limit` bounds the upload once it is unpacked."""
    columns, profile = take_in(read_table(upload, options, limit), options)
    return Parsed(profile.model_dump(mode="json"), write_parts(columns, stored))


def run_child(connection: int) -> None:
    """Until its parent ends it."""
    machine.be_killed_first()
    parent = Connection(connection)
    while True:
        try:
            options, limit = parent.recv()
            upload, stored = recv_handle(parent), recv_handle(parent)
        except (EOFError, ConnectionError):
            return
        parent.send(_outcome(upload, options, limit, stored))


def _outcome(upload: int, options: ReadOptions, limit: int, stored: int) -> Parsed | Exception:
    try:
        with open(upload, "rb") as source, open(stored, "wb") as target:
            return convert(source, options, limit, target)
    except (InvalidInput, Refusal, OSError, MemoryError) as error:
        return error
    except Exception:
        return RuntimeError(traceback.format_exc())
