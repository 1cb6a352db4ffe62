"""Conditional inference trees: split while a permutation test is significant, and never prune."""

from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from core.arrays import Flags, Longs
from core.data.spec import Target
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.report import Notice
from core.evaluate.validation import Folds, Unseen, Validation
from core.explain.describe import report_of
from core.growth.conditional.grower import grow
from core.growth.conditional.workspace import Room
from core.growth.criteria import SQUARES
from core.growth.exact.tables import check_size, leaves_of, sorted_features
from core.growth.exact.workspace import Limits, Problem
from core.learners.base import Count, Learner, Trained
from core.model.document import encode
from core.model.model import Model
from core.model.tree import MAX_DEPTH, MAX_SURROGATES, Tree
from core.predict.predictor import Predictions, Predictor
from core.tasks import Tasks

# A mean weight this large is more often a survey's expansion factor than a count of equal rows.
_LARGE_WEIGHT = 10


class Ctree(Learner):
    """A single tree that splits only where the evidence is significant."""

    method: Literal["ctree"] = "ctree"
    alpha: float = Field(
        default=0.05,
        strict=True,
        gt=0,
        le=1,
        description="A node is split if a feature's adjusted p-value is below this.",
    )
    min_split: Count = Field(default=20, description="Least weight in a node that is split.")
    min_leaf: Count = Field(default=7, description="Least weight on each side of a split.")
    max_depth: int | None = Field(
        default=None, strict=True, ge=1, le=MAX_DEPTH, description="By default the limit, 1,000."
    )
    surrogates: int = Field(default=0, strict=True, ge=0, le=MAX_SURROGATES)

    def resolved(self, target: Target, rows: int) -> Self:
        return self.model_copy(update={"max_depth": self._depth})

    @property
    def _depth(self) -> int:
        return self.max_depth or MAX_DEPTH

    def fit_model(self, table: Table, seed: int, tasks: Tasks) -> Model:
        model = self.grower(table, tasks).model(np.ones(len(table), np.bool_))
        tasks.advance()
        return model

    def fit(self, table: Table, validation: Validation, seed: int, tasks: Tasks) -> Trained:
        self.expect_steps(table, validation, tasks)
        unseen: Unseen | None
        if isinstance(validation, Folds):
            grower = self.grower(table, tasks)
            model = grower.model(np.ones(len(table), np.bool_))
            tasks.advance()
            unseen = grower.out_of_fold(validation, tasks)
        else:
            model = self.fit_model(table, seed, tasks)
            unseen = self.unseen_by(validation, model, table, seed, tasks)
        report = report_of(model)
        report.warnings += _weight_warnings(table)
        return Trained(model, report, encode(model), unseen=unseen)

    def out_of_fold(self, table: Table, folds: Folds, seed: int, tasks: Tasks) -> Unseen:
        return self.grower(table, tasks).out_of_fold(folds, tasks)

    def grower(self, table: Table, tasks: Tasks) -> "Grower":
        needed = max(self.min_split, 2 * self.min_leaf)
        if table.weights.sum() < needed * (1 - 1e-9) <= len(table):
            raise InvalidInput(
                f"{_counted_as(table)}, too few to split with min_split {self.min_split} and "
                f"min_leaf {self.min_leaf}. Scale the weights so that they average 1.",
                "/weight",
            )
        unused = np.empty(0), np.empty(0), np.empty((0, 0))
        problem = Problem(
            *sorted_features(table, tasks), table.outcomes, table.weights, SQUARES, *unused
        )
        limits = Limits(self.min_split, self.min_leaf, self._depth, 0.0, self.surrogates, False)
        return Grower(table, problem, limits, float(self.alpha))


class Grower(NamedTuple):
    """A sorted table, which a tree and its folds share."""

    table: Table
    problem: Problem
    limits: Limits
    alpha: float

    def model(self, training: Flags) -> Model:
        table = self.table
        room = Room.for_problem(self.problem, len(table.target.classes))
        limits = self.limits._replace(lazy_surrogates=not training.all())
        remedy = "Raise min_leaf, or lower alpha or max_depth."
        check = partial(check_size, table, remedy=remedy, pointer="/learner/min_leaf")
        grown, rows = grow(self.problem, limits, self.alpha, room, training, check)
        is_leaf = np.equal(grown.nodes.right, 0)
        leaves, leaf_rows = leaves_of(table, grown, is_leaf, rows)
        p_value = grown.p_value[~is_leaf]
        tree = Tree(grown.nodes, leaves, leaf_rows, grown.gain, grown.agreement, p_value=p_value)
        return Model("ctree", table.features, table.target, (tree,))

    def out_of_fold(self, folds: Folds, tasks: Tasks) -> Unseen:
        parts = []
        for part in tasks.map(_predict_fold, (self, folds.assignment), range(folds.count)):
            parts.append(part)
            tasks.advance()
        return folds.joined(parts, self.table)


def _predict_fold(shared: tuple[Grower, Longs], fold: int) -> Predictions:
    grower, fold_of_row = shared
    held = fold_of_row == fold
    return Predictor(grower.model(~held)).predict(grower.table.values.compress(held, axis=1))


def _counted_as(table: Table) -> str:
    return (
        f"ctree reads weights as repeat counts, so these {len(table):,} rows count as "
        f"{table.weights.sum():,.6g}"
    )


def _weight_warnings(table: Table) -> list[Notice]:
    weights = table.weights
    if not (weights % 1).any() and weights.mean() < _LARGE_WEIGHT:
        return []
    detail = (
        f"{_counted_as(table)} in its tests and size limits. If the weights are not counts, "
        "scale them to average 1, and take the p-values as approximate."
    )
    return [Notice(code="weights_as_counts", detail=detail)]
