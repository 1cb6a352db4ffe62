"""The least that a learner can be."""

from typing import Literal

import numpy as np

from core.learners.base import Learner
from core.learners.linear.design import refuse_many_classes
from core.model.linear import Effect, Linear
from core.model.model import Model


class Constant(Learner):
    """The target's mean, or the share of the second class, whatever the features."""

    method: Literal["constant"] = "constant"

    def resolved(self, target, rows):
        refuse_many_classes(target, self.method)
        return self

    def fit_model(self, table, seed, tasks):
        mean = float(np.average(table.outcomes, weights=table.weights))
        nothing = tuple(Effect(levels=(0.0,) * len(each.levels)) for each in table.features)
        tasks.advance()
        linear = Linear("identity", mean, nothing)
        return Model("linear", table.features, table.target, (), linear=linear)
