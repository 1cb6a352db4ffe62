"""Choosing a node's split: test every feature, then cut the one with the smallest p-value."""

import math

import numpy as np

from core.arrays import Indexes
from core.growth.conditional.association import (
    association_of_levels,
    association_of_numbers,
    target_df,
)
from core.growth.conditional.chi_square import upper_tail
from core.growth.conditional.cuts import CLEARLY, cut_levels, cut_values, threshold_after
from core.growth.conditional.samples import group_by_value, observe
from core.growth.conditional.workspace import Room, Tests
from core.growth.criteria import TIE
from core.growth.exact.sorted_rows import SortedColumn, count_useful
from core.growth.exact.workspace import Grown, Limits, Problem, Work, column_of, write_rule
from core.kernels import helper, int64

_TRIES = 2
_SMALLEST_SHARE = 0.01
# Sums of fractional weights that fall short of a limit only by rounding still meet it.
NEARLY = 1 - TIE


@helper
def run_tests(
    problem: Problem, work: Work, room: Room, rows: Indexes, low: int, whole: float, least: float
) -> int:
    """Test the features that `least` of the weight has, and return how many there are.

    The sample must hold the whole node.
    """
    sample, tests, outcomes = room.sample, room.tests, room.outcomes[: len(rows)]
    tested, holds_all = int64(0), True
    for feature in range(len(problem.values)):
        order, values = work.order[feature, low : low + len(rows)], problem.values[feature]
        useful = work.useful[feature] = count_useful(SortedColumn(order, rows, values))
        weight, association, df = whole, 0.0, int64(0)
        if useful and not (holds_all and useful == len(rows)):
            weight, _ = observe(sample, work.pull, outcomes, order[useful:])
            holds_all = useful == len(rows)
        elif not useful and room.has_gaps[feature]:
            weight = 0.0
            for position in range(len(rows)):
                weight += 0.0 if np.isnan(values[rows[position]]) else work.pull[position]
        tested += weight >= least
        if useful and weight >= least:
            df = target_df(sample)
        if df:
            column = SortedColumn(order[:useful], rows, values)
            if problem.level_counts[feature]:
                count = group_by_value(column, sample, room.groups)
                association = association_of_levels(room.groups, count, sample, weight)
                df *= count - 1
            else:
                association = association_of_numbers(column, sample, weight)
        tests.statistic[feature], tests.df[feature] = max(weight - 1, 0.0) * association, df
        tests.p_value[feature] = upper_tail(tests.statistic[feature], tests.df[feature])
    return tested


@helper
def _strongest(tests: Tests, passed_over: int) -> int:
    """The largest 1 - p as a float64 holds it, then the largest statistic, then the earliest."""
    best = int64(-1)
    for feature in range(len(tests.df)):
        if feature == passed_over or tests.df[feature] == 0:
            continue
        if best >= 0:
            lead = (1 - tests.p_value[feature]) - (1 - tests.p_value[best])
            by_statistic = lead == 0 or tests.df[feature] == tests.df[best]
            larger = tests.statistic[feature] > tests.statistic[best] * CLEARLY
            if not (larger if by_statistic else lead > 0):
                continue
        best = feature
    return best


@helper
def find_split(
    problem: Problem,
    limits: Limits,
    alpha: float,
    work: Work,
    room: Room,
    rows: Indexes,
    low: int,
    grown: Grown,
    node: int,
) -> bool:
    """Write the node's first rule, if a significant feature can be cut."""
    sample, groups, levels, whole = room.sample, room.groups, work.levels, grown.weight[node]
    tested = run_tests(problem, work, room, rows, low, whole, limits.min_split * NEARLY)
    feature = int64(-1)
    for _ in range(_TRIES):
        feature = _strongest(room.tests, feature)
        if feature < 0:
            break
        p_value = -math.expm1(tested * math.log1p(-room.tests.p_value[feature]))
        if not p_value < alpha:
            break
        column = column_of(problem, work, rows, low, feature)
        missing = work.order[feature, low + len(column.order) : low + len(rows)]
        weight = observe(sample, work.pull, room.outcomes[: len(rows)], missing)[0]
        least = max(limits.min_leaf, _SMALLEST_SHARE * weight + 1) * NEARLY
        count = group_by_value(column, sample, groups)
        if problem.level_counts[feature]:
            if not cut_levels(groups, count, sample, weight, least, room.classes, levels.left):
                continue
            threshold = 0.0
            for group in range(count):
                levels.level[group] = groups.value[group]
        else:
            cut = cut_values(groups, count, sample, weight, least)
            if not cut.left_groups:
                continue
            threshold, count = threshold_after(groups, cut), 0
        rule = int64(grown.nodes.rule_start[node])
        write_rule(grown.nodes, node, rule, feature, threshold, levels, count)
        grown.gain[rule], grown.agreement[rule] = room.tests.statistic[feature], 1.0
        grown.p_value[node] = p_value
        return True
    return False
