"""The part of a report that a model shows by itself, with no data."""

from collections.abc import Iterator

import numpy as np

from core.arrays import Floats, sum_by
from core.data.spec import Feature
from core.evaluate.report import Coefficient, Importance, Report
from core.model.linear import Effect
from core.model.model import Model
from core.model.terms import INTERCEPT, level_term, missing_term, term_unit
from core.model.tree import Tree


def report_of(model: Model) -> Report:
    if model.linear is not None:
        trees = len(model.trees) if model.combine == "sum" else None
        return Report(importance=[], coefficients=coefficients_of(model), trees=trees)
    gains = np.zeros(len(model.features))
    for tree in model.trees:
        if tree.gain is not None:
            gains += gains_by_feature(tree, len(gains))
    if model.is_single_tree:
        return Report(importance=ranked(model.features, gains), leaves=model.trees[0].leaf_count)
    importance = ranked(model.features, gains) if gains.any() else []
    return Report(importance=importance, trees=len(model.trees))


def coefficients_of(model: Model) -> list[Coefficient]:
    """The intercept, and the terms that are not 0."""
    assert model.linear is not None
    intercept = model.linear.intercept + (0.0 if model.baseline is None else model.baseline[0])
    terms = []
    for feature, effect in zip(model.features, model.linear.effects, strict=True):
        intercept += effect.levels[0] if effect.levels else -effect.slope * effect.centre
        terms += [Coefficient(term=t, estimate=e) for t, e in _terms(feature, effect) if e]
    known = float(intercept) if np.isfinite(intercept) else None
    return [Coefficient(term=INTERCEPT, estimate=known), *terms]


def _terms(feature: Feature, effect: Effect) -> Iterator[tuple[str, float]]:
    first = effect.levels[0] if effect.levels else 0.0
    yield feature.name, effect.slope * term_unit(feature)
    for level, added in enumerate(effect.levels):
        yield level_term(feature, level), added - first
    if effect.missing != effect.mean:
        yield missing_term(feature), effect.missing - first


def gains_by_feature(tree: Tree, features: int) -> Floats:
    assert tree.gain is not None
    return sum_by(tree.nodes.rules.feature, tree.gain, features)


def ranked(
    features: tuple[Feature, ...], values: Floats, std_errors: Floats | None = None
) -> list[Importance]:
    return [
        Importance(
            feature=features[index].name,
            value=values[index],
            std_error=None if std_errors is None else std_errors[index],
        )
        for index in np.argsort(-values, kind="stable")
    ]
