from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from core.data.spec import Feature, Target
from core.data.table import Table
from core.evaluate.cautions import cautions

DATA = Path(__file__).parent.parent / "reference" / "data"
ROWS = 5000
NOISE, AMOUNT = np.random.default_rng(0).standard_normal((2, ROWS))
CLASS = np.where(AMOUNT > 0, "yes", "no")
RARE = np.where(AMOUNT > 2.5, "yes", "no")


def table_of(frame, target):
    """Text is categorical."""
    frame = frame.drop_nulls(target)
    coded = frame.with_columns(pl.col(pl.String).rank("dense") - 1).cast(pl.Float64)
    features = tuple(
        Feature(name, "categorical" if dtype == pl.String else "numeric")
        for name, dtype in frame.drop(target).schema.items()
    )
    classes = tuple(frame[target].unique().sort()) if frame[target].dtype == pl.String else ()
    spec = Target(target, "classification" if classes else "regression", classes)
    values = np.ascontiguousarray(coded.drop(target).to_numpy().T)
    return Table(features, spec, values, coded[target].to_numpy(), np.ones(len(frame)))


def leaks(frame, target="y"):
    return [each.column for each in cautions(table_of(frame, target)) if each.code == "leak"]


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (AMOUNT, CLASS),
        (AMOUNT, RARE),
        (np.where(NOISE > 2.4, "unknown", CLASS), CLASS),
        (np.where(CLASS == "yes", NOISE, np.nan), CLASS),
        (np.where(RARE == "yes", NOISE, np.nan), RARE),
        (np.arange(ROWS) % 100, (np.arange(ROWS) % 100).astype(str)),
        (AMOUNT + NOISE / 20, AMOUNT + 1e12),
        (AMOUNT, np.exp(9 * AMOUNT)),
        ((3 * AMOUNT).round().astype(str), AMOUNT),
        (np.where(CLASS == "yes", 1, np.nan), 100 * (CLASS == "yes") + NOISE),
    ],
)
def test_a_leak_is_named(x, y):
    assert leaks(pl.DataFrame({"noise": NOISE, "x": x, "y": y})) == ["x"]


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([f"{row:05}" for row in range(ROWS)], np.sort(CLASS)),
        ([f"{row // 2:05}" for row in range(ROWS)], np.sort(AMOUNT)),
        (np.zeros(ROWS), np.sort(CLASS)),
        (AMOUNT[:20], CLASS[:20]),
        (NOISE, RARE),
        (AMOUNT, np.where(np.sort(AMOUNT)[-3] < AMOUNT, "yes", "no")),
        (AMOUNT + NOISE / 3, CLASS),
        (AMOUNT + NOISE / 3, AMOUNT),
        (NOISE, np.arange(ROWS) == 7),
    ],
)
def test_no_false_alarm(x, y):
    assert leaks(pl.DataFrame({"x": x, "y": y})) == []


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("airquality", "ozone"),
        ("cps1985", "wage"),
        ("credit_default", "default"),
        ("credit_scoring", "status"),
        ("diamonds", "price"),
        ("hmda", "deny"),
        ("house_votes", "party"),
        ("mpg", "hwy"),
        ("penguins", "species"),
        ("titanic", "survived"),
    ],
)
def test_strong_predictors_of_real_tables_are_no_leaks(name, target):
    assert leaks(pl.read_csv(DATA / f"{name}.csv", infer_schema_length=None), target) == []


def test_imbalance_gives_the_counts_unless_weights_undo_it():
    table = table_of(pl.DataFrame({"x": NOISE, "y": ["no"] * 4950 + ["yes"] * 50}), "y")
    (notice,) = cautions(table)
    assert (notice.code, notice.column) == ("imbalance", "y")
    assert "'no' (4,950 rows) outweighs 'yes' (50) by 99 to 1" in notice.detail
    assert cautions(replace(table, weights=1 + 98 * table.outcomes)) == []
