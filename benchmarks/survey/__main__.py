"""Every feature through HTTP, at two sizes, beside what libraries alone take for the same work.

Run `python -m benchmarks.survey --help` from the repository's root, with the `bench` extra.
"""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Annotated, NamedTuple

import typer

from benchmarks.markdown import heading, row
from benchmarks.server import Refused, Server, peak_memory, running_server
from benchmarks.survey.calls import Call, Calls
from benchmarks.survey.crowd import crowded
from benchmarks.survey.shapes import SHAPES

CROWD = "crowd"
_WARM_UP_ROWS = 300
_REPEAT_SECONDS = 0.3


class Timing(NamedTuple):
    seconds: float
    memory: int  # the peak of all the server's processes, above where they stood
    baseline: float | None


class Line(NamedTuple):
    shape: str
    call: str
    small: Timing
    large: Timing

    @property
    def lead(self) -> float:
        return (self.large.baseline or float("inf")) / self.large.seconds

    @property
    def growth(self) -> float:
        return self.large.seconds / self.small.seconds

    def show(self) -> None:
        cells = [
            cell
            for each in (self.small, self.large)
            for cell in (
                f"{1000 * each.seconds:,.1f} ms",
                f"{each.memory / 1e6:,.0f} MB",
                f"{each.baseline / each.seconds:.2f}x" if each.baseline else "",
            )
        ]
        row(self.shape, self.call, *cells, f"{self.growth:.1f}")


def main(
    shape: Annotated[
        list[str] | None, typer.Option(help=f"Any of {', '.join([*SHAPES, CROWD])}.")
    ] = None,
    only: Annotated[str, typer.Option(help="A pattern that the calls' names must hold.")] = "",
    baselines: bool = True,
    limit: Annotated[int, typer.Option(help="Seconds after which a job is given up.")] = 120,
) -> None:
    """A lead above 1 means that we are faster; growth is the larger time over the smaller."""
    lines: list[Line] = []
    _heading()
    for name in shape or [*SHAPES, CROWD]:
        small, large = (_measured(name, size, only, baselines, limit) for size in (1, 10))
        for call, timing in large.items():
            if isinstance(timing, Refused):
                row(name, call, f"{timing}"[:150])
            elif isinstance(smaller := small[call], Refused):
                row(name, call, f"At the smaller size, {smaller}"[:150])
            else:
                lines.append(Line(name, call, smaller, timing))
                lines[-1].show()
    for title, ranked in {
        "Behind the baseline at the larger size, by seconds lost": sorted(
            (line for line in lines if line.lead < 1),
            key=lambda line: line.large.seconds * (line.lead - 1),
        ),
        "Growing more than twelvefold": [line for line in lines if line.growth > 12],
    }.items():
        print(f"\n### {title}\n")
        _heading()
        for line in ranked:
            line.show()


def _heading() -> None:
    heading("Shape", "Call", "Time", "Memory", "Lead", "At 10x", "Memory", "Lead", "Growth")


def _measured(
    shape: str, size: int, only: str, baselines: bool, limit: int
) -> dict[str, Timing | Refused]:
    """On a server of its own, so that no earlier table's memory hides this one's."""
    timings: dict[str, Timing | Refused] = {}
    with running_server() as server:
        server.job_seconds = limit
        for call in _calls(server, shape, size, only):
            try:
                timings[call.name] = _time(server, call, baselines, size == 1)
            except Refused as refusal:
                timings[call.name] = refusal
    return timings


def _calls(server: Server, name: str, size: int, only: str) -> Iterator[Call]:
    def chosen(calls: Iterable[Call]) -> Iterator[Call]:
        return (call for call in calls if re.search(only, call.name))

    if name == CROWD:
        return chosen(crowded(server, 1_000 * size))
    census = SHAPES["census"]
    for call in chosen(Calls(server, census.table("census", _WARM_UP_ROWS), census)):
        with suppress(Refused):
            call.ours()  # loads the kernels and the libraries
    shape = SHAPES[name]
    return chosen(Calls(server, shape.table(name, shape.rows * size), shape))


def _time(server: Server, call: Call, baselines: bool, is_first: bool) -> Timing:
    is_job, is_variant = call.name.startswith(("train", "comparison")), "," in call.name
    if not is_job or (is_first and not is_variant):
        call.ours()  # makes its body or its model, and compiles what this shape needs
    with peak_memory(server) as peak:
        before, seconds = peak.total, _best(call.ours)
    if not (baselines and call.baseline):
        return Timing(seconds, peak.total - before, None)
    return Timing(seconds, peak.total - before, _best(call.baseline))


def _best(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 5 and sum(times) < _REPEAT_SECONDS:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


if __name__ == "__main__":
    typer.run(main)
