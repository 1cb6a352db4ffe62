"""The arrays that exact growth reads, works in and fills."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Flags, Floats, Indexes, Ints, Longs
from core.growth.criteria import ENTROPY
from core.growth.exact.cuts import Targets
from core.growth.exact.level_splits import Levels
from core.growth.exact.sorted_rows import SortedColumn, select_rows
from core.kernels import helper, inline
from core.model.tree import Nodes, Rules

_LARGEST_LOG_TABLE = 50_000_000


class Problem(NamedTuple):
    """What a tree and its folds have in common."""

    values: Floats  # [feature, row]
    order: Indexes  # [feature, rank]: the rows in each feature's order
    level_counts: Ints  # zero unless the feature is categorical
    outcomes: Floats
    weights: Floats
    criterion: int
    # Per class, so empty in a regression:
    split_factors: Floats  # multiply a row's weight when splits are compared
    risk_factors: Floats  # multiply it when a node's risk is counted
    costs: Floats  # [true, predicted]; empty if all mistakes cost 1


class Limits(NamedTuple):
    min_split: int
    min_leaf: int
    max_depth: int
    min_risk: float  # a node with no more risk than this could never pay for a split
    surrogates: int
    lazy_surrogates: bool  # find them only where some row needs them


class Work(NamedTuple):
    rows: Indexes
    order: Indexes
    held_out: Indexes  # go down the tree too, to show where surrogates are needed
    stack: Longs  # nodes to grow: rows from and to, held-out rows from and to, depth, parent
    targets: Targets
    levels: Levels
    class_weights: Floats
    useful: Longs  # per feature: see count_useful
    imitations: Floats  # [feature, agreeing or threshold or flipped]
    # Per position in the node:
    pull: Floats  # the row's weight, until the split gives it a sign
    goes_right: Flags
    moved: Indexes
    spare: Indexes

    @staticmethod
    def for_rows(problem: Problem, limits: Limits, training: Flags) -> "Work":
        rows, held_out = (np.flatnonzero(part).astype(np.uint32) for part in (training, ~training))
        features, classes = len(problem.values), len(problem.risk_factors)
        width = classes if classes > 2 or problem.criterion else 1
        stack = np.empty((limits.max_depth + 2, 6), np.int64)
        stack[0] = 0, len(rows), 0, len(held_out), 0, -1
        return Work(
            rows=rows,
            order=select_rows(problem.order, training),
            held_out=held_out,
            stack=stack,
            targets=Targets(np.empty((len(rows), 2)), np.empty((3, width)), _log_table(problem)),
            levels=Levels.with_room(problem.level_counts.max(), width),
            class_weights=np.empty(classes),
            useful=np.empty(features, np.int64),
            imitations=np.empty((features, 3)),
            pull=np.empty(len(rows)),
            goes_right=np.empty(len(rows), np.bool_),
            moved=np.empty(len(rows), np.uint32),
            spare=np.empty(len(rows) + 1, np.uint32),
        )


def _log_table(problem: Problem) -> Floats:
    """x log x for every weight that can occur, where entropy is wanted and those are whole."""
    if problem.criterion != ENTROPY or (problem.split_factors != 1).any():
        return np.empty(0)
    total = problem.weights.sum()
    if total > min(20 * len(problem.weights), _LARGEST_LOG_TABLE) or (problem.weights % 1).any():
        return np.empty(0)
    whole = np.arange(total + 1)
    table: Floats = whole * np.log(np.maximum(whole, 1))
    return table


class Grown(NamedTuple):
    """A tree as it grows. Its arrays are longer than the part in use."""

    nodes: Nodes
    # Per node:
    rows: Longs
    weight: Floats
    mean: Floats
    risk: Floats
    p_value: Floats  # where a test chose the split
    # Per rule:
    gain: Floats
    agreement: Floats

    @staticmethod
    def empty() -> "Grown":
        ints, floats, flags = np.zeros(1, np.int32), np.zeros(1), np.zeros(1, np.bool_)
        nodes = Nodes(ints, flags, ints, Rules(ints, floats, flags, ints, ints, flags))
        return Grown(nodes, np.zeros(1, np.int64), floats, floats, floats, floats, floats, floats)

    def resized(self, nodes: int, rules: int, levels: int) -> "Grown":
        """A copy with exactly this much room."""
        old = self.nodes.rules
        new_rules = Rules(
            _resized(old.feature, rules),
            _resized(old.threshold, rules),
            _resized(old.flipped, rules),
            _resized(old.level_start, rules + 1),
            _resized(old.levels, levels),
            _resized(old.level_left, levels),
        )
        new_nodes = Nodes(
            _resized(self.nodes.right, nodes),
            _resized(self.nodes.missing_left, nodes),
            _resized(self.nodes.rule_start, nodes + 1),
            new_rules,
        )
        per_node = (
            _resized(part, nodes)
            for part in (self.rows, self.weight, self.mean, self.risk, self.p_value)
        )
        per_rule = (_resized(part, rules) for part in (self.gain, self.agreement))
        return Grown._make((new_nodes, *per_node, *per_rule))


def _resized(array: NDArray[Any], length: int) -> NDArray[Any]:
    resized = np.empty(length, array.dtype)
    resized[: len(array)] = array[:length]
    return resized


@inline
def column_of(problem: Problem, work: Work, rows: Indexes, low: int, feature: int) -> SortedColumn:
    order = work.order[feature, low : low + work.useful[feature]]
    return SortedColumn(order, rows, problem.values[feature])


@helper
def write_rule(
    nodes: Nodes, node: int, rule: int, feature: int, threshold: float, levels: Levels, count: int
) -> None:
    """Make this the node's last rule."""
    rules, first = nodes.rules, nodes.rules.level_start[rule]
    rules.feature[rule], rules.threshold[rule], rules.flipped[rule] = feature, threshold, False
    for index in range(count):
        rules.levels[first + index] = levels.level[index]
        rules.level_left[first + index] = levels.left[index]
    rules.level_start[rule + 1], nodes.rule_start[node + 1] = first + count, rule + 1
