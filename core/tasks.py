"""Where a job's trees and folds run, and how far they have come."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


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
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """`shared` is the large part, such as the table, that every task reads."""
        return self.executor.map(partial(function, shared), items)

    def expect(self, steps: int) -> None:
        self._total += steps
        self._on_progress(self._done, self._total)

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        self._on_progress(self._done, self._total)
