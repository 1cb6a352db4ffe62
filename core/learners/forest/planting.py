"""One tree of a forest, from its sample to all that the forest wants to know of it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Indexes, Longs
from core.data.table import Table
from core.explain.describe import gains_by_feature
from core.growth.binned.bins import BinnedTable
from core.growth.binned.random_tree import Shape, grow_random_tree
from core.kernels import int64, kernel
from core.learners.forest.importance import permutation_losses
from core.model.coding import Codes
from core.model.tree import ClassLeaves, Tree
from core.model.tree_codec import write_tree
from core.predict.layout import Layout, Shares, lay_out
from core.predict.walk import BLOCK, Walkers, walk


class Sampling(NamedTuple):
    """So many draws from each group of rows: the whole table, or each class."""

    groups: list[Longs]
    draws: int
    replace: bool

    def counts(self, rows: int, random: np.random.Generator) -> Longs:
        drawn = [
            group[random.choice(len(group), self.draws, self.replace, shuffle=False)]
            for group in self.groups
        ]
        return np.bincount(np.concatenate(drawn), minlength=rows)


class Studied(NamedTuple):
    text: bytes  # the tree's line of the document
    output: Floats  # per row of the table, as in Layout
    shares: Shares
    out_of_bag: Flags
    gains: Floats  # per feature
    permutation_losses: Floats | None


@dataclass(frozen=True)
class Planter:
    table: Table
    binned: BinnedTable
    sampling: Sampling
    shape: Shape
    seed: int
    majority: bool
    permute: bool

    def grow(self, index: int) -> Tree:
        return replace(self._grow(self._random(index))[0], gain=None)

    def study(self, index: int) -> Studied:
        """Grow the same tree, and use it while it is at hand."""
        random, table, coding = self._random(index), self.table, self.binned.coding
        tree, node_of_row, out_of_bag = self._grow(random)
        layout, slot_of_node = lay_out(tree, coding, self.majority)
        reached, unseen = slot_of_node[node_of_row], np.flatnonzero(out_of_bag)
        codes = self.binned.by_row.take(unseen, axis=0)
        _find_slots(layout, codes, unseen, reached, Walkers.new())
        gains, losses = gains_by_feature(tree, len(table.features)), None
        if self.permute and len(unseen) > 1:
            answers = layout.output
            if isinstance(tree.leaves, ClassLeaves):
                answers = np.empty(len(layout.slots))
                answers[slot_of_node[tree.is_leaf]] = tree.leaves.commonest()
            used = np.flatnonzero(np.bincount(tree.nodes.rules.feature))
            losses = permutation_losses(layout, answers, used, table, self.binned, unseen, random)
        text = write_tree(replace(tree, gain=None), coding.thresholds)
        return Studied(text, layout.output[reached], layout.shares, out_of_bag, gains, losses)

    def _random(self, index: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, index])

    def _grow(self, random: np.random.Generator) -> tuple[Tree, Indexes, Flags]:
        table, counts = self.table, self.sampling.counts(len(self.table), random)
        classes, weights = len(table.target.classes), counts * table.weights
        grown = grow_random_tree(self.binned, table.outcomes, classes, weights, self.shape, random)
        return *grown, counts == 0


@kernel
def _find_slots(
    layout: Layout, codes: Codes, rows: Longs, reached: Indexes, walkers: Walkers
) -> None:
    for low in range(0, len(rows), BLOCK):
        walk(layout, int64(0), codes[low : low + BLOCK], walkers)
        for at, row in enumerate(rows[low : low + BLOCK]):
            reached[row] = walkers.slot[at]
