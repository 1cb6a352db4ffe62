"""The survey's tables: two real ones that no other benchmark uses, and six awkward shapes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.tables import BenchmarkTable, r_table

TARGET = "y"


class Shape(NamedTuple):
    make: Callable[[int], pl.DataFrame]
    rows: int  # of the smaller size; the larger has ten times as many
    every_validation: bool = False
    rounds: int | None = None  # of boosting, where early stopping would take minutes on both sides

    def table(self, name: str, rows: int) -> BenchmarkTable:
        return BenchmarkTable(f"survey-{name}-{rows}", TARGET, partial(self.make, rows))


def loans(rows: int) -> pl.DataFrame:
    """Lending Club's interest rates, from what was known of the borrower."""
    table = r_table("openintro", "loans_full_schema").head(rows)
    known = table.select(table.columns[1 : table.columns.index("interest_rate") + 1])
    varied = [cells for cells in known if cells.drop_nulls().n_unique() > 1]
    return pl.DataFrame(varied).rename({"interest_rate": TARGET})


def census(rows: int) -> pl.DataFrame:
    """Whether a mother in the 1980 US census had more than two children."""
    return r_table("AER", "Fertility").head(rows).rename({"morekids": TARGET})


def _numbers(rows: int, columns: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Skewed features, and a noisy score to which the first five contribute."""
    random = np.random.default_rng(9)
    values = random.gamma(2, 1, (columns, rows)).round(4)
    score = np.log1p(values[0]) * values[1] - abs(values[2] - 2) + (values[3] > values[4])
    frame = pl.DataFrame({f"x{at}": column for at, column in enumerate(values)})
    return frame, score + random.standard_normal(rows)


def _two_classes(frame: pl.DataFrame, score: np.ndarray) -> pl.DataFrame:
    return frame.with_columns(pl.Series(TARGET, np.where(score > np.median(score), "yes", "no")))


def columns(rows: int) -> pl.DataFrame:
    return _two_classes(*_numbers(rows, 5_000))


def classes(rows: int) -> pl.DataFrame:
    frame, score = _numbers(rows, 10)
    band = score.argsort().argsort() * 10 // rows * 10 + (frame["x5"].rank() - 1) * 10 // rows
    return frame.with_columns(pl.Series(TARGET, [f"class {int(each)}" for each in band]))


def levels(rows: int) -> pl.DataFrame:
    (frame, score), random = _numbers(rows, 8), np.random.default_rng(1)
    shop = random.permutation(rows) % 10_000
    frame = frame.with_columns(shop="shop " + pl.Series(shop).cast(pl.String))
    return _two_classes(frame, score + random.standard_normal(10_000)[shop])


def missing(rows: int) -> pl.DataFrame:
    (frame, score), random = _numbers(rows, 20), np.random.default_rng(1)
    gapped = [pl.when(pl.Series(random.random(rows) > 0.6)).then(name) for name in frame.columns]
    return _two_classes(frame.select(gapped), score)


def sorted_rows(rows: int) -> pl.DataFrame:
    frame, score = _numbers(rows, 20)
    return frame.with_columns(pl.Series(TARGET, score)).sort("x0", TARGET)


def ties(rows: int) -> pl.DataFrame:
    frame, score = _numbers(rows, 20)
    return _two_classes(frame.select((pl.all() // 2).clip(0, 2).cast(pl.Int64)), score)


SHAPES = {
    "loans": Shape(loans, 1_000, every_validation=True),
    "census": Shape(census, 25_000),
    "columns": Shape(columns, 200, rounds=10),
    "classes": Shape(classes, 2_000, rounds=20),
    "levels": Shape(levels, 20_000, rounds=100),
    "missing": Shape(missing, 10_000),
    "sorted": Shape(sorted_rows, 10_000),
    "ties": Shape(ties, 10_000),
}
