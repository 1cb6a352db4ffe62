"""Uploads through HTTP, beside polars alone reading the file and writing Parquet.

python -m benchmarks.uploads [--megabytes 500] [--case clean] [--files-only]
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import markdown
from benchmarks.server import peak_memory, running_server
from benchmarks.tables import cached

DEFAULT_MEGABYTES = 500
CITIES = ["São Paulo", "Zürich", "Málaga", "Oslo", "Lyon", "Köln", "Leeds", "Porto"]
WORDS = ["late", "parcel", "crème", "refund", "thanks", "broken", "fast", "again", "gift", "size"]
# Times itself, so that starting Python and importing polars count only against the server.
BARE = """
import sys, tempfile, time, polars as pl
path, started = sys.argv[1], time.perf_counter()
with tempfile.TemporaryFile() as file:
    {read}.write_parquet(file)
print(time.perf_counter() - started)
"""


def orders(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(0)

    def drawn(values: list[str]) -> pl.Series:
        return pl.Series(values).gather(random.integers(len(values), size=rows))

    def with_gaps(name: str) -> pl.Expr:
        return pl.when(pl.Series(random.random(rows) >= 0.05)).then(name)

    days = pl.date_range(date(2015, 1, 1), date(2024, 12, 31), eager=True)
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "day": days.gather(random.integers(len(days), size=rows)),
            "customer": random.integers(1_000_000, size=rows),
            "quantity": random.poisson(3, rows),
            "age": random.integers(18, 90, rows),
            "price": random.lognormal(3, 1, rows).round(2),
            "weight": random.gamma(2, 2, rows).round(4),
            "score": random.standard_normal(rows).round(6),
            "city": drawn(CITIES),
            "product": drawn([f"P-{number}" for number in range(2000)]),
            "returned": drawn(["no", "no", "no", "yes"]),
            "note": drawn(WORDS) + " " + drawn(WORDS) + " " + drawn([*map(str, range(5000))]),
        }
    ).with_columns(map(with_gaps, ["age", "weight", "city", "note"]))


def write_european(rows: int, path: Path) -> None:
    with path.open("w", encoding="cp1252", newline="") as file:
        for at, run in enumerate(orders(rows).iter_slices(500_000)):
            file.write(run.write_csv(separator=";", decimal_comma=True, include_header=not at))


def write_wide(rows: int, path: Path) -> None:
    values = np.random.default_rng(0).standard_normal((rows, 5000)).round(3)
    pl.DataFrame(values, orient="row").write_csv(path)


@dataclass(frozen=True)
class Case:
    suffix: str
    rows: int  # at the default size
    write: Callable[[int, Path], object]
    read: str  # what polars must be told


CLEAN_ROWS = round(DEFAULT_MEGABYTES * 1e6 / 84.7)  # bytes in a row
CASES = {
    "clean": Case(
        "csv", CLEAN_ROWS, lambda rows, path: orders(rows).write_csv(path), "pl.read_csv(path)"
    ),
    "european": Case(
        "csv",
        CLEAN_ROWS,
        write_european,
        "pl.read_csv(path, separator=';', decimal_comma=True, encoding='cp1252')",
    ),
    "wide": Case("csv", 3_000, write_wide, "pl.read_csv(path)"),
    "xlsx": Case(
        "xlsx", 100_000, lambda rows, path: orders(rows).write_excel(path), "pl.read_excel(path)"
    ),
}


def file_of(name: str, rows: int) -> Path:
    case = CASES[name]
    return cached(f"upload-{name}-{rows}.{case.suffix}", lambda path: case.write(rows, path))


def time_bare(case: Case, path: Path) -> float:
    return float(subprocess.check_output([sys.executable, "-c", BARE.format(read=case.read), path]))


def time_upload(path: Path, rows: int) -> tuple[float, int]:
    """The seconds until the reply, and the peak bytes of all the server's processes above idle."""
    with running_server("--no-worker") as server, path.open("rb") as file:
        blocks = iter(lambda: file.read(2**20), b"")
        length = {"Content-Length": str(path.stat().st_size)}  # as curl sends it
        with peak_memory(server) as peak:
            idle, started = peak.total, time.perf_counter()
            dataset = server.call("POST", "/v1/datasets", content=blocks, headers=length)
            seconds = time.perf_counter() - started
    categories = [each["name"] for each in dataset["columns"] if each["kind"] == "categorical"]
    if dataset["rows"] != rows or not {*categories} <= {"city", "product", "returned", "note"}:
        raise RuntimeError(
            f"{path.name} was misread: {dataset['rows']} rows, categories {categories}"
        )
    return seconds, peak.total - idle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--megabytes",
        type=float,
        default=DEFAULT_MEGABYTES,
        help="of the clean CSV; the other cases scale with it",
    )
    parser.add_argument("--case", choices=CASES, action="append", help="by default, all")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest counts")
    parser.add_argument("--files-only", action="store_true", help="write the files, time nothing")
    options = parser.parse_args()

    markdown.heading("Case", "Rows", "File", "polars", "Upload", "Ratio", "Memory", "10x the rows")
    for name in options.case or CASES:
        tenth = max(2, round(CASES[name].rows * options.megabytes / DEFAULT_MEGABYTES / 10))
        before = None
        for rows in (tenth, 10 * tenth):
            path = file_of(name, rows)
            size = path.stat().st_size
            described = (name, f"{rows:,}", f"{size / 1e6:,.1f} MB")
            if options.files_only:
                markdown.row(*described)
                continue
            bare = min(time_bare(CASES[name], path) for _ in range(options.repeats))
            times, peaks = zip(
                *(time_upload(path, rows) for _ in range(options.repeats)), strict=True
            )
            seconds, memory = min(times), max(peaks)
            markdown.row(
                *described,
                f"{bare:.2f} s",
                f"{seconds:.2f} s",
                f"{seconds / bare:.1f}x",
                f"{memory / 1e6:,.0f} MB, {memory / size:.1f}x the file",
                f"{seconds / before:.1f}x the time" if before else "",
            )
            before = seconds


if __name__ == "__main__":
    main()
