"""The part of a report that a model shows by itself, with no data."""

import numpy as np

from core.arrays import Floats
from core.data.spec import Feature
from core.evaluate.report import Importance, Report
from core.model.model import Model


def report_of(model: Model) -> Report:
    gains = np.zeros(len(model.features))
    for tree in model.trees:
        if tree.gain is not None:
            gains += np.bincount(tree.nodes.rules.feature, tree.gain, len(gains))
    return Report(importance=ranked(model.features, gains), leaves=model.trees[0].leaf_count)


def ranked(features: tuple[Feature, ...], values: Floats) -> list[Importance]:
    return [
        Importance(feature=features[index].name, value=values[index])
        for index in np.argsort(-values, kind="stable")
    ]
