"""From a table to what exact growth reads, and from grown nodes back to leaves."""

import numpy as np

from core.arrays import Flags, Floats, Indexes, Ints, sum_by
from core.data.table import Table
from core.errors import InvalidInput
from core.growth.exact.sorted_rows import sort_column
from core.growth.exact.workspace import Grown
from core.model.tree import MAX_TREE_CELLS, ClassLeaves, ValueLeaves
from core.tasks import Tasks


def sorted_features(table: Table, tasks: Tasks) -> tuple[Floats, Indexes, Ints]:
    """The first three fields of a Problem."""
    order = np.empty(table.values.shape, np.uint32)
    columns = tasks.local().map(sort_column, table.values, range(len(order)))
    for feature, column in enumerate(columns):
        order[feature] = column
    level_counts = [len(f.levels) * (f.kind == "categorical") for f in table.features]
    return table.values, order, np.array(level_counts, np.int32)


def leaves_of(
    table: Table, grown: Grown, is_leaf: Flags, rows: Indexes
) -> tuple[ValueLeaves | ClassLeaves, Floats | None]:
    """A Tree's `leaves` and `leaf_rows`, from the training rows in the order of the leaves."""
    classes, sizes = len(table.target.classes), grown.rows[is_leaf]
    leaf_rows = None if (table.weights == 1).all() else sizes.astype(np.float64)
    if not classes:
        return ValueLeaves(grown.weight[is_leaf], grown.mean[is_leaf]), leaf_rows
    first_cell = np.repeat(np.arange(len(sizes)) * classes, sizes)
    cell = first_cell + table.outcomes[rows].astype(np.int64)
    counts = sum_by(cell, table.weights[rows], len(sizes) * classes)
    return ClassLeaves.from_counts(counts.reshape(-1, classes)), leaf_rows


def check_size(table: Table, nodes: int, remedy: str, pointer: str) -> None:
    if nodes * max(len(table.target.classes), 1) > MAX_TREE_CELLS:
        raise InvalidInput(
            f"The tree reaches {nodes:,} nodes, and nodes times classes may be at most "
            f"{MAX_TREE_CELLS:,}. {remedy}",
            pointer,
        )
