"""A single tree as one CASE expression, the same for SQLite and PostgreSQL.

SQLite's parser gives up at about 15 nested CASEs. So a CASE follows one path from its node down to
a leaf, with a WHEN for each branch that leaves the path, and it takes the path that leaves the
least nesting. The depth is then the tree's Strahler number, at most log2 of its leaves. Where even
that is too deep, the WHENs of the topmost branches join their parent's, behind the condition that
led there.
"""

import math
import reprlib
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal

import numpy as np

from core.data.spec import Label, label_text
from core.errors import InvalidInput
from core.export.columns import missing_numbers, of_one_type
from core.export.sql_literals import as_double, before, double, number, quoted
from core.model.model import Model
from core.model.tree import MISSING_LEVEL
from core.predict.predictions import node_predictions

Dates = Literal["timestamps", "seconds"]

MAX_CHARACTERS = 32 * 2**20
MAX_LEAVES = 200_000
MAX_NESTING = 8  # leaves SQLite's parser room for the conditions, and for the query around


def to_sql(model: Model, probability: str | None = None, dates: Dates = "timestamps") -> str:
    """The prediction, or the probability of the class that is named."""
    (tree,) = model.trees
    if tree.leaf_count > MAX_LEAVES:
        raise _too_large(f"has {tree.leaf_count:,} leaves, and the limit is {MAX_LEAVES:,}")
    return "".join(_Writer(model, probability, dates).lines(0, 0))


def _too_large(reason: str) -> InvalidInput:
    return InvalidInput(
        f"This tree is too large for SQL: it {reason}. Score its document, or make it smaller: "
        "a CART tree by pruning at a larger cp.",
        "/format",
    )


def _class_index(model: Model, name: str) -> int:
    names = [label_text(label) for label in model.target.classes]
    if name not in names:
        choice = f"choose from {reprlib.repr(names)}" if names else "a regression has none"
        raise InvalidInput(f"{reprlib.repr(name)} is not a class; {choice}.", "/probability")
    return names.index(name)


def _nesting(right: list[int]) -> list[int]:
    """How many CASEs deep each node's expression is."""
    depth = [0] * len(right)
    for node in reversed(range(len(right))):
        if right[node]:
            children = depth[node + 1], depth[right[node]]
            depth[node] = max(max(children), min(children) + 1)
    return depth


class _Writer:
    def __init__(self, model: Model, probability: str | None, dates: Dates) -> None:
        (tree,) = model.trees
        self._features, self._nodes, self._dates = model.features, tree.nodes, dates
        self._right: list[int] = tree.nodes.right.tolist()
        self._nesting = _nesting(self._right)
        self._characters = 0
        # SQLite reads TRUE as a column, if there is one of that name.
        names = {column.name.lower() for column in (*model.features, model.target.column)}
        self._truth = ("(1 = 0)", "(1 = 1)") if names & {"true", "false"} else ("FALSE", "TRUE")
        self._levels = cache(lambda index: self._labels(model.features[index].levels))
        self._outputs, shares, _ = node_predictions(model, tree)
        self._classes = self._labels(model.target.classes)
        if probability is not None:
            column = _class_index(model, probability)
            assert shares is not None
            self._outputs, self._classes = shares[:, column], []

    def lines(self, node: int, depth: int, opening: str = "") -> Iterator[str]:
        """A node's expression, after the `opening` of its first line."""
        if not self._right[node]:
            output = self._outputs[node].item()
            text = self._classes[output] if self._classes else double(output)
            yield self._line(depth, opening + text)
            return
        yield self._line(depth, f"{opening}CASE")
        yield from self._branches(node, depth + 1, [])
        yield self._line(depth, "END")

    def _branches(self, node: int, depth: int, premises: list[str]) -> Iterator[str]:
        while right := self._right[node]:
            left = self._nesting[node + 1] <= self._nesting[right]
            conditions = [*premises, self._goes(node, left)]
            branch, node = (node + 1, right) if left else (right, node + 1)
            if self._nesting[branch] < MAX_NESTING:
                yield from self.lines(branch, depth, _when(conditions))
            else:
                yield from self._branches(branch, depth, conditions)
        yield from self.lines(node, depth, _when(premises) if premises else "ELSE ")

    def _line(self, depth: int, text: str) -> str:
        line = f"{'  ' * depth}{text}\n"
        self._characters += len(line)
        self._check_room(0)
        return line

    def _check_room(self, characters: int) -> None:
        if self._characters + characters > MAX_CHARACTERS:
            raise _too_large(f"takes more than {MAX_CHARACTERS:,} characters")

    def _goes(self, node: int, left: bool) -> str:
        """True for the rows that take this side, and false or NULL for the others."""
        nodes, tests = self._nodes, []
        for rule in range(nodes.rule_start[node], nodes.rule_start[node + 1]):
            tests.append(self._test(rule, left))
            self._check_room(sum(map(len, tests)))
        if nodes.missing_left[node] == left:
            tests.append(self._truth[True])
        return tests[0] if len(tests) == 1 else f"COALESCE({', '.join(tests)})"

    def _test(self, rule: int, left: bool) -> str:
        """Whether a rule sends a row to this side; NULL if it cannot place the row."""
        rules = self._nodes.rules
        index = int(rules.feature[rule])
        feature, threshold = self._features[index], float(rules.threshold[rule])
        column, below = quoted(feature.name, '"'), left != bool(rules.flipped[rule])
        if feature.kind == "categorical":
            span = slice(rules.level_start[rule], rules.level_start[rule + 1])
            taken = np.equal(rules.level_left[span], left).tolist()
            sides = dict(zip(rules.levels[span].tolist(), taken, strict=True))
            return self._level_test(column, self._levels(index), sides)
        if feature.kind == "ordered":
            cut = math.ceil(threshold)
            sides = {level: (level < cut) == below for level in range(len(feature.levels))}
            return self._level_test(column, self._levels(index), sides)
        if feature.kind == "date" and self._dates == "timestamps":
            return ("" if below else "NOT ") + before(column, threshold)
        value = f"NULLIF({as_double(column)}, 'NaN')"  # PostgreSQL sorts NaN above every number
        if markers := ", ".join(map(number, missing_numbers(feature))):
            value = f"CASE WHEN {value} NOT IN ({markers}) THEN {value} END"
        return f"{value} {'<' if below else '>='} {number(threshold)}"

    def _level_test(self, column: str, levels: list[str], sides: dict[int, bool]) -> str:
        """An unknown level is missing, so a rule that places missing values names the others."""
        missing = sides.pop(MISSING_LEVEL, None)
        groups: dict[str, list[str]] = {}
        for level in sides if missing is None else range(len(levels)):
            answer = self._truth[sides[level]] if level in sides else "NULL"
            groups.setdefault(answer, []).append(levels[level])
        whens = [f"WHEN {column} IN ({', '.join(of)}) THEN {to}" for to, of in groups.items()]
        otherwise = "" if missing is None else f" ELSE {self._truth[missing]}"
        return f"CASE {' '.join(whens)}{otherwise} END"

    def _labels(self, labels: tuple[Label, ...]) -> list[str]:
        return [self._literal(label) for label in of_one_type(labels)]

    def _literal(self, label: Label) -> str:
        if isinstance(label, bool):
            return self._truth[label]
        if isinstance(label, str):
            return quoted(label)
        return str(label) if isinstance(label, int) else double(label)


def _when(conditions: Iterable[str]) -> str:
    return f"WHEN {' AND '.join(conditions)} THEN "
