"""One job's use of a Dask cluster. Its tasks end with its connection, however that ends."""

import hashlib
import pickle
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cached_property
from uuid import uuid4

from distributed import Client, Future, KilledWorker, wait

from core.tasks import Item, Result, Shared
from service.worker.cluster_tasks import Parcel, release, run
from service.worker.messages import ClusterFailure

_POLL_SECONDS = 1
_TASKS_PER_THREAD = 4  # sent ahead; it bounds the results that wait to be taken in order
_LARGE_BYTES = 2**18

warnings.filterwarnings("ignore", "Sending large graph")  # the table, which is sent once


class DaskCluster:
    """Connects at the first task, so a job without any needs no cluster."""

    def __init__(self, address: str, timeout: float) -> None:
        self._address, self._timeout = address, timeout
        self._parcels: dict[str, Future] = {}
        self._threads: dict[str, int] = {}  # by worker
        self._next_look = 0.0
        self.traffic: Counter[str] = Counter()

    def threads(self) -> int:
        with self._explaining():
            return sum(self._workers().values())

    def map(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        if not items:
            return
        for reply in self._replies(_pack((function, shared)), deque(map(pickle.dumps, items))):
            self.traffic.update(tasks=1, result_bytes=len(reply))
            if isinstance(result := pickle.loads(reply), Exception):
                raise result
            yield result

    def close(self) -> None:
        if "_client" in vars(self):
            with suppress(OSError):
                self._client.close(timeout=self._timeout)

    @cached_property
    def _client(self) -> Client:
        return Client(self._address, timeout=self._timeout, set_as_default=False)

    def _replies(self, parts: list[memoryview], items: deque[bytes]) -> Iterator[bytes]:
        sent: deque[tuple[Future, str]] = deque()
        with self._explaining():
            parcels = self._share(parts)
            while items or sent:
                workers = self._workers()
                busy = Counter(worker for future, worker in sent if not future.done())
                while items and len(sent) < _TASKS_PER_THREAD * sum(workers.values()):
                    # Left to itself, Dask would keep the tasks where the table already is.
                    _, worker = min((busy[each] / count, each) for each, count in workers.items())
                    busy[worker] += 1
                    future = self._client.submit(
                        run,
                        release(),
                        items.popleft(),
                        *parcels,
                        key=f"treeserve-{uuid4().hex}",
                        workers=[worker],
                        allow_other_workers=True,
                    )
                    sent.append((future, worker))
                if (reply := self._reply(sent[0][0])) is not None:
                    sent.popleft()
                    yield reply

    def _reply(self, future: Future) -> bytes | None:
        """None while it is not there: the task runs, or runs again after its worker's death."""
        try:
            if not future.done():
                with self._client.as_current():
                    wait([future], timeout=_POLL_SECONDS)
            reply: bytes = future.result(timeout=self._timeout)
        except TimeoutError:
            return None
        return reply

    def _share(self, parts: list[memoryview]) -> list[Future]:
        """As tasks, which the scheduler can run again: scattered data dies with its holders.

        Arrays that the last call shared stay where they are.
        """
        digests = [hashlib.sha256(part).hexdigest() for part in parts]
        # The pickle's parcel keeps what it unpacked, so it holds for these arrays alone.
        digests[0] = uuid4().hex
        self._parcels = {key: self._parcels[key] for key in digests if key in self._parcels}
        for digest, part in zip(digests, parts, strict=True):
            if digest not in self._parcels:
                key = f"parcel-{uuid4().hex}"
                self._parcels[digest] = self._client.submit(Parcel, bytes(part), key=key)
                self.traffic.update(shared_bytes=len(part))
        return [self._parcels[digest] for digest in digests]

    def _workers(self) -> dict[str, int]:
        deadline = time.monotonic() + self._timeout
        while time.monotonic() >= self._next_look:
            self._threads = self._client.nthreads(callback_timeout=self._timeout)
            if self._threads:
                self._next_look = time.monotonic() + _POLL_SECONDS
            elif time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            else:
                raise self._failure(
                    f"had no workers for {self._timeout:g} seconds. "
                    f"Start some with `dask worker {self._address}`"
                )
        return self._threads

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (ClusterFailure, MemoryError):
            raise
        except KilledWorker:
            raise self._failure(
                "lost every worker that tried one of the tasks, most likely for lack of memory. "
                "Give the Dask workers more memory or fewer threads"
            ) from None
        except Exception as error:
            is_up = "_client" in vars(self) and self._client.status == "running"
            if not is_up or isinstance(error, OSError | CancelledError):
                raise self._failure(
                    f"could not be reached ({type(error).__name__}). Start its scheduler, or "
                    "correct TREESERVE_DASK_SCHEDULER"
                ) from None
            raise self._failure(
                f"could not run a task: {str(error).rstrip('.')}. Start its scheduler and its "
                "workers from the same treeserve image as this worker"
            ) from None

    def _failure(self, what: str) -> ClusterFailure:
        return ClusterFailure(
            f"The Dask cluster at {self._address} {what}, then submit the job again."
        )


def _pack(work: object) -> list[memoryview]:
    """A pickle, and then the large arrays that it leaves out."""
    arrays = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if len(buffer.raw()) < _LARGE_BYTES:
            return True
        arrays.append(buffer.raw())
        return False

    return [memoryview(pickle.dumps(work, protocol=5, buffer_callback=stays_inside)), *arrays]
