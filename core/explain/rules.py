"""A tree as readable nodes, and its leaves as rules.

Thresholds are printed in full, so a value next to one takes the branch that the text says.
"""

import json
import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from core.arrays import Flags
from core.data.spec import Feature, Label, date_text, label_text
from core.errors import InvalidInput
from core.model.model import Model
from core.model.thresholds import LOWEST
from core.model.tree import MISSING_LEVEL, node_totals, parents
from core.predict.predictions import node_predictions

# Numbers and levels in one view, which is built of Python objects.
MAX_VIEW_ENTRIES = 2_000_000


Operator = Literal["<", "<=", ">", ">=", "in"]


class Condition(BaseModel):
    feature: str
    operator: Operator
    value: float | str | list[Label] = Field(description="A number, a date, or levels.")
    text: str


class Split(BaseModel):
    """A value that meets neither condition counts as missing."""

    left: Condition
    right: Condition
    gain: float | None


class Surrogate(Split):
    agreement: float | None


class OwnSplit(Split):
    statistic: float | None = Field(
        default=None,
        exclude_if=lambda value: value is None,
        description="In a ctree, of the test that chose the feature.",
    )
    p_value: float | None = Field(
        default=None,
        exclude_if=lambda value: value is None,
        description="That test's, adjusted for the number of features.",
    )


class Summary(BaseModel):
    """The training rows in a node, and what it predicts."""

    node: int = Field(description="Its place in preorder; the root is 0.")
    rows: int
    weight: float
    prediction: Label
    probabilities: dict[str, float] | None
    counts: dict[str, float] | None = Field(description="The weight of each class.")


class NodeView(Summary):
    depth: int
    left: int | None = None
    right: int | None = None
    split: OwnSplit | None = None
    surrogates: list[Surrogate] = []
    missing: Literal["left", "right"] | None = Field(
        default=None, description="Where a row goes if no split or surrogate can place it."
    )


class TreeView(BaseModel):
    nodes: list[NodeView]


class Rule(Summary):
    conditions: list[Condition]
    text: str


class RulesView(BaseModel):
    """A rule per leaf, for rows that have the features; the tree shows where the others go."""

    rules: list[Rule]


def tree_view(model: Model, index: int = 0) -> TreeView:
    reader = TreeReader(model, index)
    nodes, views = reader.tree.nodes, list[NodeView]()
    p_values = iter(() if reader.tree.p_value is None else reader.tree.p_value.tolist())
    for node, parent in enumerate(parents(nodes.right)):
        depth = views[parent].depth + 1 if node else 0
        view = NodeView(**vars(reader.summary(node)), depth=depth)
        if nodes.right[node]:
            split, *surrogates = range(nodes.rule_start[node], nodes.rule_start[node + 1])
            view.left, view.right = node + 1, int(nodes.right[node])
            view.missing = "left" if nodes.missing_left[node] else "right"
            view.split = reader.own_split(split, next(p_values, None))
            view.surrogates = [reader.surrogate(rule) for rule in surrogates]
        views.append(view)
    return TreeView(nodes=views)


def rules_view(model: Model, index: int = 0) -> RulesView:
    reader = TreeReader(model, index)
    nodes, rules = reader.tree.nodes, []
    pending: list[tuple[int, dict[int, _Region]]] = [(0, {})]
    while pending:
        node, regions = pending.pop()
        if nodes.right[node] == 0:
            rules.append(reader.rule(node, regions))
            continue
        rule = nodes.rule_start[node]
        feature = int(nodes.rules.feature[rule])
        for child, left in ((int(nodes.right[node]), False), (node + 1, True)):
            narrowed = reader.narrow(regions.get(feature, _Region()), rule, left)
            pending.append((child, regions | {feature: narrowed}))
    return RulesView(rules=rules)


def rules_text(model: Model, index: int = 0) -> str:
    return "".join(f"{rule.text}\n" for rule in rules_view(model, index).rules)


def premises(model: Model, index: int, node: int, has_gaps: Flags) -> dict[int, str]:
    """What each feature must be for a row to reach a node, missing too if it `has_gaps`."""
    reader = TreeReader(model, index)
    nodes, regions, barred, here = reader.tree.nodes, dict[int, _Region](), set(), 0
    while here != node:
        rule, left = nodes.rule_start[here], bool(node < nodes.right[here])
        feature = int(nodes.rules.feature[rule])
        regions[feature] = reader.narrow(regions.get(feature, _Region()), rule, left)
        if left != nodes.missing_left[here] or not has_gaps[feature]:
            barred.add(feature)
        here = here + 1 if left else nodes.right[here]
    return {f: reader.premise(f, region, f not in barred) for f, region in regions.items()}


@dataclass(frozen=True)
class _Region:
    """The values of one feature that reach a node."""

    low: float = -np.inf
    high: float = np.inf
    levels: frozenset[int] | None = None


class TreeReader:
    def __init__(self, model: Model, index: int, shown_whole: bool = True) -> None:
        self._most_entries = MAX_VIEW_ENTRIES if shown_whole else math.inf
        if not model.trees:
            detail = f"This {model.method} model has no trees; see its report's `coefficients`."
            raise InvalidInput(detail, "/ref")
        if not 0 <= index < len(model.trees):
            raise InvalidInput(f"Trees count from 0 to {len(model.trees) - 1}.", "/tree")
        self.model, self.tree = model, model.trees[index]
        self._subject = _subject(model, index)
        self._entries = 0
        self._spend(len(self.tree.nodes.right) * (10 + 2 * len(model.target.classes)))
        self._totals = node_totals(self.tree)
        self._predictions = node_predictions(model, self.tree)
        self._keys = [label_text(label) for label in model.target.classes]
        self._spend(len(self.tree.nodes.right) * sum(len(key) // 16 for key in self._keys))

    def _spend(self, entries: int) -> None:
        self._entries += entries
        if self._entries > self._most_entries:
            raise InvalidInput(
                f"This tree, with {self.tree.leaf_count:,} leaves, is too large to show. "
                "Read its document, or make it smaller: a CART tree by pruning at a larger cp."
            )

    def summary(self, node: int) -> Summary:
        outcomes, probabilities, _ = self._predictions
        prediction: Label = float(outcomes[node])
        shares = counts = None
        if probabilities is not None:
            prediction = self.model.target.classes[outcomes[node]]
            shares = dict(zip(self._keys, probabilities[node].tolist(), strict=True))
            counts = dict(zip(self._keys, self._totals.summary[node].tolist(), strict=True))
        return Summary(
            node=node,
            rows=round(self._totals.rows[node]),
            weight=self._totals.weight[node],
            prediction=prediction,
            probabilities=shares,
            counts=counts,
        )

    def split(self, rule: int) -> Split:
        feature = self.tree.nodes.rules.feature[rule]
        (left,), (right,) = (
            self._conditions(feature, self.narrow(_Region(), rule, side)) for side in (True, False)
        )
        gain = None if self.tree.gain is None else self.tree.gain[rule]
        return Split(left=left, right=right, gain=gain)

    def own_split(self, rule: int, p_value: float | None) -> OwnSplit:
        split = self.split(rule)
        statistic = None if p_value is None else split.gain
        return OwnSplit(**vars(split), statistic=statistic, p_value=p_value)

    def surrogate(self, rule: int) -> Surrogate:
        agreement = None if self.tree.agreement is None else self.tree.agreement[rule]
        return Surrogate(**vars(self.split(rule)), agreement=agreement)

    def rule(self, leaf: int, regions: dict[int, _Region]) -> Rule:
        summary = self.summary(leaf)
        conditions = [
            condition
            for feature, region in regions.items()
            for condition in self._conditions(feature, region)
        ]
        if summary.counts is None:
            outcome = f"{summary.prediction:.10g} ({summary.rows} rows)"
        else:
            right = summary.counts[label_text(summary.prediction)]
            outcome = f"{quoted(summary.prediction)} ({right:.10g}/{summary.weight:.10g})"
        premise = " and ".join(condition.text for condition in conditions)
        conclusion = f"{self._subject} {outcome}"
        text = f"if {premise} then {conclusion}" if conditions else f"always {conclusion}"
        self._spend(len(text) // 16)
        return Rule(**vars(summary), conditions=conditions, text=text)

    def premise(self, feature: int, region: _Region, or_missing: bool) -> str:
        conditions = self._conditions(feature, region)
        text = " and ".join(condition.text for condition in conditions)
        missing = f"{quoted(self.model.features[feature].name)} is missing"
        if not or_missing:
            return text
        only_missing = text == missing or conditions[0].value == []
        return missing if only_missing else f"({text} or {missing})"

    def narrow(self, region: _Region, rule: int, left: bool) -> _Region:
        rules = self.tree.nodes.rules
        listed = slice(rules.level_start[rule], rules.level_start[rule + 1])
        if listed.start < listed.stop:
            levels = frozenset(rules.levels[listed][rules.level_left[listed] == left].tolist())
            if not levels:  # an ensemble lists the levels of one side only
                known = len(self.model.features[rules.feature[rule]].levels)
                self._spend(known // 8)
                levels = frozenset(range(known)).difference(rules.levels[listed].tolist())
            levels -= {MISSING_LEVEL}
            return _Region(levels=levels if region.levels is None else levels & region.levels)
        threshold = float(rules.threshold[rule])
        if left != rules.flipped[rule]:
            return replace(region, high=min(region.high, threshold))
        return replace(region, low=max(region.low, threshold))

    def _conditions(self, index: int, region: _Region) -> list[Condition]:
        feature = self.model.features[index]
        name = quoted(feature.name)
        conditions = []
        if feature.levels:
            codes = region.levels
            if codes is None:  # an ordered feature is cut on its level numbers
                bounds = np.clip(np.ceil([region.low, region.high]), 0, len(feature.levels))
                codes = frozenset(range(*bounds.astype(int)))
            levels = [feature.levels[code] for code in sorted(codes)]
            text = f"{name} in {{{', '.join(map(quoted, levels))}}}"
            conditions.append(
                Condition(feature=feature.name, operator="in", value=levels, text=text)
            )
        else:
            for below, bound in ((False, region.low), (True, region.high)):
                if np.isfinite(bound):
                    operator, number = self._comparison(below, bound)
                    value = _printable(feature, number)
                    text = f"{name} {operator} {str(value).removesuffix('.0')}"
                    if bound == LOWEST:
                        text = f"{name} is {'missing' if below else 'not missing'}"
                    conditions.append(
                        Condition(feature=feature.name, operator=operator, value=value, text=text)
                    )
        self._spend(sum(2 + len(condition.text) // 8 for condition in conditions))
        return conditions

    def _comparison(self, below: bool, threshold: float) -> tuple[Operator, float]:
        """A ctree cuts at an observed value, and stores the next float64 as its threshold."""
        if self.model.method == "ctree" and threshold != LOWEST:
            return "<=" if below else ">", math.nextafter(threshold, -math.inf)
        return "<" if below else ">=", threshold


def _subject(model: Model, tree: int) -> str:
    """What a leaf of this tree sets, or adds to."""
    name, classes = quoted(model.target.name), model.target.classes
    if model.combine != "sum":
        return f"{name} ="
    if not classes:
        return f"{name} +="
    return f"score of {quoted(classes[tree % len(classes) if len(classes) > 2 else 1])} +="


def _printable(feature: Feature, threshold: float) -> float | str:
    return date_text(threshold) if feature.kind == "date" else threshold


def quoted(label: Label) -> str:
    """Plain words stand bare; anything that could be misread in a rule is quoted."""
    if isinstance(label, str) and not label.isidentifier():
        return json.dumps(label, ensure_ascii=False)
    return label_text(label)
