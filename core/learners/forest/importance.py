"""How much worse a tree does on rows it has not seen when one feature is shuffled among them."""

import numpy as np

from core.arrays import Floats, Longs
from core.data.table import Table
from core.growth.binned.bins import BinnedTable
from core.kernels import helper, int64, kernel
from core.model.coding import Codes
from core.predict.layout import Layout
from core.predict.walk import BLOCK, Walkers, walk

# Each tree takes a fresh sample of its unseen rows, so that rows times features stays bounded.
_WALKS_PER_TREE = 40_000
_FEWEST_ROWS = 64


def permutation_losses(
    layout: Layout,
    answers: Floats,
    features: Longs,
    table: Table,
    binned: BinnedTable,
    unseen: Longs,
    random: np.random.Generator,
) -> Floats:
    """The rise in error, or squared error, for each feature. `answers` is by slot."""
    count = min(len(unseen), max(_FEWEST_ROWS, _WALKS_PER_TREE // max(len(features), 1)))
    rows = unseen[random.choice(len(unseen), count, replace=False)]
    weights = table.weights[rows]
    columns = np.column_stack([features, binned.coding.right_column[features]])
    rises, by_feature = np.zeros(len(features)), np.zeros(len(table.features))
    _add_rises(
        layout,
        answers,
        bool(table.target.classes),
        columns,
        binned.by_row.take(rows, axis=0),
        np.column_stack([table.outcomes[rows], weights / weights.sum()]),
        rises,
        Walkers.new(),
    )
    by_feature[features] = rises
    return by_feature


@kernel
def _add_rises(
    layout: Layout,
    answers: Floats,
    classes: bool,
    columns: Longs,
    codes: Codes,
    truth: Floats,
    rises: Floats,
    walkers: Walkers,
) -> None:
    """The rows are in random order, so passing each one's value to the next is a shuffle."""
    intact = _loss(layout, answers, classes, codes, truth, walkers)
    for at in range(len(columns)):
        own, second = columns[at, 0], columns[at, 1]
        _rotate(codes, own, second)
        rises[at] = _loss(layout, answers, classes, codes, truth, walkers) - intact
        _rotate(codes[::-1], own, second)


@helper
def _rotate(codes: Codes, own: int, second: int) -> None:
    passed = codes[-1, own], codes[-1, second]
    for row in range(len(codes)):
        held = codes[row, own], codes[row, second]
        codes[row, own], codes[row, second] = passed
        passed = held


@helper
def _loss(
    layout: Layout, answers: Floats, classes: bool, codes: Codes, truth: Floats, walkers: Walkers
) -> float:
    """`truth` has each row's outcome and share of the weight."""
    loss = 0.0
    for low in range(0, len(codes), BLOCK):
        walk(layout, int64(0), codes[low : low + BLOCK], walkers)
        block = truth[low : low + BLOCK]
        for row in range(len(block)):
            error = answers[walkers.slot[row]] - block[row, 0]
            loss += block[row, 1] * (error != 0 if classes else error * error)
    return loss
