"""The arrays in which a team grows boosted trees."""

from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Indexes, Ints, Longs
from core.growth.binned.bins import BinnedTable
from core.growth.binned.gradients import Objective
from core.growth.binned.splits import Bins, SideLimits, Split, Sums
from core.growth.binned.team import new_signals
from core.growth.binned.tree_buffer import TreeBuffer
from core.kernels import inline

# The columns of `Frontier.links`.
LEFT_CHILD, DEPTH, HISTOGRAM = range(3)
# The entries of `State.orders`, which tell the members what the next step is about.
STEP, SCORE, SAMPLE_SEED, NODE, SMALLER, LARGER, NODE_COUNT = range(7)
NOBODY = -1


class Settings(NamedTuple):
    max_leaves: int
    max_depth: int
    limits: SideLimits
    subsample: float
    count_bits: int


class Shards(NamedTuple):
    """Each member keeps the same stretch of the table's rows, in its own cache."""

    start: Longs
    rows: Indexes  # within a stretch: the sample, then the rows that only follow the splits
    spare: Indexes
    ranges: Longs  # [member, node, sample or others, from or to]
    largest: Floats  # [member, pull or curvature]
    histogram: Longs  # [member, 2 * bin]
    first_feature: Longs  # each member also searches a stretch of the features
    bins: Bins  # each array with a leading axis for the member
    splits: Floats  # [member, smaller or larger child]: the best found, as in `store`
    listed: Ints


class Frontier(NamedTuple):
    """The tree in hand. Its nodes are numbered as they are made, with siblings side by side."""

    links: Longs
    sums: Floats  # [node, weight or response or rows]
    splits: Floats  # of a leaf, the best on offer
    listed: Ints
    value: Floats  # what a leaf adds to the score
    histograms: Longs  # one per leaf
    marks: Flags
    stack: Longs
    leaf_order: Longs  # the leaves in preorder


class State(NamedTuple):
    binned: BinnedTable
    first_bin: Longs  # per feature
    objective: Objective
    rounded: Longs
    settings: Settings
    shards: Shards
    frontier: Frontier
    tree: TreeBuffer
    orders: Longs
    signals: Longs

    @staticmethod
    def new(binned: BinnedTable, objective: Objective, settings: Settings, members: int) -> "State":
        coding, rows, leaves = binned.coding, len(objective.outcomes), settings.max_leaves
        first_bin = np.append(0, np.cumsum(coding.code_counts))
        codes, entries, nodes = (
            int(coding.code_counts.max()),
            2 * first_bin[-1] + 16,
            2 * leaves - 1,
        )
        levels = int(coding.code_counts[coding.categorical].max(initial=0))
        even_bins = np.arange(members + 1) * first_bin[-1] / members
        middles = (first_bin[1:] + first_bin[:-1]) / 2
        shards = Shards(
            np.arange(members + 1) * rows // members,
            np.empty(rows, np.uint32),
            np.empty(rows + members, np.uint32),
            np.empty((members, nodes + 2, 2, 2), np.int64),
            np.empty((members, 16)),
            np.zeros((members, entries), np.int64),
            np.searchsorted(middles, even_bins),
            Bins.with_room(codes, (members,)),
            np.empty((members, 2, 16)),
            np.empty((members, 2, levels), np.int32),
        )
        frontier = Frontier(
            np.empty((nodes, 3), np.int64),
            np.zeros((nodes, 3)),
            np.empty((nodes, 7)),
            np.empty((nodes, levels), np.int32),
            np.empty(nodes),
            np.empty((leaves, entries), np.int64),
            np.zeros(codes, np.bool_),
            np.empty((leaves + 1, 2), np.int64),
            np.empty(leaves, np.int64),
        )
        return State(
            binned,
            first_bin,
            objective,
            np.empty(2 * rows, np.int64),
            settings,
            shards,
            frontier,
            TreeBuffer.with_room(leaves, leaves * levels),
            np.zeros(7, np.int64),
            new_signals(members),
        )


@inline
def bins_of(shards: Shards, member: int) -> Bins:
    totals, spare, key, order = shards.bins
    return Bins(totals[member], spare[member], key[member], order[member])


@inline
def store(split: Split, row: Floats) -> None:
    row[0], row[1], row[2], row[3] = split.gain, split.feature, split.cut, split.missing_left
    row[4], row[5], row[6] = split.left


@inline
def stored(row: Floats) -> Split:
    return Split(row[0], int(row[1]), int(row[2]), row[3] != 0, Sums(row[4], row[5], row[6]))
