"""Stand-ins for a split: the cuts of other numbers that best predict the side that it chose."""

from core.arrays import Indexes
from core.growth.conditional.cuts import CLEARLY, cut_values, threshold_after
from core.growth.conditional.samples import group_by_value, observe
from core.growth.conditional.workspace import Room
from core.growth.criteria import TIE
from core.growth.exact.placing import AppliedSplit, heavier_side
from core.growth.exact.sorted_rows import count_below
from core.growth.exact.workspace import Grown, Problem, Work, column_of, write_rule
from core.kernels import helper, int64

_STATISTIC, _THRESHOLD = 0, 1


@helper
def find_surrogates(
    problem: Problem,
    work: Work,
    room: Room,
    rows: Indexes,
    low: int,
    split: AppliedSplit,
    most: int,
    grown: Grown,
    node: int,
) -> None:
    nodes, found, sides = grown.nodes, work.imitations, room.outcomes[: len(rows)]
    own = int64(nodes.rule_start[node])
    for position in range(len(rows)):
        sides[position] = work.pull[position] > 0.0
    for feature in range(len(found)):
        column, found[feature, _STATISTIC] = column_of(problem, work, rows, low, feature), 0.0
        if problem.level_counts[feature] or feature == nodes.rules.feature[own]:
            continue
        if len(column.order):
            missing = work.order[feature, low + len(column.order) : low + len(rows)]
            weight, _ = observe(room.sides, work.pull, sides, missing)
            count = group_by_value(column, room.sides, room.groups)
            cut = cut_values(room.groups, count, room.sides, weight, TIE * weight)
            if cut.left_groups:
                found[feature, _STATISTIC] = (weight - 1) * cut.score
                found[feature, _THRESHOLD] = threshold_after(room.groups, cut)

    majority = heavier_side(split)
    for rule in range(own + 1, own + 1 + most):
        best, statistic = int64(-1), 0.0
        for feature in range(len(found)):
            if found[feature, _STATISTIC] > statistic * CLEARLY:
                best, statistic = feature, found[feature, _STATISTIC]
        if best < 0:
            break
        column, threshold = column_of(problem, work, rows, low, best), found[best, _THRESHOLD]
        below, weight, lead = count_below(column, threshold), 0.0, 0.0
        for at in range(len(column.order)):
            pull = work.pull[column.order[at]]
            weight += abs(pull)
            lead += pull if at < below else -pull
        write_rule(nodes, node, rule, best, threshold, work.levels, int64(0))
        found[best, _STATISTIC], nodes.rules.flipped[rule] = 0.0, lead < 0.0
        agreeing = (weight + abs(lead)) / 2
        grown.agreement[rule] = min(agreeing / split.placed, 1.0)
        share = max(agreeing - majority, 0.0) / (split.placed - majority)
        grown.gain[rule] = grown.gain[own] * share
