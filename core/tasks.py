"""Where a job's trees and folds run, and how far they have come."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol, TypeVar

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

# Called at each step. Nothing else can stop a task that runs on a cluster, so there it may raise.
check_wanted: ContextVar[Callable[[], None]] = ContextVar("check_wanted", default=lambda: None)


def _run_batch(
    function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> list[Result]:
    return [function(shared, item) for item in items]


class InPlace(Executor):
    """For work within a task, which must not wait for the executor that it runs on."""

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


class Cluster(Protocol):
    """Threads on other machines. All that goes to them or comes back must pickle."""

    def threads(self) -> int: ...

    def map(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]: ...


class Tasks:
    """Runs a function over items, on the cluster if there is one, or else on the executor.

    Results come back in the items' order and each task holds its own seed, so nothing depends
    on the number of threads. `on_progress` gets the steps done and the steps expected.
    """

    def __init__(
        self,
        executor: Executor,
        on_progress: Callable[[int, int], None] = lambda *_: None,
        threads: int = 1,
        cluster: Cluster | None = None,
    ) -> None:
        self.executor = executor  # always on this machine
        self.cluster = cluster
        self.threads = threads  # for work that is too fine to be tasks
        self._on_progress = on_progress
        self._done = 0
        self._total = 0

    def quiet(self) -> "Tasks":
        """For steps that the progress does not count."""
        return Tasks(self.executor, threads=self.threads, cluster=self.cluster)

    def local(self) -> "Tasks":
        """For one pass over the table, which costs less than sending the table anywhere."""
        return Tasks(self.executor, threads=self.threads)

    def map(
        self,
        function: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Sequence[Item],
        per_task: int = 1,
    ) -> Iterator[Result]:
        """`shared` is the large part, such as the table, that every task reads."""
        threads = self.cluster.threads() if self.cluster else self.threads
        size = max(1, min(per_task, len(items) // (4 * threads)))
        batches = [items[low : low + size] for low in range(0, len(items), size)]
        if self.cluster:
            done = self.cluster.map(partial(_run_batch, function), shared, batches)
        else:
            done = self.executor.map(partial(_run_batch, function, shared), batches)
        for results in done:
            yield from results

    def expect(self, steps: int) -> None:
        self._total += steps
        self._on_progress(self._done, self._total)

    def advance(self, steps: int = 1) -> None:
        check_wanted.get()()
        self._done += steps
        self._on_progress(self._done, self._total)
