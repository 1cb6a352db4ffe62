"""One tree's nodes and conditions in words.

Thresholds are printed in full, so a value next to one takes the branch that the text says.
"""

import json
import math
from dataclasses import dataclass, replace

import numpy as np

from core.data.spec import Feature, Label, date_text, label_text
from core.errors import InvalidInput
from core.explain.views import (
    Condition,
    Operator,
    OwnSplit,
    Rule,
    Split,
    Summary,
    Surrogate,
)
from core.model.model import Model
from core.model.thresholds import LOWEST
from core.model.tree import MISSING_LEVEL, Tree, node_totals
from core.predict.predictions import node_predictions

# Numbers and levels in one view, which is built of Python objects.
MAX_VIEW_ENTRIES = 2_000_000


@dataclass(frozen=True)
class Region:
    """The values of one feature that reach a node."""

    low: float = -np.inf
    high: float = np.inf
    levels: frozenset[int] | None = None


def tree_at(model: Model, index: int) -> Tree:
    if not model.trees:
        detail = f"This {model.method} model has no trees; see its report's `coefficients`."
        raise InvalidInput(detail, "/ref")
    if not 0 <= index < len(model.trees):
        raise InvalidInput(f"Trees count from 0 to {len(model.trees) - 1}.", "/tree")
    return model.trees[index]


class Wording:
    """Refuses to go on once the view would be too large, if the tree is `shown_whole`."""

    def __init__(self, model: Model, index: int, shown_whole: bool = True) -> None:
        self._most_entries = MAX_VIEW_ENTRIES if shown_whole else math.inf
        self.model, self.tree = model, tree_at(model, index)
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
            self._conditions(feature, self.narrow(Region(), rule, side)) for side in (True, False)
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

    def rule(self, leaf: int, regions: dict[int, Region]) -> Rule:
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

    def premise(self, feature: int, region: Region, or_missing: bool) -> str:
        conditions = self._conditions(feature, region)
        text = " and ".join(condition.text for condition in conditions)
        missing = f"{quoted(self.model.features[feature].name)} is missing"
        if not or_missing:
            return text
        only_missing = text == missing or conditions[0].value == []
        return missing if only_missing else f"({text} or {missing})"

    def narrow(self, region: Region, rule: int, left: bool) -> Region:
        rules = self.tree.nodes.rules
        listed = slice(rules.level_start[rule], rules.level_start[rule + 1])
        if listed.start < listed.stop:
            levels = frozenset(rules.levels[listed][rules.level_left[listed] == left].tolist())
            if not levels:  # an ensemble lists the levels of one side only
                known = len(self.model.features[rules.feature[rule]].levels)
                self._spend(known // 8)
                levels = frozenset(range(known)).difference(rules.levels[listed].tolist())
            levels -= {MISSING_LEVEL}
            return Region(levels=levels if region.levels is None else levels & region.levels)
        threshold = float(rules.threshold[rule])
        if left != rules.flipped[rule]:
            return replace(region, high=min(region.high, threshold))
        return replace(region, low=max(region.low, threshold))

    def _conditions(self, index: int, region: Region) -> list[Condition]:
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
        if self.model.form.cuts_at_values and threshold != LOWEST:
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
