"""The part of a report that a model shows by itself, with no data."""

import numpy as np

from core.arrays import Floats, sum_by
from core.data.spec import Feature
from core.evaluate.report import Importance, Report
from core.model.model import Model
from core.model.tree import Tree


def report_of(model: Model) -> Report:
    gains = np.zeros(len(model.features))
    for tree in model.trees:
        if tree.gain is not None:
            gains += gains_by_feature(tree, len(gains))
    if model.is_single_tree:
        return Report(importance=ranked(model.features, gains), leaves=model.trees[0].leaf_count)
    importance = ranked(model.features, gains) if gains.any() else []
    return Report(importance=importance, trees=len(model.trees))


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
