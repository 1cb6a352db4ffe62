"""Grow one tree depth first, trying every cut of every feature."""

import numpy as np

from core.arrays import Flags, Indexes
from core.growth.criteria import TIE
from core.growth.exact.cuts import (
    cut_by_classes,
    cut_by_mean,
    leave_out,
    total_levels,
)
from core.growth.exact.level_splits import Search, divide_levels
from core.growth.exact.node_targets import load_classes, load_numbers
from core.growth.exact.placing import place_rows
from core.growth.exact.sorted_rows import (
    SPENT,
    SortedColumn,
    count_useful,
    divide_order,
    divide_rows,
    threshold_before,
)
from core.growth.exact.workspace import Grown, Limits, Problem, Work, column_of, write_rule
from core.kernels import float64, helper, int64, kernel
from core.model.routing import RIGHT, node_side
from core.model.tree import Nodes

_FIRST_ROOM = 1024


def grow(problem: Problem, limits: Limits, training: Flags) -> tuple[Grown, Indexes]:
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
        count, pending = _grow_while_room(
            problem, limits, work, grown, count, pending, levels_per_node
        )
    rules = int(grown.nodes.rule_start[count])
    return grown.resized(count, rules, int(grown.nodes.rules.level_start[rules])), work.rows


@kernel
def _grow_while_room(
    problem: Problem,
    limits: Limits,
    work: Work,
    grown: Grown,
    node: int,
    pending: int,
    levels_per_node: int,
) -> tuple[int, int]:
    """Return the numbers of nodes made and still on the stack."""
    nodes, rules, stack = grown.nodes, grown.nodes.rules, work.stack
    while pending and node < len(nodes.right):
        rule = nodes.rule_start[node]
        if rule + limits.surrogates >= len(rules.feature):
            break
        if rules.level_start[rule] + levels_per_node > len(rules.levels):
            break
        pending -= 1
        low, high, held_low, held_high, depth, parent = stack[pending]
        if parent >= 0:
            nodes.right[parent] = node
        nodes.right[node], nodes.missing_left[node], nodes.rule_start[node + 1] = 0, False, rule
        rows, held_out = work.rows[low:high], work.held_out[held_low:held_high]
        if len(problem.risk_factors):
            weight, scale = load_classes(problem, work, rows, grown, node)
        else:
            weight, scale = load_numbers(problem, work, rows, grown, node)
        search = Search(problem.criterion, limits.min_leaf, TIE * scale)
        if (
            len(rows) >= limits.min_split
            and depth < limits.max_depth
            and grown.risk[node] > limits.min_risk
            and _find_split(problem, work, rows, low, weight, search, grown, node)
        ):
            place_rows(problem, limits, work, rows, low, held_out, grown, node)
            middle = low + _divide(work, rows, low)
            held_middle = held_low + _divide_held_out(problem, nodes, node, held_out)
            for index, entry in enumerate((middle, high, held_middle, held_high, depth + 1, node)):
                stack[pending, index] = entry
            for index, entry in enumerate((low, middle, held_low, held_middle, depth + 1, -1)):
                stack[pending + 1, index] = entry
            pending += 2
        node += 1
    return node, pending


@helper
def _find_split(
    problem: Problem,
    work: Work,
    rows: Indexes,
    low: int,
    weight: float,
    search: Search,
    grown: Grown,
    node: int,
) -> bool:
    """Write the best split as the node's first rule, if any gains. Earlier features win ties."""
    targets, nodes = work.targets, grown.nodes
    rule, best = int64(nodes.rule_start[node]), float64(0.0)
    one_sum = targets.sums.shape[1] == 1
    for feature in range(len(problem.values)):
        order = work.order[feature, low : low + len(rows)]
        useful = count_useful(SortedColumn(order, rows, problem.values[feature]))
        work.useful[feature] = useful
        if useful < 2 * search.min_leaf:
            continue
        column = column_of(problem, work, rows, low, feature)
        gain, threshold, level_count = 0.0, 0.0, int64(0)
        if problem.level_counts[feature]:
            level_count = total_levels(column, targets, work.levels)
            gain = divide_levels(work.levels, level_count, search)
            if not gain > best + search.tolerance:
                continue
        else:
            present = leave_out(targets, order[useful:], weight)
            if one_sum:
                gain, left_rows = cut_by_mean(column, targets, present, search, best)
            else:
                gain, left_rows = cut_by_classes(column, targets, present, search, best)
            if left_rows == 0:
                continue
            threshold = threshold_before(column, left_rows)
        best = gain
        write_rule(nodes, node, rule, feature, threshold, work.levels, level_count)
    half_of_gini = one_sum and len(problem.risk_factors) > 0
    grown.gain[rule], grown.agreement[rule] = 2 * best if half_of_gini else best, 1.0
    return bool(best > 0.0)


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
