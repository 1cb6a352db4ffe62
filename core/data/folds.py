"""Seeded ways to divide a table's rows, stratified by class where there are classes."""

import numpy as np

from core.arrays import Longs
from core.data.table import Table
from core.errors import InvalidInput

# Each fold is a whole fit, so leave-one-out costs the square of the rows.
MAX_FOLDS = 20_000


def check_fold_count(folds: int, rows: int, pointer: str) -> None:
    if rows < folds:
        raise InvalidInput(
            f"{folds} folds need at least {folds} rows, and there are {rows} to train on. "
            "Ask for fewer folds, or upload more rows.",
            pointer,
        )
    if not 2 <= folds <= MAX_FOLDS:
        raise InvalidInput(
            f"Cross-validation takes from 2 to {MAX_FOLDS:,} folds, not {folds:,}. "
            'Try {"folds": 10}.',
            pointer,
        )


def assign_folds(table: Table, folds: int, seed: int) -> Longs:
    """Give each row a fold from 0. Fold sizes differ by one at most, and so do class counts."""
    assignment = np.empty(len(table), np.int64)
    assignment[_shuffled_by_class(table, seed)] = np.arange(len(table)) % folds
    return assignment


def hold_out(table: Table, share: float, seed: int) -> tuple[Table, Table]:
    """Divide the table into training rows and `share` of held-out rows, in their own order."""
    count = round(share * len(table))
    if not 0 < count < len(table):
        raise InvalidInput(
            f"Holding out {share} of {len(table)} rows leaves one side empty. "
            "Choose a share nearer to 0.3.",
            "/validation/holdout",
        )
    evenly_spaced = (2 * np.arange(count) + 1) * len(table) // (2 * count)
    held = np.zeros(len(table), np.bool_)
    held[_shuffled_by_class(table, seed)[evenly_spaced]] = True
    return table.take(np.flatnonzero(~held)), table.take(np.flatnonzero(held))


def _shuffled_by_class(table: Table, seed: int) -> Longs:
    rows = np.random.default_rng(seed).permutation(len(table))
    if table.target.task == "regression":
        return rows
    return rows[np.argsort(table.outcomes[rows].astype(np.uint16), kind="stable")]
