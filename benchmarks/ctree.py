"""Conditional inference trees over HTTP, beside R's party.

Run `python -m benchmarks.ctree` from the repository's root, with the `bench` extra installed.
"""

import statistics
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.markdown import heading, row
from benchmarks.server import running_server
from benchmarks.tables import TABLES, BenchmarkTable, titanic

LEARNER = {"method": "ctree"}


def main(
    table: Annotated[list[str] | None, typer.Option(help=f"Any of {', '.join(TABLES)}.")] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Runs of ours; the median is shown.")] = 3,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds that party may take.")] = 180,
) -> None:
    """A whole job without validation, and one with ten folds, beside party's ctree call alone."""
    heading(
        "Table", "party", "Job, no folds", "Ratio", "Job, 10 folds", "Ratio", "Leaves", "party's"
    )
    with running_server() as server:
        server.upload(titanic())
        server.train(titanic(), learner=LEARNER)  # loads the kernels
        for name in table or ["diamonds", "flights", "synthetic"]:
            data = TABLES[name]()
            server.upload(data)
            theirs, their_leaves = _run_party(data, timeout)
            bound = "" if their_leaves else "over "
            cells = [f"{bound}{theirs:.1f} s"]
            for validation in ("none", {"folds": 10}):
                ours = statistics.median(
                    server.train(data, learner=LEARNER, validation=validation)
                    for _ in range(repeats)
                )
                cells += [f"{ours:.2f} s", f"{bound}{theirs / ours:.1f}x"]
            row(name, *cells, server.report(data)["leaves"], their_leaves or "")


def _run_party(table: BenchmarkTable, timeout: int) -> tuple[float, int | None]:
    """Return party's seconds and leaves, or the timeout and None."""
    script = Path(__file__).with_name("ctree.R")
    command = ["Rscript", str(script), str(table.csv()), table.target]
    try:
        seconds, leaves = subprocess.check_output(command, text=True, timeout=timeout).split()
    except subprocess.TimeoutExpired:
        return timeout, None
    return float(seconds), int(leaves)


if __name__ == "__main__":
    typer.run(main)
