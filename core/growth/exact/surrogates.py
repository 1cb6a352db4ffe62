"""How well another feature can stand in for a split (Breiman et al., 1984), by rpart's rules.

`pull` holds, by position, the weight of a row that the split sends left, minus the weight of one
that it sends right, and zero for a row that it cannot place.
"""

from typing import NamedTuple

from core.arrays import Floats, Indexes
from core.growth.criteria import TIE
from core.growth.exact.level_splits import Levels
from core.growth.exact.placing import AppliedSplit, heavier_side
from core.growth.exact.sorted_rows import SortedColumn, run_end, threshold_before, value_at
from core.growth.exact.workspace import Grown, Problem, Work, column_of, write_rule
from core.kernels import helper, int64

_FEWEST_ROWS = 2


class Imitation(NamedTuple):
    agreeing: float  # the weight sent the same way as the split; zero if there is no surrogate
    threshold: float
    flipped: bool


@helper
def imitate_by_threshold(
    column: SortedColumn, pull: Floats, to_beat: float, tolerance: float
) -> Imitation:
    order = column.order
    total = balance = 0.0
    for at in range(len(order)):
        total += abs(pull[order[at]])
        balance += pull[order[at]]

    first, last, placed = 0, len(order), 0
    while placed < _FEWEST_ROWS and first < last:
        placed += pull[order[first]] != 0.0
        first += 1
    while placed < 2 * _FEWEST_ROWS and last > 0:
        last -= 1
        placed += pull[order[last]] != 0.0

    # A cut agrees on half the total plus the lead; flipped, on half the total minus the lead.
    lead, best_lead, best_cut = -balance / 2, 0.0, 0
    bar, next_cut = to_beat - total / 2 + tolerance, first
    for at in range(last):
        lead += pull[order[at]]
        if at + 1 >= next_cut and abs(lead) > bar:
            next_cut = run_end(column, at)
            if next_cut == at + 1:
                best_lead, best_cut, bar = lead, next_cut, abs(lead) + tolerance
    if best_cut == 0:
        return Imitation(0.0, 0.0, False)
    return Imitation(total / 2 + abs(best_lead), threshold_before(column, best_cut), best_lead < 0)


@helper
def imitate_by_levels(
    column: SortedColumn, pull: Floats, majority_left: bool, levels: Levels
) -> tuple[float, int]:
    """Send each level the way most of its weight goes; return the agreement and the levels."""
    agreeing, hits, misses = 0.0, 0, 0
    count = start = int64(0)
    while start < len(column.order):
        run = column.order[start : run_end(column, start)]
        left_weight, right_weight, left_rows, right_rows = 0.0, 0.0, 0, 0
        for at in range(len(run)):
            row_pull = pull[run[at]]
            left_weight += max(row_pull, 0.0)
            right_weight += max(-row_pull, 0.0)
            left_rows += row_pull > 0.0
            right_rows += row_pull < 0.0
        if left_rows + right_rows:
            left = left_weight > right_weight or (left_weight == right_weight and majority_left)
            levels.level[count], levels.left[count] = value_at(column, start), left
            count += 1
            agreeing += max(left_weight, right_weight)
            hits += left_rows if left else right_rows
            misses += right_rows if left else left_rows
        start += len(run)
    # rpart asks for misses as well as hits, and so passes over a perfect stand-in.
    return agreeing if min(hits, misses) >= _FEWEST_ROWS else 0.0, count


@helper
def find_surrogates(
    problem: Problem,
    work: Work,
    rows: Indexes,
    low: int,
    split: AppliedSplit,
    most: int,
    grown: Grown,
    node: int,
) -> None:
    """Append the rules that agree best with the split, if they beat following the majority."""
    placed, majority = split.placed, heavier_side(split)
    nodes, found, tolerance = grown.nodes, work.imitations, TIE * placed
    own, majority_left = int64(nodes.rule_start[node]), nodes.missing_left[node]
    for feature in range(len(problem.values)):
        column = column_of(problem, work, rows, low, feature)
        agreeing, threshold, flipped = 0.0, 0.0, False
        if len(column.order) and feature != nodes.rules.feature[own]:
            if problem.level_counts[feature]:
                agreeing, _ = imitate_by_levels(column, work.pull, majority_left, work.levels)
            else:
                agreeing, threshold, flipped = imitate_by_threshold(
                    column, work.pull, majority, tolerance
                )
        found[feature, 0], found[feature, 1], found[feature, 2] = agreeing, threshold, flipped
    for rule in range(own + 1, own + 1 + most):
        best, agreeing = int64(-1), majority
        for feature in range(len(found)):
            if found[feature, 0] > agreeing + tolerance:
                best, agreeing = feature, found[feature, 0]
        if best < 0:
            break
        found[best, 0], level_count = 0.0, int64(0)
        if problem.level_counts[best]:
            column = column_of(problem, work, rows, low, best)
            _, level_count = imitate_by_levels(column, work.pull, majority_left, work.levels)
        write_rule(nodes, node, rule, best, found[best, 1], work.levels, level_count)
        nodes.rules.flipped[rule] = found[best, 2] != 0.0
        grown.agreement[rule] = min(agreeing / placed, 1.0)
        grown.gain[rule] = grown.gain[own] * (agreeing - majority) / (placed - majority)
