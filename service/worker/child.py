"""A worker's handle on its child process: what the child has said so far."""

import logging
import time
from contextlib import suppress
from multiprocessing import Pipe

from service import processes
from service.jobs.queue import Claim
from service.worker.messages import Advanced, Compiling, Crashed, Message, Outcome, Ready

log = logging.getLogger(__name__)


class Child:
    def __init__(self, threads: int) -> None:
        self._connection, other_end = Pipe()
        with other_end:
            self._process = processes.spawn(
                "service.worker.child_main:run",
                [other_end.fileno()],
                {"POLARS_MAX_THREADS": str(threads)},
            )
        self._started = time.monotonic()
        self._compiling = self._said_compiling = False
        self.alive = True
        self.ready = self.busy = False
        self.done = self.total = 0
        self.outcome: Outcome | None = None

    @property
    def stage(self) -> str:
        if self._compiling:
            return "compiling"
        return "working" if self.ready else "starting"

    def start(self, claim: Claim) -> None:
        self.busy = True
        with suppress(ConnectionError):  # `listen` will find it dead
            self._connection.send(claim)

    def forget_job(self) -> None:
        self.busy = self._said_compiling = False
        self.done = self.total = 0
        self.outcome = None

    def listen(self, seconds: float) -> None:
        """Take in messages for so long, or until the job has an outcome."""
        deadline = time.monotonic() + seconds
        try:
            while self.outcome is None and (left := deadline - time.monotonic()) > 0:
                if self._connection.poll(left):
                    self._take(self._connection.recv())
        except (EOFError, OSError):
            self.alive = False
            self.outcome = Crashed(f"its process {processes.describe_exit(self._process)}")

    def kill(self) -> None:
        processes.stop(self._process, patience=0)
        self._connection.close()

    def _take(self, message: Message) -> None:
        match message:
            case Ready():
                self.ready, self._compiling = True, False
                log.info("The worker is ready, after %.1f s", time.monotonic() - self._started)
            case Compiling(active):
                # Warming up compiles one kernel after another; the gaps are not worth showing.
                self._compiling = active or not self.ready
                if not self._said_compiling:
                    self._said_compiling = True
                    log.info("The worker is compiling its kernels; later starts reuse them")
            case Advanced(done, total):
                self.done, self.total = done, total
            case _:
                self.outcome = message
