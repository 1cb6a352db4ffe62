"""The tree at `min_cp`, on all the rows or on those of one fold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Indexes, Longs, sum_by
from core.data.table import Table
from core.errors import InvalidInput
from core.growth.exact.grower import grow
from core.growth.exact.workspace import Grown, Limits, Problem
from core.learners.cart.pruning import complexities, prune_nodes, splits_kept
from core.learners.cart.scores import NodeScores, score_nodes
from core.model.model import Decision, Model
from core.model.tree import MAX_TREE_CELLS, ClassLeaves, Tree, ValueLeaves, node_totals


class FullTree(NamedTuple):
    model: Model
    complexity: Floats  # per node
    risk: Floats


@dataclass(frozen=True)
class Grower:
    table: Table
    problem: Problem
    limits: Limits  # for all the rows
    decision: Decision
    root_risk: float
    min_cp: float
    fold_of_row: Longs

    def run(self, fold: int | None) -> tuple[FullTree | None, NodeScores]:
        """Grow the tree itself and score its own rows, or a fold's tree and score the fold."""
        if fold is None:
            full = self._grow(np.ones(len(self.table), np.bool_), self.limits, self.root_risk)
            full = _missing_go_with_most_rows(full)
            return full, score_nodes(full.model, full.complexity, self.table)
        training = self.fold_of_row != fold
        # As in rpart, a fold's cp is a share of the whole root risk, scaled to the fold's weight.
        share = self.table.weights[training].sum() / self.table.weights.sum()
        limits = self.limits._replace(min_risk=self.limits.min_risk * share, lazy_surrogates=True)
        model, complexity, _ = self._grow(training, limits, self.root_risk * share)
        return None, score_nodes(
            model, complexity, self.table.take(np.flatnonzero(~training)), fold
        )

    def _grow(self, training: Flags, limits: Limits, unit: float) -> FullTree:
        grown, rows = grow(self.problem, limits, training)
        complexity = complexities(grown.nodes.right, grown.risk, unit)
        is_split = splits_kept(complexity, self.min_cp)
        nodes, node_kept, rule_kept = prune_nodes(grown.nodes, is_split)
        self._check_size(len(nodes.right))
        is_leaf = node_kept & ~is_split
        tree = Tree(
            nodes,
            self._leaves(grown, is_leaf, rows),
            None if (self.table.weights == 1).all() else grown.rows[is_leaf].astype(np.float64),
            grown.gain[rule_kept],
            grown.agreement[rule_kept],
        )
        model = Model("cart", self.table.features, self.table.target, (tree,), self.decision)
        return FullTree(model, (complexity * is_split)[node_kept], grown.risk[node_kept])

    def _leaves(self, grown: Grown, is_leaf: Flags, rows: Indexes) -> ValueLeaves | ClassLeaves:
        classes, sizes = len(self.table.target.classes), grown.rows[is_leaf]
        if not classes:
            return ValueLeaves(grown.weight[is_leaf], grown.mean[is_leaf])
        first_cell = np.repeat(np.arange(len(sizes)) * classes, sizes)
        cell = first_cell + self.table.outcomes[rows].astype(np.int64)
        counts = sum_by(cell, self.table.weights[rows], len(sizes) * classes)
        return ClassLeaves.from_counts(counts.reshape(-1, classes))

    def _check_size(self, nodes: int) -> None:
        if nodes * max(len(self.table.target.classes), 1) > MAX_TREE_CELLS:
            raise InvalidInput(
                f"The tree has {nodes:,} nodes, and nodes times classes may be at most "
                f"{MAX_TREE_CELLS:,}. Raise min_cp or min_leaf.",
                "/learner/min_cp",
            )


def _missing_go_with_most_rows(full: FullTree) -> FullTree:
    """rpart's majority is by weight while it grows, and by the children's rows when it predicts."""
    (tree,) = full.model.trees
    right, rows = tree.nodes.right, node_totals(tree).rows
    splits = np.flatnonzero(right)
    lead = rows[splits + 1] - rows[right[splits]]
    tree.nodes.missing_left[splits[lead != 0]] = lead[lead != 0] > 0
    return full
