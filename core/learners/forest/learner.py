"""A random forest: many deep trees, each on its own sample, with random features at each split."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Literal, Self

import numpy as np
from pydantic import Field

from core.arrays import Floats
from core.data.spec import Target, label_text
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.report import ErrorPoint, Notice, Report, TrainingScore
from core.evaluate.validation import OwnRows, Validation
from core.explain.describe import ranked
from core.growth.binned.random_tree import Shape
from core.growth.binned.sampling import Sampling
from core.learners.base import Count, Trained
from core.learners.ensemble import Depth, Ensemble, Share, check_size, fits_in_a_document
from core.learners.forest.planting import Planter
from core.learners.forest.votes import Votes
from core.model.document import StoredTrees, encode
from core.model.intervals import Ruler
from core.model.model import MAX_TREES, Model
from core.model.tree import MAX_DEPTH
from core.tasks import Tasks

_SUBSAMPLE = 0.632  # the share of distinct rows in a bootstrap sample
_FIRST_PILOT_LEAF = 4
_PILOT_ROWS = 200_000  # times trees, for each leaf size tried
_FEWEST_PILOT_TREES, _MOST_PILOT_TREES = 6, 100


class Forest(Ensemble):
    """A random forest or, with every feature at each split, bagging."""

    spreads_itself = True

    method: Literal["forest"] = "forest"
    trees: int = Field(default=200, strict=True, ge=1, le=MAX_TREES)
    features_per_split: Count | Literal["all"] | None = Field(
        default=None,
        description="By default the square root of the features, or half of them in a regression.",
    )
    min_leaf: Count | Literal["auto"] = Field(
        default="auto", description="Fewest distinct rows in a leaf; `auto` chooses out of bag."
    )
    min_split: Count = Field(default=2, description="Fewest distinct rows in a node that is split.")
    max_depth: Depth | None = None
    replace: bool = Field(default=True, strict=True)
    sample_fraction: Share | None = Field(
        default=None, description="Draws per row: 1, or 0.632 without replacement."
    )
    balanced: bool = Field(
        default=False, strict=True, description="Draw from each class as from the smallest."
    )
    vote: Literal["average", "majority"] = "average"
    importance: Literal["permutation", "impurity"] = "permutation"

    @property
    def default_validation(self) -> Literal["folds", "out_of_bag"]:
        return "folds" if self.sample_fraction == 1 and not self.replace else "out_of_bag"

    def resolved(self, target: Target, rows: int) -> Self:
        if target.task == "regression":
            if self.balanced:
                raise InvalidInput("A regression has no classes to balance.", "/learner/balanced")
            if self.vote == "majority":
                raise InvalidInput("A regression averages; it takes no vote.", "/learner/vote")
        fraction = self.sample_fraction or (1.0 if self.replace else _SUBSAMPLE)
        return self.model_copy(update={"sample_fraction": fraction})

    def steps(self, table: Table) -> int:
        return self.trees

    def fit_model(self, table: Table, seed: int, tasks: Tasks) -> Model:
        planter, trees = self._planter(table, seed, tasks), []
        for tree in planter.plant(Planter.grow, self.trees, tasks):
            trees.append(tree)
            tasks.advance()
        return replace(self._without_trees(planter), trees=trees)

    def fit(self, table: Table, validation: Validation, seed: int, tasks: Tasks) -> Trained:
        self.expect_steps(table, validation, tasks)
        planter = replace(
            self._planter(table, seed, tasks), permute=self.importance == "permutation"
        )
        votes, texts, curve, size = Votes(table, planter.ruler), [], [], 0
        gains, rises = np.zeros(len(table.features)), _Moments(len(table.features))
        for tree in planter.plant(Planter.study, self.trees, tasks):
            texts.append(tree.text)
            size += len(tree.text)
            check_size(size / len(texts), self.trees, "a larger min_leaf or a smaller max_depth")
            if (error := votes.add(tree)) is not None:
                curve.append(ErrorPoint(trees=len(texts), error=error))
            gains += tree.gains / self.trees
            if tree.permutation_losses is not None:
                rises.add(tree.permutation_losses)
            tasks.advance()

        model = self._without_trees(planter)
        intervals = None if table.target.classes else votes.intervals()
        model = replace(model, trees=StoredTrees(texts, model), intervals=intervals)
        by_impurity = ranked(table.features, gains)
        report = Report(
            training=TrainingScore(metrics=votes.training_metrics()),
            importance=ranked(table.features, *rises.mean_and_error())
            if rises.count
            else by_impurity,
            impurity_importance=by_impurity,
            trees=self.trees,
            min_leaf=planter.shape.min_leaf,
            error_curve=curve,
        )
        unseen = self.unseen_by(validation, model, table, seed, tasks)
        if isinstance(validation, OwnRows):
            unseen = votes.unseen()
            if always_seen := len(table) - (len(unseen.rows) if unseen else 0):
                detail = f"Every tree saw {always_seen:,} of the rows, so they are not validated."
                report.warnings.append(Notice(code="never_out_of_bag", detail=detail))
        return Trained(model, report, encode(model), unseen=unseen)

    def _without_trees(self, planter: Planter) -> Model:
        table, thresholds = planter.table, planter.binned.coding.thresholds
        return Model(
            "forest", table.features, table.target, (), thresholds=thresholds, combine=self.vote
        )

    def _planter(self, table: Table, seed: int, tasks: Tasks) -> Planter:
        sampling, majority = self._sampling(table), self.vote == "majority"
        shape = Shape(self._features(table), self.min_split, 1, self.max_depth or MAX_DEPTH)
        binned, ruler = self.bin(table, tasks), Ruler.for_target(table.outcomes)
        planter = Planter(table, binned, sampling, shape, seed, majority, False, ruler)
        auto = self.min_leaf == "auto"
        return _with_leaf(
            planter, self._choose_leaf(planter, tasks) if auto else int(self.min_leaf)
        )

    def _features(self, table: Table) -> int:
        count = len(table.features)
        if self.features_per_split is None:
            return round(math.sqrt(count)) if table.target.classes else -(-count // 2)
        if self.features_per_split == "all":
            return count
        self._check_count(count)
        return self.features_per_split

    def check_features(self, terms: Mapping[str, int], rows: int) -> None:
        self._check_count(len(terms))

    def _check_count(self, features: int) -> None:
        if isinstance(self.features_per_split, int) and self.features_per_split > features:
            raise InvalidInput(
                f"There are {features} features, fewer than {self.features_per_split}. "
                'For bagging, say "all".',
                "/learner/features_per_split",
            )

    def _sampling(self, table: Table) -> Sampling:
        groups = [np.arange(len(table))]
        if self.balanced:
            groups = [
                np.flatnonzero(table.outcomes == label) for label in np.unique(table.outcomes)
            ]
        smallest = min(groups, key=len)
        if self.balanced and len(smallest) < 2:
            label = label_text(table.target.classes[int(table.outcomes[smallest[0]])])
            detail = f"The class '{label}' has one training row, too few to balance the others by."
            raise InvalidInput(detail, "/learner/balanced")
        draws = max(1, round((self.sample_fraction or 1) * len(smallest)))
        group_start = np.cumsum([0, *map(len, groups)])
        return Sampling(np.concatenate(groups).astype(np.uint32), group_start, draws, self.replace)

    def _choose_leaf(self, planter: Planter, tasks: Tasks) -> int:
        """Halve or double the leaf size while the out-of-bag loss of a few pilot trees falls."""
        rows = len(planter.table)
        pilots = int(np.clip(_PILOT_ROWS // rows, _FEWEST_PILOT_TREES, _MOST_PILOT_TREES))

        @cache
        def loss(leaf: int) -> float:
            votes, size = Votes(planter.table, planter.ruler), 0
            for tree in _with_leaf(planter, leaf).plant(Planter.study, pilots, tasks):
                votes.add(tree)
                size += len(tree.text)
            fits = fits_in_a_document(1.05 * size / pilots, self.trees)
            return votes.squared_error_with(self.trees) if fits else math.inf

        leaf = _FIRST_PILOT_LEAF
        while 4 * leaf < rows and (loss(leaf) == math.inf or loss(2 * leaf) < loss(leaf)):
            leaf *= 2
        while 1 < leaf <= _FIRST_PILOT_LEAF and loss(leaf // 2) <= loss(leaf):
            leaf //= 2
        return leaf


def _with_leaf(planter: Planter, min_leaf: int) -> Planter:
    min_split = max(planter.shape.min_split, 2 * min_leaf)
    return replace(planter, shape=planter.shape._replace(min_leaf=min_leaf, min_split=min_split))


class _Moments:
    """Each feature's mean over the trees, and its standard error."""

    def __init__(self, features: int) -> None:
        self.count = 0
        self._sum, self._squares = np.zeros((2, features))

    def add(self, values: Floats) -> None:
        self.count += 1
        self._sum += values
        self._squares += values**2

    def mean_and_error(self) -> tuple[Floats, Floats | None]:
        mean = self._sum / self.count
        if self.count < 2:
            return mean, None
        return mean, np.sqrt(np.maximum(self._squares / self.count - mean**2, 0) / (self.count - 1))
