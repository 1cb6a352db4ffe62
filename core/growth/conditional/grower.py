"""Grow one tree depth first, until no feature is significantly related to the target."""

from collections.abc import Callable

from core.arrays import Flags, Indexes
from core.growth.conditional.association import target_df
from core.growth.conditional.samples import observe
from core.growth.conditional.selection import NEARLY, find_split
from core.growth.conditional.surrogates import find_surrogates
from core.growth.conditional.workspace import Room
from core.growth.criteria import TIE
from core.growth.exact.depth_first import grow_with, open_node, push_children
from core.growth.exact.placing import apply_split, place_missing
from core.growth.exact.workspace import Grown, Limits, Problem, Work
from core.kernels import kernel


def grow(
    problem: Problem,
    limits: Limits,
    alpha: float,
    room: Room,
    training: Flags,
    check_size: Callable[[int], None],
) -> tuple[Grown, Indexes]:
    """`min_split` and `min_leaf` count weight here. Nothing is pruned, so `check_size` is told
    the number of nodes as it rises, and can end a tree that would be too large.
    """

    def step(work: Work, grown: Grown, node: int, pending: int, levels: int) -> tuple[int, int]:
        node, pending = _grow_while_room(
            problem, limits, alpha, room, work, grown, node, pending, levels
        )
        check_size(node)
        return node, pending

    return grow_with(step, problem, limits, training)


@kernel
def _grow_while_room(
    problem: Problem,
    limits: Limits,
    alpha: float,
    room: Room,
    work: Work,
    grown: Grown,
    node: int,
    pending: int,
    levels_per_node: int,
) -> tuple[int, int]:
    nodes = grown.nodes
    while pending:
        low, high, held_low, held_high, depth, parent = work.stack[pending - 1]
        if not open_node(nodes, node, parent, limits.surrogates, levels_per_node):
            break
        pending -= 1
        rows, held_out = work.rows[low:high], work.held_out[held_low:held_high]
        outcomes = room.outcomes[: len(rows)]
        for position in range(len(rows)):
            work.pull[position] = problem.weights[rows[position]]
            outcomes[position] = problem.outcomes[rows[position]]
        weight, grown.mean[node] = observe(room.sample, work.pull, outcomes, rows[:0])
        grown.rows[node], grown.weight[node] = len(rows), weight
        if (
            weight >= limits.min_split * NEARLY
            and depth < limits.max_depth
            and target_df(room.sample)
            and find_split(problem, limits, alpha, work, room, rows, low, grown, node)
        ):
            split = apply_split(problem, limits, work, rows, low, held_out, nodes, node)
            nodes.missing_left[node] = split.balance > TIE * split.placed
            if split.wants_surrogates:
                most = limits.surrogates
                find_surrogates(problem, work, room, rows, low, split, most, grown, node)
            place_missing(problem, work.goes_right, rows, split.missing, nodes, node)
            # Surrogates can tip the balance, and in prediction party follows the heavier child.
            balance = split.balance
            for position in split.missing:
                balance += problem.weights[rows[position]] * (1 - 2 * work.goes_right[position])
            nodes.missing_left[node] = balance > TIE * weight
            push_children(problem, work, nodes, node, pending)
            pending += 2
        node += 1
    return node, pending
