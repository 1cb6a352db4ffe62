"""The process that does a worker's jobs, one after another, with its kernels loaded."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from multiprocessing.connection import Connection

from core.kernels import on_compile
from core.precompile import warm_up
from core.tasks import Cluster, Tasks
from service import machine
from service.database import Database
from service.jobs.queue import Claim
from service.settings import Settings
from service.worker.kinds import WORK
from service.worker.messages import (
    Advanced,
    ClusterFailure,
    Compiling,
    Message,
    Ready,
    Succeeded,
    outcome_of,
)


def run(descriptor: int) -> None:
    machine.be_killed_first()
    settings = Settings()
    database = Database(settings.database_url)
    worker = Connection(descriptor)
    sending = threading.Lock()

    def send(message: Message) -> None:
        with sending, suppress(ConnectionError):  # if the worker is gone, SIGTERM is on its way
            worker.send(message)

    def work_on(claim: Claim) -> Message:
        executor = ThreadPoolExecutor(settings.threads)
        try:
            with _cluster(settings) as cluster:
                tasks = Tasks(
                    executor, lambda *steps: send(Advanced(*steps)), settings.threads, cluster
                )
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


def _cluster(settings: Settings) -> AbstractContextManager[Cluster | None]:
    if settings.dask_scheduler is None:
        return nullcontext()
    try:
        from service.worker.cluster import DaskCluster
    except ModuleNotFoundError as error:
        raise ClusterFailure(
            f"TREESERVE_DASK_SCHEDULER is set, but the worker has no {error.name}. "
            "Install treeserve[cluster], or unset the variable."
        ) from None
    return closing(DaskCluster(settings.dask_scheduler, settings.dask_timeout_seconds))
