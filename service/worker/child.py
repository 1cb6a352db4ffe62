"""A worker's handle on its child process: what the child has said so far."""

import logging
import signal
import time
from contextlib import suppress
from multiprocessing import Pipe

from service import machine, processes
from service.jobs.queue import Claim
from service.settings import Settings
from service.worker.messages import (
    Advanced,
    Compiling,
    Crashed,
    Message,
    Outcome,
    Ready,
    Refused,
    out_of_memory,
)

log = logging.getLogger(__name__)


class Child:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._connection, other_end = Pipe()
        with other_end:
            self._process = processes.spawn(
                "service.worker.child_main:run",
                [other_end.fileno()],
                {"POLARS_MAX_THREADS": str(settings.threads)},
            )
        self._started = self._job_started = time.monotonic()
        self._compiling = self._said_compiling = False
        self._memory_at_rest = 0
        self.alive = True
        self.ready = self.busy = False
        self.done = self.total = 0
        self.outcome: Outcome | None = None

    @property
    def stage(self) -> str:
        if self._compiling:
            return "compiling"
        return "working" if self.ready else "starting"

    @property
    def is_bloated(self) -> bool:
        """Memory that a job has left behind would count against the next."""
        return self._memory() > (self._settings.max_job_memory_bytes + self._memory_at_rest) / 2

    def start(self, claim: Claim) -> None:
        self.busy, self._job_started = True, time.monotonic()
        with suppress(ConnectionError):  # `listen` will find it dead
            self._connection.send(claim)

    def forget_job(self) -> None:
        self.busy = self._said_compiling = False
        self.done = self.total = 0
        self.outcome = None

    def listen(self, seconds: float) -> None:
        """Take in messages for so long, or until the job has an outcome or passes a limit."""
        deadline, kills = time.monotonic() + seconds, machine.memory_kills()
        try:
            while self.outcome is None and (left := deadline - time.monotonic()) > 0:
                if self._connection.poll(left):
                    self._take(self._connection.recv())
        except (EOFError, OSError):
            self.alive = False
            self.outcome = Crashed(f"its process {processes.describe_exit(self._process)}")
            if self._process.returncode == -signal.SIGKILL and machine.memory_kills() > kills:
                self.outcome = out_of_memory("the system ended its process")
        if self.busy and self.outcome is None and (excess := self._excess()):
            self.kill()
            self.outcome = excess

    def kill(self) -> None:
        self.alive = False
        if not self._connection.closed:
            processes.stop(self._process, patience=0)
        self._connection.close()

    def _memory(self) -> int:
        return processes.resident_bytes(self._process)

    def _excess(self) -> Refused | None:
        size, seconds = self._settings.max_job_memory_bytes, self._settings.max_job_seconds
        if self._memory() > size:
            return out_of_memory(f"it took over {size:,} bytes (TREESERVE_MAX_JOB_MEMORY_BYTES)")
        if time.monotonic() - self._job_started > seconds:
            detail = (
                f"The job ran for over {seconds:g} seconds (TREESERVE_MAX_JOB_SECONDS). "
                "Use fewer rows, trees or folds, or raise the limit."
            )
            return Refused(detail, code="timed_out")
        return None

    def _take(self, message: Message) -> None:
        match message:
            case Ready():
                self.ready, self._compiling = True, False
                self._memory_at_rest = self._memory()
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
