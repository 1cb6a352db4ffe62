"""The tree at `min_cp`, on all the rows or on those of one fold."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Longs
from core.data.table import Table
from core.growth.exact.grower import grow
from core.growth.exact.tables import check_size, leaves_of
from core.growth.exact.workspace import Limits, Problem
from core.learners.cart.pruning import complexities, splits_kept
from core.learners.cart.scores import NodeScores, score_nodes
from core.model.decision import Decision
from core.model.model import Model
from core.model.subtrees import prune, prune_nodes
from core.model.tree import Tree, node_totals
from core.predict.predictor import Predictions, Predictor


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
        model, complexity, _ = self._grow_fold(fold)
        return None, score_nodes(model, complexity, self._held(fold), fold)

    def predict(self, fold_and_cp: tuple[int, float]) -> Predictions:
        """A fold's rows, by its tree pruned at a cp."""
        fold, cp = fold_and_cp
        model, complexity, _ = self._grow_fold(fold)
        pruned = replace(model, trees=(prune(model.trees[0], splits_kept(complexity, cp)),))
        return Predictor(pruned).predict(self._held(fold).values)

    def _held(self, fold: int) -> Table:
        return self.table.take(np.flatnonzero(self.fold_of_row == fold))

    def _grow_fold(self, fold: int) -> FullTree:
        training = self.fold_of_row != fold
        # As in rpart, a fold's cp is a share of the whole root risk, scaled to the fold's weight.
        share = self.table.weights[training].sum() / self.table.weights.sum()
        limits = self.limits._replace(min_risk=self.limits.min_risk * share, lazy_surrogates=True)
        return self._grow(training, limits, self.root_risk * share)

    def _grow(self, training: Flags, limits: Limits, unit: float) -> FullTree:
        grown, rows = grow(self.problem, limits, training)
        complexity = complexities(grown.nodes.right, grown.risk, unit)
        is_split = splits_kept(complexity, self.min_cp)
        nodes, node_kept, rule_kept = prune_nodes(grown.nodes, is_split)
        check_size(self.table, len(nodes.right), "Raise min_cp or min_leaf.", "/learner/min_cp")
        is_leaf = node_kept & ~is_split
        tree = Tree(
            nodes,
            *leaves_of(self.table, grown, is_leaf, rows),
            grown.gain[rule_kept],
            grown.agreement[rule_kept],
        )
        model = Model("cart", self.table.features, self.table.target, (tree,), self.decision)
        return FullTree(model, (complexity * is_split)[node_kept], grown.risk[node_kept])


def _missing_go_with_most_rows(full: FullTree) -> FullTree:
    """rpart's majority is by weight while it grows, and by the children's rows when it predicts."""
    (tree,) = full.model.trees
    right, rows = tree.nodes.right, node_totals(tree).rows
    splits = np.flatnonzero(right)
    lead = rows[splits + 1] - rows[right[splits]]
    tree.nodes.missing_left[splits[lead != 0]] = lead[lead != 0] > 0
    return full
