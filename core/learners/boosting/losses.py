"""The losses that boosting lowers: where each starts, how far a leaf steps, and its value."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.arrays import Floats, Longs, sum_by
from core.growth.binned import gradients

LossName = Literal["squared_error", "absolute_error", "quantile", "log_loss", "exponential"]

_UNSEEN_SHARE = 1e-6  # stands in for the share of a class without rows


@dataclass(frozen=True)
class Loss:
    name: LossName
    classes: int
    quantile: float  # a half for the absolute error

    @property
    def code(self) -> int:
        if self.name == "log_loss":
            return gradients.LOGISTIC if self.classes == 2 else gradients.SOFTMAX
        codes = {"squared_error": gradients.SQUARED, "exponential": gradients.EXPONENTIAL}
        return codes.get(self.name, gradients.QUANTILE)

    def baseline(self, outcomes: Floats, weights: Floats) -> Floats:
        """The best constant scores. Those of classes are log odds, for the exponential loss too."""
        if self.code == gradients.SQUARED:
            return np.array([outcomes[0] + np.average(outcomes - outcomes[0], weights=weights)])
        if self.code == gradients.QUANTILE:
            return np.array([self.quantile_of(outcomes, weights)])
        shares = sum_by(outcomes.astype(np.int64), weights, self.classes) / weights.sum()
        logs: Floats = np.log(np.maximum(shares, _UNSEEN_SHARE))
        return np.diff(logs) if self.classes == 2 else logs

    def quantile_of(self, values: Floats, weights: Floats) -> float:
        if weights.min() == weights.max():
            place = int(np.ceil(self.quantile * len(values))) - 1
            return float(np.partition(values, place)[place])
        return float(np.quantile(values, self.quantile, weights=weights, method="inverted_cdf"))

    def by_row(self, state: Floats, outcomes: Floats) -> Floats:
        """`state` is [score, row], as in the kernels' Objective."""
        if self.code == gradients.SOFTMAX:
            labels: Longs = outcomes.astype(np.int64)
            losses = np.log(state.sum(axis=0) / state[labels, np.arange(len(labels))])
        elif self.classes:
            against = np.where(outcomes, 1 / state[0], state[0])
            losses = np.log1p(against) if self.name == "log_loss" else np.sqrt(against)
        elif self.name == "squared_error":
            losses = (outcomes - state[0]) ** 2
        else:
            errors = outcomes - state[0]
            losses = errors * (self.quantile - (errors < 0)) * (1 if self.name == "quantile" else 2)
        return np.asarray(losses)
