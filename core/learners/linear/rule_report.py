"""A RuleFit model's rules in words, and the importance of its features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.arrays import Flags, Floats
from core.data.table import Table
from core.evaluate.report import Report, SelectedRule
from core.explain.describe import coefficients_of, ranked
from core.explain.rules import premises
from core.learners.linear.rule_terms import Place, coverage
from core.model.model import Model
from core.predict.effects import Effects


def rule_report(
    model: Model, places: Sequence[Place], coefficients: Floats, table: Table
) -> Report:
    """A feature's importance is its linear term's, plus an equal share of each of its rules'."""
    importance, rules = _linear_importance(model, table), []
    has_gaps: Flags = np.array([np.isnan(values).any() for values in table.values])
    covers = coverage(model.trees, places, table.values)
    for place, coefficient, covered in zip(places, coefficients, covers, strict=True):
        by_feature = premises(model, *place, has_gaps)
        support = min(1.0, float(table.weights[covered].sum() / table.weights.sum()))
        rule = SelectedRule(
            text=" and ".join(by_feature.values()),
            features=[model.features[feature].name for feature in by_feature],
            support=support,
            coefficient=coefficient,
            importance=abs(coefficient) * np.sqrt(support * (1 - support)),
        )
        importance[list(by_feature)] += rule.importance / len(by_feature)
        rules.append(rule)
    return Report(
        importance=ranked(model.features, importance),
        coefficients=coefficients_of(model),
        rules=sorted(rules, key=lambda rule: -rule.importance),
        trees=len(model.trees),
    )


def _linear_importance(model: Model, table: Table) -> Floats:
    assert model.linear is not None
    spreads = np.zeros(len(model.features))
    for feature, effect in enumerate(model.linear.effects):
        alone = Effects.of(replace(model.linear, intercept=-effect.mean, effects=(effect,)))
        added = alone.scores(table.values[feature : feature + 1], range(len(table)))
        spreads[feature] = np.sqrt(np.average(added**2, weights=table.weights))
    return spreads
