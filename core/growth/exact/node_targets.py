"""Gathering a node's targets by position, and finding its risk."""

import numpy as np

from core.arrays import Floats, Indexes
from core.growth.exact.cuts import RESPONSE, WEIGHT
from core.growth.exact.workspace import Grown, Problem, Work
from core.kernels import helper


@helper
def load_numbers(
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
    shift = moment / weight
    residue, squares = centre(by_position, len(rows), shift)
    work.targets.sums[0, 0] = residue
    grown.rows[node], grown.weight[node] = len(rows), weight
    grown.mean[node], grown.risk[node] = first + shift, squares
    return weight, squares


@helper
def centre(by_position: Floats, count: int, mean: float) -> tuple[float, float]:
    """Turn targets into weighted deviations; return their sum and the sum of squares."""
    residue = squares = 0.0
    for position in range(count):
        deviation = by_position[position, RESPONSE] - mean
        response = by_position[position, RESPONSE] = by_position[position, WEIGHT] * deviation
        residue += response
        squares += response * deviation
    return residue, squares


@helper
def load_classes(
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
