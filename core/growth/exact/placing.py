"""Sending a node's rows to its two sides, by its split and then by its surrogates."""

from typing import NamedTuple

from core.arrays import Flags, Floats, Indexes
from core.growth.exact.sorted_rows import SortedColumn, count_below, run_end, value_at
from core.growth.exact.workspace import Limits, Problem, Work, column_of
from core.kernels import helper, inline, int64
from core.model.routing import RIGHT, UNDECIDED, node_side, rule_side
from core.model.tree import Nodes, Rules


class AppliedSplit(NamedTuple):
    placed: float  # the weight that has the split's feature
    balance: float  # its left side less its right
    missing: Indexes  # the positions of the other rows
    wants_surrogates: bool


@inline
def heavier_side(split: AppliedSplit) -> float:
    """The weight that following the majority places rightly, which a surrogate has to beat."""
    return (split.placed + abs(split.balance)) / 2


@helper
def apply_split(
    problem: Problem,
    limits: Limits,
    work: Work,
    rows: Indexes,
    low: int,
    held_out: Indexes,
    nodes: Nodes,
    node: int,
) -> AppliedSplit:
    """Place the rows that have the split's feature, and sign `pull` by their sides."""
    rule = int64(nodes.rule_start[node])
    feature = int64(nodes.rules.feature[rule])
    column, values = column_of(problem, work, rows, low, feature), problem.values[feature]
    missing = work.order[feature, low + len(column.order) : low + len(rows)]
    for at in range(len(missing)):
        work.pull[missing[at]] = 0.0
    placed, balance = _apply_rule(nodes.rules, rule, column, work.pull, work.goes_right)
    wanted = len(missing) > 0 or not limits.lazy_surrogates
    for at in range(len(held_out)):
        wanted |= rule_side(nodes.rules, rule, values[held_out[at]]) == UNDECIDED
    return AppliedSplit(placed, balance, missing, wanted and limits.surrogates > 0)


@helper
def place_missing(
    problem: Problem, goes_right: Flags, rows: Indexes, missing: Indexes, nodes: Nodes, node: int
) -> None:
    for position in missing:
        side = node_side(nodes, node, problem.values, int64(rows[position]))
        goes_right[position] = side == RIGHT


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
