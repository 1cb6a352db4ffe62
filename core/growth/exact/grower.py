"""Grow one tree depth first, trying every cut of every feature."""

from functools import partial

from core.arrays import Flags, Indexes
from core.growth.criteria import TIE
from core.growth.exact.cuts import cut_by_classes, cut_by_mean, leave_out, total_levels
from core.growth.exact.depth_first import grow_with, open_node, push_children
from core.growth.exact.level_splits import Search, divide_levels
from core.growth.exact.node_targets import load_classes, load_numbers
from core.growth.exact.placing import apply_split, place_missing
from core.growth.exact.sorted_rows import SortedColumn, count_useful, threshold_before
from core.growth.exact.surrogates import find_surrogates
from core.growth.exact.workspace import Grown, Limits, Problem, Work, column_of, write_rule
from core.kernels import float64, helper, int64, kernel


def grow(problem: Problem, limits: Limits, training: Flags) -> tuple[Grown, Indexes]:
    return grow_with(partial(_grow_while_room, problem, limits), problem, limits, training)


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
    nodes = grown.nodes
    while pending:
        low, high, held_low, held_high, depth, parent = work.stack[pending - 1]
        if not open_node(nodes, node, parent, limits.surrogates, levels_per_node):
            break
        pending -= 1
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
            split = apply_split(problem, limits, work, rows, low, held_out, nodes, node)
            nodes.missing_left[node] = split.balance >= -TIE * split.placed
            if split.wants_surrogates:
                find_surrogates(problem, work, rows, low, split, limits.surrogates, grown, node)
            place_missing(problem, work.goes_right, rows, split.missing, nodes, node)
            push_children(problem, work, nodes, node, pending)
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
