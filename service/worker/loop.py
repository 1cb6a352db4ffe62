"""The worker: claims a job, has its child do it, and meanwhile keeps the lease and the progress."""

import logging
import math
import signal
import time
from contextlib import suppress

import service.worker.finishes  # noqa: F401 (unpickling would import it during the first job)
from service import blobs
from service.database import OUTAGES, Database, reason_for
from service.jobs.queue import Claim, Queue
from service.processes import RESTART_SECONDS
from service.settings import Settings
from service.worker.child import Child
from service.worker.messages import Crashed, Interrupted, Outcome, Refused, Succeeded, outcome_of

IDLE_SECONDS = 0.05  # between looks at the queue
EAGER_SECONDS = 0.005  # the same, just after a job, when a script's next one is likely
EAGERNESS_SECONDS = 2
BUSY_SECONDS = 0.1  # between reports of progress, and looks for a cancellation
RETRY_SECONDS = 0.5  # between tries during an outage
RECOVERY_SECONDS = 1

log = logging.getLogger(__name__)


def run() -> None:
    """Work until SIGINT or SIGTERM."""
    settings = Settings()
    worker = Worker(settings)
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: worker.stop())
    with blobs.kept_swept(Database(settings.database_url)):
        worker.run()


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._database = Database(settings.database_url)
        self._queue = Queue(self._database, settings.lease_seconds)
        self._renewal_seconds = settings.lease_seconds / 3
        self._child = Child(settings)
        self._claim: Claim | None = None
        self._written_progress = ("", 0, 0)
        self._stopping = self._in_outage = False
        self._last_contact = self._next_renewal = self._next_recovery = -math.inf
        self._last_job_ended = -math.inf

    def stop(self) -> None:
        self._stopping = True

    def run(self) -> None:
        while not self._stopping:
            try:
                if self._claim is None:
                    self._look_for_work()
                else:
                    self._attend(self._claim)
            except OUTAGES as error:
                if not self._in_outage:
                    log.warning("Waiting for the database: %s", reason_for(error))
                self._in_outage = True
                time.sleep(RETRY_SECONDS)
        self._child.kill()
        if self._claim is not None:
            with suppress(*OUTAGES):  # then its lease runs out instead
                self._queue.hand_back(self._claim)
        self._database.close()

    def _look_for_work(self) -> None:
        if not self._child.alive:
            log.warning("Replacing the worker's child, which has died")
            time.sleep(RESTART_SECONDS)
            self._replace_child()
        self._claim = self._queue.claim(self._child.stage)
        self._note_contact()
        if self._claim is not None:
            log.info("Job %s started, attempt %d", self._claim.job_id, self._claim.attempt)
            self._child.forget_job()
            self._written_progress = (self._child.stage, 0, 0)
            self._next_renewal = time.monotonic() + self._renewal_seconds
        self._tidy_up()
        if self._claim is None:
            is_eager = time.monotonic() - self._last_job_ended < EAGERNESS_SECONDS
            self._child.listen(EAGER_SECONDS if is_eager else IDLE_SECONDS)

    def _attend(self, claim: Claim) -> None:
        child = self._child
        if child.ready and not child.busy:
            child.start(claim)
        child.listen(BUSY_SECONDS)
        if self._stopping and not child.alive and isinstance(child.outcome, Crashed):
            return  # one signal reached us both, which is no crash
        if child.outcome is not None:
            self._end(claim, child.outcome)
            if child.alive and child.is_bloated:
                self._replace_child()
        elif self._keep(claim):
            self._note_contact()
            return
        else:
            log.info("Job %s was cancelled or taken over", claim.job_id)
            if child.busy:  # one that is still warming up may go on
                self._replace_child()
        self._child.forget_job()
        self._claim, self._last_job_ended = None, time.monotonic()

    def _keep(self, claim: Claim) -> bool:
        progress = (self._child.stage, self._child.done, self._child.total)
        if progress == self._written_progress and time.monotonic() < self._next_renewal:
            return self._queue.holds(claim)
        held = self._queue.renew(claim, *progress)
        self._written_progress = progress
        self._next_renewal = time.monotonic() + self._renewal_seconds
        return held

    def _end(self, claim: Claim, outcome: Outcome) -> None:
        match outcome:
            case Succeeded(finish):
                try:
                    held = self._queue.succeed(claim, finish, self._child.total)
                except OUTAGES:
                    raise
                except Exception as error:
                    return self._end(claim, outcome_of(error))
                news = "succeeded"
            case Refused(detail, pointer, code):
                held, news = self._queue.fail(claim, detail, pointer, code), f"failed: {detail}"
            case Interrupted():
                held, news = self._queue.hand_back(claim), "lost the database, and is queued again"
            case Crashed(cause):
                held, news = self._queue.crash(claim, cause), f"crashed: {cause}"
        return log.info("Job %s %s", claim.job_id, news if held else "was cancelled or taken over")

    def _note_contact(self) -> None:
        """After a silence, other workers may have been cut off too: give them a lease to return."""
        now = time.monotonic()
        if self._in_outage or now - self._last_contact > self._renewal_seconds:
            self._next_recovery = now + self._settings.lease_seconds
        if self._in_outage:
            log.info("The database is back")
        self._last_contact, self._in_outage = now, False

    def _tidy_up(self) -> None:
        now = time.monotonic()
        if now >= self._next_recovery:
            self._next_recovery = now + RECOVERY_SECONDS
            for job_id in self._queue.recover_expired():
                log.warning("The lease on job %s ran out", job_id)

    def _replace_child(self) -> None:
        self._child.kill()
        self._child = Child(self._settings)
