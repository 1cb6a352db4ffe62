"""The process that does a worker's jobs, one after another, with its kernels loaded."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection

from core.kernels import on_compile
from core.learners.registry import warm_up
from core.tasks import Tasks
from service.database import Database
from service.jobs.queue import Claim
from service.settings import Settings
from service.worker.kinds import WORK
from service.worker.messages import Advanced, Compiling, Message, Ready, Succeeded, outcome_of


def run(descriptor: int) -> None:
    settings = Settings()
    database = Database(settings.database_url)
    worker = Connection(descriptor)
    sending = threading.Lock()

    def send(message: Message) -> None:
        with sending, suppress(ConnectionError):  # if the worker is gone, SIGTERM is on its way
            worker.send(message)

    def work_on(claim: Claim) -> Message:
        executor = ThreadPoolExecutor(settings.threads)
        tasks = Tasks(executor, lambda done, total: send(Advanced(done, total)), settings.threads)
        try:
            return Succeeded(WORK[claim.kind](database, claim.request, tasks))
        except Exception as error:
            return outcome_of(error)
        finally:
            executor.shutdown(cancel_futures=True)

    on_compile(lambda active: send(Compiling(active)))
    warm_up()
    send(Ready())
    with suppress(EOFError, ConnectionError):
        while True:
            send(work_on(worker.recv()))
