"""Grow boosted trees best leaf first, with a team of threads inside each."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from core.arrays import Flags, Floats, Indexes, Longs
from core.growth.binned.boosting_state import (
    DEPTH,
    HISTOGRAM,
    LARGER,
    LEFT_CHILD,
    NOBODY,
    NODE,
    NODE_COUNT,
    SAMPLE_SEED,
    SCORE,
    SMALLER,
    STEP,
    Frontier,
    Settings,
    Shards,
    State,
    store,
    stored,
)
from core.growth.binned.boosting_steps import (
    DIVIDE,
    FIND_GRADIENTS,
    SEARCH,
    START_ROOT,
    STOP,
    UPDATE,
    do_part,
    units_of,
)
from core.growth.binned.histograms import node_sums
from core.growth.binned.splits import Bins, Split, mark, no_split
from core.growth.binned.team import announce, claim, finish, next_step, wait_for
from core.growth.binned.tree_buffer import TreeBuffer, write_node, write_split
from core.kernels import inline, int64, kernel
from core.model.coding import Coding


class TreeGrower:
    """Call `grow`, decide the leaves' values, then call `add`."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._leaves = state.frontier.leaf_order
        self._bins = Bins(*(part[0] for part in state.shards.bins))

    @contextmanager
    def assisted(self) -> Iterator[None]:
        """Run the other members' threads, which wait by spinning, for the length of a block."""
        members = range(1, len(self._state.shards.histogram))
        threads = [threading.Thread(target=_run, args=(self._state, m)) for m in members]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._lead(STOP)
            for thread in threads:
                thread.join()

    def grow(self, score: int, sample_seed: int) -> tuple[TreeBuffer, Floats]:
        """Return the tree, and its leaves' [curvature, pull, rows]."""
        state = self._state
        state.orders[SCORE], state.orders[SAMPLE_SEED] = score, sample_seed
        self._lead(FIND_GRADIENTS)
        count = _write_in_preorder(state.frontier, state.tree, state.binned.coding, self._bins)
        self._leaves = state.frontier.leaf_order[:count]
        return state.tree, state.frontier.sums[self._leaves]

    def sample_by_leaf(self) -> Iterator[Indexes]:
        shards = self._state.shards
        for leaf in self._leaves:
            yield np.concatenate([shards.rows[low:high] for low, high in shards.ranges[:, leaf, 0]])

    def add(self, values: Floats) -> None:
        self._state.frontier.value[self._leaves] = values
        self._lead(UPDATE)

    def _lead(self, first_step: int) -> None:
        self._state.orders[STEP] = first_step
        _run(self._state, 0)


@kernel
def _run(state: State, me: int) -> None:
    """The leader, member 0, takes steps from the one ordered until none follows; others assist."""
    signals, step = state.signals, int64(0)
    while True:
        step = next_step(signals, step) if me else announce(signals)
        if state.orders[STEP] == STOP:
            return
        members = range(me, me + 1 if me else len(state.shards.histogram))
        for member in members:
            if claim(signals, member, step):
                do_part(state, member)
                finish(signals, member, step)
        if me == 0:
            for member in members:
                wait_for(signals, member, step)
            if not _order_next_step(state):
                return


@inline
def _order_next_step(state: State) -> bool:
    frontier, orders = state.frontier, state.orders
    links, step = frontier.links, orders[STEP]
    if step == UPDATE:
        return False
    if step == FIND_GRADIENTS:
        orders[STEP], orders[SMALLER], orders[LARGER], orders[NODE_COUNT] = START_ROOT, 0, NOBODY, 1
        links[0, LEFT_CHILD], links[0, DEPTH], links[0, HISTOGRAM] = NOBODY, 0, 0
        return True
    if step != SEARCH and orders[SMALLER] != NOBODY:
        orders[STEP] = SEARCH
        return True
    categorical = state.binned.coding.categorical
    if step == SEARCH:
        _keep_best(state.shards, frontier, orders, categorical)
    if orders[NODE_COUNT] == 1:
        first_feature = frontier.histograms[0, : 2 * state.first_bin[1]]
        root = node_sums(first_feature, units_of(state.shards, state.settings))
        frontier.sums[0, 0], frontier.sums[0, 1], frontier.sums[0, 2] = root
    else:
        _mark_levels(frontier, orders[NODE], categorical, False)
    node, gain = NOBODY, 0.0
    for leaf in range(orders[NODE_COUNT]):
        if links[leaf, LEFT_CHILD] == NOBODY and frontier.splits[leaf, 0] > gain:
            node, gain = leaf, frontier.splits[leaf, 0]
    if node == NOBODY or orders[NODE_COUNT] == len(links):
        return False
    orders[STEP], orders[NODE] = DIVIDE, node
    _add_children(frontier, orders, state.settings)
    _mark_levels(frontier, orders[NODE], categorical, True)
    return True


@inline
def _add_children(frontier: Frontier, orders: Longs, settings: Settings) -> None:
    node, left = orders[NODE], orders[NODE_COUNT]
    links, sums, split = frontier.links, frontier.sums, stored(frontier.splits[node])
    links[node, LEFT_CHILD], orders[NODE_COUNT] = left, left + 2
    for column in range(3):
        sums[left, column] = split.left[column]
        sums[left + 1, column] = sums[node, column] - split.left[column]
    for child in range(left, left + 2):
        links[child, LEFT_CHILD], links[child, DEPTH] = NOBODY, links[node, DEPTH] + 1
        store(no_split(), frontier.splits[child])
    # Only the smaller child is added up; the larger keeps what that leaves of the parent's.
    smaller = left + (sums[left + 1, 2] < sums[left, 2])
    larger = 2 * left + 1 - smaller
    links[smaller, HISTOGRAM], links[larger, HISTOGRAM] = (left + 1) // 2, links[node, HISTOGRAM]
    may_split = (
        left + 2 < len(links)
        and links[left, DEPTH] < settings.max_depth
        and sums[larger, 2] >= 2 * settings.limits.rows
    )
    orders[SMALLER], orders[LARGER] = smaller if may_split else NOBODY, larger


@inline
def _listed_count(split: Split, categorical: Flags) -> int:
    return split.cut if categorical[split.feature] else 0


@inline
def _mark_levels(frontier: Frontier, node: int, categorical: Flags, value: bool) -> None:
    count = _listed_count(stored(frontier.splits[node]), categorical)
    mark(frontier.listed[node, :count], frontier.marks, value)


@inline
def _keep_best(shards: Shards, frontier: Frontier, orders: Longs, categorical: Flags) -> None:
    """Members are in the order of their features, so the earlier feature wins a tie."""
    for child in range(1 if orders[LARGER] == NOBODY else 2):
        node, best = orders[LARGER if child else SMALLER], 0
        for member in range(len(shards.splits)):
            if shards.splits[member, child, 0] > shards.splits[best, child, 0]:
                best = member
        split = stored(shards.splits[best, child])
        store(split, frontier.splits[node])
        for at in range(_listed_count(split, categorical)):
            frontier.listed[node, at] = shards.listed[best, child, at]


@kernel
def _write_in_preorder(frontier: Frontier, tree: TreeBuffer, coding: Coding, bins: Bins) -> int:
    """Return the number of leaves."""
    stack = frontier.stack
    stack[0, 0], stack[0, 1] = 0, -1
    place, pending, leaves = int64(0), 1, 0
    while pending:
        pending -= 1
        node, left = stack[pending, 0], frontier.links[stack[pending, 0], LEFT_CHILD]
        write_node(tree.nodes, place, stack[pending, 1])
        if left == NOBODY:
            frontier.leaf_order[leaves] = node
            leaves += 1
        else:
            split = stored(frontier.splits[node])
            listed = frontier.listed[node, : _listed_count(split, coding.categorical)]
            write_split(tree, place, split, listed, coding, bins)
            stack[pending, 0], stack[pending, 1] = left + 1, place
            stack[pending + 1, 0], stack[pending + 1, 1] = left, -1
            pending += 2
        place += 1
    return leaves
