"""One tree of a forest, from its sample to all that the forest wants to know of it."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np

from core.arrays import Flags, Floats, Indexes, Longs, sum_by
from core.data.table import Table
from core.explain.describe import gains_by_feature
from core.growth.binned.bins import BinnedTable
from core.growth.binned.random_tree import RandomTrees, Shape
from core.growth.binned.sampling import Sampling
from core.kernels import int64, kernel
from core.learners.forest.importance import permutation_losses
from core.model.coding import Codes
from core.model.intervals import Ruler
from core.model.tree import ClassLeaves, Tree, ValueLeaves
from core.model.tree_codec import write_tree
from core.predict.layout import Layout, Shares, lay_out
from core.predict.walk import BLOCK, Walkers, walk
from core.tasks import Result, Tasks

_ROWS_PER_TASK = 30_000  # times trees; a smaller task costs more to hand over than to do


class Studied(NamedTuple):
    text: bytes  # the tree's line of the document
    output: Floats  # per row of the table, as in Layout
    variance: Floats | None  # in a regression, per row: that of its leaf
    shares: Shares
    out_of_bag: Flags
    gains: Floats  # per feature
    permutation_losses: Floats | None


class _Scratch(threading.local):
    """Each thread's own. A copy on another machine starts empty."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Scratch, ()


@dataclass(frozen=True)
class Planter:
    table: Table
    binned: BinnedTable
    sampling: Sampling
    shape: Shape
    seed: int
    majority: bool
    permute: bool
    ruler: Ruler
    _own: _Scratch = field(default_factory=_Scratch, init=False)

    def plant(
        self, one_tree: Callable[["Planter", int], Result], trees: int, tasks: Tasks
    ) -> Iterator[Result]:
        return tasks.map(one_tree, self, range(trees), _ROWS_PER_TASK // len(self.table))

    def grow(self, index: int) -> Tree:
        return replace(self._grower().grow(self.seed, index), gain=None)

    def study(self, index: int) -> Studied:
        """Grow the same tree, and use it while it is at hand."""
        grower, table, coding = self._grower(), self.table, self.binned.coding
        tree = grower.grow(self.seed, index)
        weights, out_of_bag = grower.weights, grower.weights == 0
        layout, slot_of_node = lay_out(tree, coding, self.majority)
        # The nodes of rows that were not drawn are left from earlier trees, until they are walked.
        reached, unseen = (
            slot_of_node.take(grower.node_of_row, mode="clip"),
            np.flatnonzero(out_of_bag),
        )
        codes = self.binned.by_row.take(unseen, axis=0)
        _find_slots(layout, codes, unseen, reached, Walkers.new())
        gains, losses = gains_by_feature(tree, len(table.features)), None
        if self.permute and len(unseen) > 1:
            answers = layout.output
            if isinstance(tree.leaves, ClassLeaves):
                answers = np.empty(len(layout.slots))
                answers[slot_of_node[tree.is_leaf]] = tree.leaves.commonest()
            used = np.flatnonzero(np.bincount(tree.nodes.rules.feature))
            random = np.random.default_rng([self.seed, index])
            losses = permutation_losses(layout, answers, used, table, self.binned, unseen, random)
        output, variance, spread = layout.output[reached], None, None
        if isinstance(tree.leaves, ValueLeaves):
            leaf_slots = slot_of_node[tree.is_leaf]
            by_slot = sum_by(reached, weights * (table.outcomes - output) ** 2, len(layout.slots))
            spread = self.ruler.spreads(by_slot[leaf_slots] / tree.leaves.weight)
            by_slot[leaf_slots] = (spread * self.ruler.unit) ** 2
            variance, spread = by_slot[reached], spread if spread.any() else None
        text = write_tree(replace(tree, gain=None, spread=spread), coding.thresholds)
        return Studied(text, output, variance, layout.shares, out_of_bag, gains, losses)

    def _grower(self) -> RandomTrees:
        if not hasattr(self._own, "grower"):
            self._own.grower = RandomTrees(self.table, self.binned, self.sampling, self.shape)
        return cast(RandomTrees, self._own.grower)


@kernel
def _find_slots(
    layout: Layout, codes: Codes, rows: Longs, reached: Indexes, walkers: Walkers
) -> None:
    for low in range(0, len(rows), BLOCK):
        walk(layout, int64(0), codes[low : low + BLOCK], walkers)
        for at, row in enumerate(rows[low : low + BLOCK]):
            reached[row] = walkers.slot[at]
