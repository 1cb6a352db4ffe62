"""What conditional growth needs beside the arrays of exact growth."""

from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Ints
from core.growth.conditional.samples import Groups, Sample
from core.growth.exact.workspace import Problem


class Tests(NamedTuple):
    """Per feature, in the node in hand."""

    statistic: Floats
    df: Floats
    p_value: Floats  # not adjusted


class Room(NamedTuple):
    has_gaps: Flags  # per feature, in the whole table
    outcomes: Floats  # per position in the node
    sample: Sample
    sides: Sample  # for surrogates, whose target is the side that the split chose
    groups: Groups
    classes: Ints
    tests: Tests

    @staticmethod
    def for_problem(problem: Problem, classes: int) -> "Room":
        features, rows = problem.values.shape
        width = classes if classes > 2 else 1
        sample = Sample.with_room(rows, width)
        return Room(
            has_gaps=np.isnan(problem.values[np.arange(features), problem.order[:, -1]]),
            outcomes=np.empty(rows),
            sample=sample,
            sides=Sample.with_room(0, 1)._replace(by_position=sample.by_position),
            groups=Groups.with_room(rows + 1),
            classes=np.empty(width, np.int32),
            tests=Tests(*np.empty((3, features))),
        )
