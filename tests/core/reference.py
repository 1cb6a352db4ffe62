"""The models fitted in R, as tables and learners of ours."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from core.data.spec import Feature, Target
from core.data.table import Table
from core.tasks import Tasks
from core.training import train

REFERENCE = Path(__file__).parent.parent / "reference"


def case_names(method):
    return sorted(path.stem for path in (REFERENCE / "cases").glob(f"{method}_*.json"))


def load_case(name):
    return json.loads((REFERENCE / "cases" / f"{name}.json").read_text())


def features_of(case):
    return tuple(
        Feature(f["name"], f["kind"], tuple(f.get("levels", ()))) for f in case["features"]
    )


def encode_cells(cells, levels):
    if levels:
        return [np.nan if cell is None else levels.index(cell) for cell in cells]
    return [np.nan if cell is None else float(cell) for cell in cells]


def values_of(case, rows):
    return np.array(
        [encode_cells([row[f.name] for row in rows], f.levels) for f in features_of(case)], float
    )


def table_of(case, part="train_rows"):
    frame = pl.read_csv(REFERENCE / "data" / f"{case['dataset']}.csv", infer_schema=False)
    rows = frame[case[part]].to_dicts()
    target = Target(case["target"], case["task"], tuple(case["classes"] or ()))
    outcomes = encode_cells([row[target.name] for row in rows], target.classes)
    weights = (part == "train_rows" and case["weights"]) or np.ones(len(rows))
    return Table(
        features_of(case),
        target,
        values_of(case, rows),
        np.array(outcomes, float),
        np.array(weights, float),
    )


def same_sides(rule, theirs):
    """Check that our rule is R's, and say whether both call the same side left."""
    assert rule.left.feature == theirs["feature"]
    if "threshold" in theirs:
        assert rule.left.value == pytest.approx(theirs["threshold"], rel=1e-8, abs=1e-10)
        return rule.left.operator == theirs["left_if"]
    ours = [set(rule.left.value), set(rule.right.value)]
    wanted = [set(theirs["left_levels"]), set(theirs["right_levels"])]
    assert ours in (wanted, wanted[::-1])
    return ours == wanted


def fit(table, learner, validation=None, seed=0, threads=1):
    with ThreadPoolExecutor(threads) as executor:
        return train(table, learner, validation, seed, Tasks(executor, threads=threads))
