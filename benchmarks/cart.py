"""CART over HTTP: speed beside R's rpart, growth with the rows, and start-up.

Run `python -m benchmarks.cart --help` from the repository's root, with the `bench` extra installed.
"""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.markdown import heading, row
from benchmarks.server import Server, peak_memory, running_server
from benchmarks.tables import TABLES, BenchmarkTable, synthetic, titanic

app = typer.Typer(add_completion=False, help=__doc__)

Repeats = Annotated[int, typer.Option(min=1, help="Runs of each timing; the median is shown.")]


@app.command()
def rpart(
    table: Annotated[list[str] | None, typer.Option(help=f"Any of {', '.join(TABLES)}.")] = None,
    cp: Annotated[list[float] | None, typer.Option(help="By default 0.01 and 0.0001.")] = None,
    repeats: Repeats = 3,
) -> None:
    """The whole job beside rpart's call alone, both with 5 surrogates and 10 folds."""
    heading("Table", "cp", "Job", "rpart", "Ratio", "Best CV error", "rpart's")
    with _warm_server() as server:
        for name in table or ["diamonds", "flights", "synthetic"]:
            data = TABLES[name]()
            server.upload(data)
            for min_cp in cp or [0.01, 0.0001]:
                ours = statistics.median(
                    server.train(data, learner={"min_cp": min_cp}) for _ in range(repeats)
                )
                our_error = min(step["cv_error"] for step in server.report(data)["cp_table"])
                runs = [_run_rpart(data, min_cp) for _ in range(repeats)]
                theirs, their_error = statistics.median_low(runs)
                times = f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}x"
                row(name, min_cp, *times, f"{our_error:.4f}", f"{their_error:.4f}")


@app.command()
def scale(rows: int = 100_000, columns: int = 30, min_cp: float = 0.0001) -> None:
    """Time and peak memory of a job with 10 folds, at ROWS and at ten times as many."""
    heading("Rows", "Job", "Training process", "Whole service")
    seconds = []
    for count in (rows, 10 * rows):
        data = synthetic(count, columns)
        with _warm_server() as server:
            server.upload(data)
            with peak_memory(server) as peak:
                seconds.append(server.train(data, learner={"min_cp": min_cp}))
        sizes = (f"{size / 1e6:,.0f} MB" for size in (peak.busiest, peak.total))
        row(f"{count:,}", f"{seconds[-1]:.2f} s", *sizes)
    print(f"\nTen times the rows took {seconds[1] / seconds[0]:.1f} times as long.")


@app.command()
def startup(repeats: Repeats = 5) -> None:
    """The first model of a new install, a Titanic job on a warm worker, and a restart."""
    data = titanic()
    data.parquet()
    heading("Step", "Time")
    with tempfile.TemporaryDirectory() as empty_cache:
        started = time.perf_counter()
        with running_server(NUMBA_CACHE_DIR=empty_cache) as server:
            server.upload(data)
            server.train(data)
            row("Launch to first model, nothing compiled", f"{time.perf_counter() - started:.1f} s")
            warm = statistics.median(server.train(data) for _ in range(repeats))
            row("Titanic job on a warm worker", f"{warm:.3f} s")
            restart = statistics.median(_restart(server) for _ in range(repeats))
            row("Restart until ready", f"{restart:.2f} s")


@contextmanager
def _warm_server() -> Iterator[Server]:
    """A server whose worker has loaded its kernels."""
    with running_server() as server:
        server.upload(titanic())
        server.train(titanic())
        yield server


def _restart(server: Server) -> float:
    server.stop()
    return server.start()


def _run_rpart(table: BenchmarkTable, cp: float) -> tuple[float, float]:
    """Return rpart's seconds and its best cross-validated error."""
    script = Path(__file__).with_name("rpart.R")
    command = ["Rscript", str(script), str(table.csv()), table.target, str(cp)]
    seconds, error = subprocess.check_output(command, text=True).split()
    return float(seconds), float(error)


if __name__ == "__main__":
    app()
