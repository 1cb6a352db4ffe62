"""What a job can say about a CART tree."""

from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from core.arrays import Floats
from core.data.folds import MAX_FOLDS
from core.data.spec import Target, label_text
from core.errors import InvalidInput, pointer_to
from core.learners.base import Count, Learner
from core.model.tree import MAX_DEPTH, MAX_SURROGATES

Cp = Annotated[float, Field(strict=True, ge=0, le=1)]
Prior = Annotated[float, Field(strict=True, ge=1e-12, le=1)]
Cost = Annotated[float, Field(strict=True, ge=0, le=1e12)]

_DEFAULT_MIN_CP = 0.0001
_DEFAULT_MIN_SPLIT = 20
_PRIOR_SLACK = 0.011  # so that three classes can be given as 0.33 each


class GrowthLimits(NamedTuple):
    min_split: int
    min_leaf: int
    min_cp: float


class CartParameters(Learner):
    method: Literal["cart"] = "cart"
    criterion: Literal["gini", "entropy", "misclassification", "squared_error"] | None = Field(
        default=None, description="By default gini, or squared_error in a regression."
    )
    min_split: Count | None = Field(
        default=None, description="Fewest rows in a node that is split: 20, or 3 x min_leaf."
    )
    min_leaf: Count | None = Field(
        default=None, description="Fewest rows in a leaf: a third of min_split."
    )
    max_depth: int = Field(default=30, strict=True, ge=1, le=MAX_DEPTH)
    min_cp: Cp | None = Field(
        default=None, description="The cp of the largest tree: 0.0001, or `prune` if that is lower."
    )
    prune: Literal["min", "one_se", "none"] | Cp = "min"
    folds: int = Field(
        default=10,
        strict=True,
        ge=2,
        le=MAX_FOLDS,
        description="Folds that choose cp when the job's own validation is not by folds.",
    )
    surrogates: int = Field(default=5, strict=True, ge=0, le=MAX_SURROGATES)
    priors: dict[str, Prior] | None = Field(default=None, description="{class: probability}")
    costs: dict[str, dict[str, Cost]] | None = Field(
        default=None, description="{true: {predicted: cost}}; other mistakes cost 1."
    )

    def resolved(self, target: Target, rows: int) -> Self:
        regression = target.task == "regression"
        criterion = self.criterion or ("squared_error" if regression else "gini")
        if (criterion == "squared_error") != regression:
            suitable = "squared_error" if regression else "gini, entropy or misclassification"
            detail = f"'{criterion}' does not suit a {target.task}; use {suitable}."
            raise InvalidInput(detail, "/learner/criterion")
        for name in ("priors", "costs"):
            if regression and getattr(self, name) is not None:
                raise InvalidInput(f"A regression takes no {name}.", f"/learner/{name}")
        self.prior_vector(target)
        self.cost_matrix(target)
        return self.model_copy(update={"criterion": criterion, **self.growth_limits()._asdict()})

    def growth_limits(self) -> GrowthLimits:
        min_split = self.min_split or (3 * self.min_leaf if self.min_leaf else _DEFAULT_MIN_SPLIT)
        min_leaf = self.min_leaf or max(1, round(min_split / 3))
        return GrowthLimits(min(min_split, 10**9), min_leaf, self._min_cp())

    def _min_cp(self) -> float:
        ceiling = 1.0 if isinstance(self.prune, str) else self.prune
        if self.min_cp is None:
            return min(_DEFAULT_MIN_CP, ceiling)
        if self.min_cp > ceiling:
            detail = f"prune {ceiling:g} is below min_cp {self.min_cp:g}; lower min_cp."
            raise InvalidInput(detail, "/learner/prune")
        return self.min_cp

    def prior_vector(self, target: Target) -> Floats | None:
        if self.priors is None:
            return None
        priors = np.zeros(len(target.classes))
        for key, prior in self.priors.items():
            priors[_class_index(target, key, "priors", key)] = prior
        if not priors.all():
            absent = label_text(target.classes[priors.argmin()])
            raise InvalidInput(f"Give a prior for the class '{absent}' too.", "/learner/priors")
        if abs(priors.sum() - 1) > _PRIOR_SLACK:
            detail = f"Priors must add up to 1, not {priors.sum():g}."
            raise InvalidInput(detail, "/learner/priors")
        return priors / float(priors.sum())

    def cost_matrix(self, target: Target) -> Floats | None:
        if self.costs is None:
            return None
        costs = 1 - np.eye(len(target.classes))
        for true_key, row in self.costs.items():
            actual = _class_index(target, true_key, "costs", true_key)
            for key, cost in row.items():
                costs[actual, _class_index(target, key, "costs", true_key, key)] = cost
            if costs[actual, actual] or costs[actual].max() < 1e-12:
                raise InvalidInput(
                    f"Predicting '{true_key}' rightly must cost 0, and some mistake on it more.",
                    pointer_to("learner", "costs", true_key),
                )
        return costs


def _class_index(target: Target, key: str, *path: str) -> int:
    keys = [label_text(label) for label in target.classes]
    if key not in keys:
        detail = f"'{key}' is not a class of '{target.name}'. Its classes: {', '.join(keys[:20])}."
        raise InvalidInput(detail, pointer_to("learner", *path))
    return keys.index(key)
