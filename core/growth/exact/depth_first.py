"""Growing depth first over sorted rows, whatever chooses the splits.

A kernel cannot allocate, so it grows nodes until its arrays are full and is then called again.
"""

from collections.abc import Callable

import numpy as np

from core.arrays import Flags, Indexes
from core.growth.exact.sorted_rows import SPENT, divide_order, divide_rows
from core.growth.exact.workspace import Grown, Limits, Problem, Work
from core.kernels import helper, int64
from core.model.routing import RIGHT, node_side
from core.model.tree import Nodes

_FIRST_ROOM = 1024

# From the numbers of nodes made and on the stack, and the most levels in a node's rules, to the
# new numbers of nodes made and on the stack.
GrowWhileRoom = Callable[[Work, Grown, int, int, int], tuple[int, int]]


def grow_with(
    grow_while_room: GrowWhileRoom, problem: Problem, limits: Limits, training: Flags
) -> tuple[Grown, Indexes]:
    """Return the tree, and the training rows in the order of its leaves."""
    work, grown = Work.for_rows(problem, limits, training), Grown.empty()
    rules_per_node = 1 + limits.surrogates
    levels_per_node = int(np.sort(problem.level_counts)[-rules_per_node:].sum())
    count, pending = 0, 1
    while pending:
        rules = int(grown.nodes.rule_start[count])
        levels = int(grown.nodes.rules.level_start[rules])
        grown = grown.resized(
            2 * count + _FIRST_ROOM,
            2 * rules + _FIRST_ROOM + rules_per_node,
            2 * levels + _FIRST_ROOM + levels_per_node,
        )
        count, pending = grow_while_room(work, grown, count, pending, levels_per_node)
    rules = int(grown.nodes.rule_start[count])
    return grown.resized(count, rules, int(grown.nodes.rules.level_start[rules])), work.rows


@helper
def open_node(nodes: Nodes, node: int, parent: int, surrogates: int, most_levels: int) -> bool:
    """Add a leaf, if there is room to split it. Only a right child names its parent."""
    rule, rules = nodes.rule_start[node], nodes.rules
    if node >= len(nodes.right) or rule + surrogates >= len(rules.feature):
        return False
    if rules.level_start[rule] + most_levels > len(rules.levels):
        return False
    if parent >= 0:
        nodes.right[parent] = node
    nodes.right[node], nodes.missing_left[node], nodes.rule_start[node + 1] = 0, False, rule
    return True


@helper
def push_children(problem: Problem, work: Work, nodes: Nodes, node: int, top: int) -> None:
    """Divide the placed rows of the node at the top of the stack, and put its children there."""
    stack = work.stack
    low, high, held_low, held_high, depth, _ = stack[top]
    middle = low + _divide(work, work.rows[low:high], low)
    held_out = work.held_out[held_low:held_high]
    held_middle = held_low + _divide_held_out(problem, nodes, node, held_out)
    for index, entry in enumerate((middle, high, held_middle, held_high, depth + 1, node)):
        stack[top, index] = entry
    for index, entry in enumerate((low, middle, held_low, held_middle, depth + 1, -1)):
        stack[top + 1, index] = entry


@helper
def _divide(work: Work, rows: Indexes, low: int) -> int:
    left_count = divide_rows(rows, work.goes_right, work.moved, work.spare)
    for feature in range(len(work.order)):
        order = work.order[feature, low : low + len(rows)]
        if work.useful[feature]:
            divide_order(order, work.moved, left_count, work.spare)
        else:
            order[0] = order[left_count] = SPENT
    return left_count


@helper
def _divide_held_out(problem: Problem, nodes: Nodes, node: int, rows: Indexes) -> int:
    left_count = 0
    for at in range(len(rows)):
        row = rows[at]
        rows[at], rows[left_count] = rows[left_count], row
        left_count += node_side(nodes, node, problem.values, int64(row)) != RIGHT
    return left_count
