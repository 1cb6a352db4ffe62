"""Grow one tree depth first, trying every cut of every feature."""

import numpy as np

from core.arrays import Flags, Floats, Indexes
from core.growth.criteria import TIE
from core.growth.exact.cuts import (
    RESPONSE,
    WEIGHT,
    cut_by_classes,
    cut_by_mean,
    leave_out,
    total_levels,
)
from core.growth.exact.level_splits import Levels, Search, divide_levels
from core.growth.exact.sorted_rows import (
    SPENT,
    SortedColumn,
    count_below,
    count_useful,
    divide_order,
    divide_rows,
    run_end,
    threshold_before,
    value_at,
)
from core.growth.exact.surrogates import imitate_by_levels, imitate_by_threshold
from core.growth.exact.workspace import Grown, Limits, Problem, Work
from core.kernels import float64, helper, inline, int64, kernel
from core.model.routing import RIGHT, UNDECIDED, node_side, rule_side
from core.model.tree import Nodes, Rules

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
            weight, scale = _load_classes(problem, work, rows, grown, node)
        else:
            weight, scale = _load_numbers(problem, work, rows, grown, node)
        search = Search(problem.criterion, limits.min_leaf, TIE * scale)
        if (
            len(rows) >= limits.min_split
            and depth < limits.max_depth
            and grown.risk[node] > limits.min_risk
            and _find_split(problem, work, rows, low, weight, search, grown, node)
        ):
            _place_rows(problem, limits, work, rows, low, held_out, grown, node)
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
def _load_numbers(
    problem: Problem, work: Work, rows: Indexes, grown: Grown, node: int
) -> tuple[float, float]:
    """Gather a node's targets around their mean; return its weight and the scale of its gains."""
    by_position, first = work.targets.by_position, problem.outcomes[rows[0]]
    weight = moment = 0.0
    for position in range(len(rows)):
        row_weight = by_position[position, WEIGHT] = problem.weights[rows[position]]
        offset = by_position[position, RESPONSE] = problem.outcomes[rows[position]] - first
        work.pull[position] = row_weight
        weight += row_weight
        moment += row_weight * offset
    shift, residue, squares = moment / weight, 0.0, 0.0
    for position in range(len(rows)):
        deviation = by_position[position, RESPONSE] - shift
        response = by_position[position, RESPONSE] = by_position[position, WEIGHT] * deviation
        residue += response
        squares += response * deviation
    work.targets.sums[0, 0] = residue
    grown.rows[node], grown.weight[node] = len(rows), weight
    grown.mean[node], grown.risk[node] = first + shift, squares
    return weight, squares


@helper
def _load_classes(
    problem: Problem, work: Work, rows: Indexes, grown: Grown, node: int
) -> tuple[float, float]:
    by_position, sums, counts = work.targets.by_position, work.targets.sums[0], work.class_weights
    for label in range(len(counts)):
        counts[label] = 0.0
    for position in range(len(rows)):
        outcome, row_weight = problem.outcomes[rows[position]], problem.weights[rows[position]]
        counts[np.uint32(outcome)] += row_weight
        work.pull[position] = row_weight
        row_weight *= problem.split_factors[np.uint32(outcome)]
        by_position[position, WEIGHT] = row_weight
        by_position[position, RESPONSE] = row_weight * outcome if len(sums) == 1 else outcome
    weight, likeliest = 0.0, 0
    for label in range(len(counts)):
        # A lone sum is that of the second class, which is written last.
        sums[min(label, len(sums) - 1)] = counts[label] * problem.split_factors[label]
        weight += counts[label] * problem.split_factors[label]
        counts[label] *= problem.risk_factors[label]
        if counts[label] > counts[likeliest]:
            likeliest = label
    risk = np.inf if len(problem.costs) else 0.0
    for label in range(len(counts)):
        if len(problem.costs):
            cost = 0.0
            for actual in range(len(counts)):
                cost += counts[actual] * problem.costs[actual, label]
            risk = min(risk, cost)
        elif label != likeliest:
            risk += counts[label]
    grown.rows[node], grown.risk[node] = len(rows), risk
    return weight, weight


@inline
def _column(problem: Problem, work: Work, rows: Indexes, low: int, feature: int) -> SortedColumn:
    order = work.order[feature, low : low + work.useful[feature]]
    return SortedColumn(order, rows, problem.values[feature])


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
        column = _column(problem, work, rows, low, feature)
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
        _write_rule(nodes, node, rule, feature, threshold, work.levels, level_count)
    half_of_gini = one_sum and len(problem.risk_factors) > 0
    grown.gain[rule], grown.agreement[rule] = 2 * best if half_of_gini else best, 1.0
    return bool(best > 0.0)


@helper
def _write_rule(
    nodes: Nodes, node: int, rule: int, feature: int, threshold: float, levels: Levels, count: int
) -> None:
    """Make this the node's last rule."""
    rules, first = nodes.rules, nodes.rules.level_start[rule]
    rules.feature[rule], rules.threshold[rule], rules.flipped[rule] = feature, threshold, False
    for index in range(count):
        rules.levels[first + index] = levels.level[index]
        rules.level_left[first + index] = levels.left[index]
    rules.level_start[rule + 1], nodes.rule_start[node + 1] = first + count, rule + 1


@helper
def _place_rows(
    problem: Problem,
    limits: Limits,
    work: Work,
    rows: Indexes,
    low: int,
    held_out: Indexes,
    grown: Grown,
    node: int,
) -> None:
    """Decide each row's side, after finding the majority's side and the surrogates."""
    nodes, rule = grown.nodes, int64(grown.nodes.rule_start[node])
    feature = int64(nodes.rules.feature[rule])
    column, values = _column(problem, work, rows, low, feature), problem.values[feature]
    missing = work.order[feature, low + len(column.order) : low + len(rows)]
    for at in range(len(missing)):
        work.pull[missing[at]] = 0.0
    placed, balance = _apply_rule(nodes.rules, rule, column, work.pull, work.goes_right)
    nodes.missing_left[node] = balance >= -TIE * placed
    wanted = len(missing) > 0 or not limits.lazy_surrogates
    for at in range(len(held_out)):
        wanted |= rule_side(nodes.rules, rule, values[held_out[at]]) == UNDECIDED
    if wanted and limits.surrogates:
        majority = (placed + abs(balance)) / 2
        _find_surrogates(problem, work, rows, low, placed, majority, limits.surrogates, grown, node)
    for position in missing:
        side = node_side(nodes, node, problem.values, int64(rows[position]))
        work.goes_right[position] = side == RIGHT


@helper
def _apply_rule(
    rules: Rules, rule: int, column: SortedColumn, pull: Floats, goes_right: Flags
) -> tuple[float, float]:
    """Sign the weights in `pull` by side; return their sum before and after.

    The rule is asked once for each stretch of the order that must go one way.
    """
    placed, balance, start = 0.0, 0.0, int64(0)
    while start < len(column.order):
        right = rule_side(rules, rule, value_at(column, start)) == RIGHT
        if rules.level_start[rule] < rules.level_start[rule + 1]:
            end = run_end(column, start)
        else:
            end = len(column.order) if right else count_below(column, rules.threshold[rule])
        stretch, sign, weight = column.order[start:end], 1.0 - 2.0 * right, 0.0
        for at in range(len(stretch)):
            weight += pull[stretch[at]]
            pull[stretch[at]] *= sign
            goes_right[stretch[at]] = right
        placed, balance, start = placed + weight, balance + sign * weight, end
    return placed, balance


@helper
def _find_surrogates(
    problem: Problem,
    work: Work,
    rows: Indexes,
    low: int,
    placed: float,
    majority: float,
    most: int,
    grown: Grown,
    node: int,
) -> None:
    """Append the rules that agree best with the split, if they beat following the majority."""
    nodes, found, tolerance = grown.nodes, work.imitations, TIE * placed
    split, majority_left = int64(nodes.rule_start[node]), nodes.missing_left[node]
    for feature in range(len(problem.values)):
        column = _column(problem, work, rows, low, feature)
        agreeing, threshold, flipped = 0.0, 0.0, False
        if len(column.order) and feature != nodes.rules.feature[split]:
            if problem.level_counts[feature]:
                agreeing, _ = imitate_by_levels(column, work.pull, majority_left, work.levels)
            else:
                agreeing, threshold, flipped = imitate_by_threshold(
                    column, work.pull, majority, tolerance
                )
        found[feature, 0], found[feature, 1], found[feature, 2] = agreeing, threshold, flipped
    for rule in range(split + 1, split + 1 + most):
        best, agreeing = int64(-1), majority
        for feature in range(len(found)):
            if found[feature, 0] > agreeing + tolerance:
                best, agreeing = feature, found[feature, 0]
        if best < 0:
            break
        found[best, 0], level_count = 0.0, int64(0)
        if problem.level_counts[best]:
            column = _column(problem, work, rows, low, best)
            _, level_count = imitate_by_levels(column, work.pull, majority_left, work.levels)
        _write_rule(nodes, node, rule, best, found[best, 1], work.levels, level_count)
        nodes.rules.flipped[rule] = found[best, 2] != 0.0
        grown.agreement[rule] = min(agreeing / placed, 1.0)
        grown.gain[rule] = grown.gain[split] * (agreeing - majority) / (placed - majority)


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
