"""Where an upload is parsed: in a child process, unless it is small.

Parsers hold the GIL and may exhaust memory. In a child they stall no prediction, take only
themselves down, and give all their memory back. A child takes longer to start than most files
take to parse, so one that has stayed small waits a while for the next file.
"""

import re
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Pipe
from multiprocessing.reduction import send_handle
from typing import IO

from service import processes
from service.datasets.parsing import Parsed, convert
from service.errors import Refusal, TooLarge, Unavailable
from service.tables.reading import ReadOptions

SMALL_BYTES = 2 * 2**20
_SMALL_RECORDS_TIMES_BYTES = 2**27
# Every packed format has such bytes in its signature or header.
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_POLL_SECONDS = 0.2
_SPARE_SECONDS = 300
_SPARE_BYTES = 256 * 2**20
_REMEDY = "Send fewer rows or columns, or give the server more memory."
_OUT_OF_MEMORY = f"The table does not fit in the server's memory. {_REMEDY}"


class _Child:
    def __init__(self) -> None:
        self._connection, other_end = Pipe()
        with other_end:
            self.process = processes.spawn(f"{convert.__module__}:run_child", [other_end.fileno()])

    def parse(
        self,
        upload: IO[bytes],
        options: ReadOptions,
        limit: int,
        stored: IO[bytes],
        check_wanted: Callable[[], None],
    ) -> Parsed:
        try:
            self._connection.send((options, limit))
            for file in (upload, stored):
                send_handle(self._connection, file.fileno(), self.process.pid)
            while not self._connection.poll(_POLL_SECONDS):
                check_wanted()
            outcome: Parsed | Exception = self._connection.recv()
        except (EOFError, ConnectionError):
            raise self._death() from None
        if isinstance(outcome, Exception):
            raise TooLarge(_OUT_OF_MEMORY) if isinstance(outcome, MemoryError) else outcome
        return outcome

    def end(self) -> None:
        processes.stop(self.process, patience=0)
        self._connection.close()

    def _death(self) -> Refusal:
        if self.process.wait() == -signal.SIGABRT:  # how polars ends when it cannot allocate
            return TooLarge(_OUT_OF_MEMORY)
        return Unavailable(
            f"The process that read the table {processes.describe_exit(self.process)}, most "
            f"likely for lack of memory. Nothing was stored. {_REMEDY}"
        )


class _Spare:
    """At most one child that has nothing to do."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: tuple[_Child, threading.Timer] | None = None

    def take(self) -> _Child:
        """The spare child, or a new one."""
        if (child := self._replace(None)) and child.process.poll() is None:
            return child
        if child:
            child.end()
        return _Child()

    def keep(self, child: _Child) -> None:
        if processes.resident_bytes(child.process) > _SPARE_BYTES:
            threading.Thread(target=child.end).start()  # freeing gigabytes takes a while
        elif other := self._replace(child):
            other.end()

    def _expire(self) -> None:
        if child := self._replace(None):
            child.end()

    def _replace(self, child: _Child | None) -> _Child | None:
        with self._lock:
            old, self._held = self._held, None
            if child:
                self._held = child, threading.Timer(_SPARE_SECONDS, self._expire)
                self._held[1].daemon = True
                self._held[1].start()
        if old:
            old[1].cancel()
        return old and old[0]


_spare = _Spare()


def prepare() -> None:
    """Have a child start now, while a large file is still arriving."""
    _spare.keep(_spare.take())


def parse(
    upload: IO[bytes],
    options: ReadOptions,
    limit: int,
    stored: IO[bytes],
    check_wanted: Callable[[], None],
) -> Parsed:
    """As `convert`. `check_wanted` is called now and then, and raises to give up."""
    if _is_small(upload):
        return convert(upload, options, limit, stored)
    child = _spare.take()
    try:
        parsed = child.parse(upload, options, limit, stored, check_wanted)
    except BaseException:
        child.end()
        raise
    _spare.keep(child)
    return parsed


def _is_small(upload: IO[bytes]) -> bool:
    """A few bytes can hold a huge table: packed, or as records that each have other fields."""
    upload.seek(0)
    data = upload.read(SMALL_BYTES + 1)
    upload.seek(0)
    return (
        len(data) <= SMALL_BYTES
        and data.count(b"{") * len(data) <= _SMALL_RECORDS_TIMES_BYTES
        and not _BINARY.search(data)
    )
