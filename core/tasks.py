"""Where a job's trees and folds run, and how far they have come."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any, TypeVar

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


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


class Tasks:
    """Runs a function over items on an executor.

    Results come back in the items' order and each task holds its own seed, so nothing depends
    on the number of threads. `on_progress` gets the steps done and the steps expected.
    """

    def __init__(
        self,
        executor: Executor,
        on_progress: Callable[[int, int], None] = lambda *_: None,
        threads: int = 1,
    ) -> None:
        self.executor = executor
        self.threads = threads  # for work that is too fine to be tasks
        self._on_progress = on_progress
        self._done = 0
        self._total = 0

    def map(
        self,
        function: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Sequence[Item],
        per_task: int = 1,
    ) -> Iterator[Result]:
        """`shared` is the large part, such as the table, that every task reads."""
        size = max(1, min(per_task, len(items) // (4 * self.threads)))
        batches = [items[low : low + size] for low in range(0, len(items), size)]
        for results in self.executor.map(partial(_run_batch, function, shared), batches):
            yield from results

    def expect(self, steps: int) -> None:
        self._total += steps
        self._on_progress(self._done, self._total)

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        self._on_progress(self._done, self._total)
