"""Boosting: small trees in sequence, each fitted to what the others still get wrong."""

from contextlib import ExitStack
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from core.arrays import Flags, Longs
from core.data.folds import assign_folds
from core.data.spec import Target
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.report import LossPoint, Notice
from core.evaluate.validation import Validation
from core.explain.describe import report_of
from core.growth.binned.bins import BinnedTable
from core.growth.binned.boosting_state import Settings
from core.growth.binned.splits import SideLimits
from core.learners.base import Count, Trained
from core.learners.boosting.booster import Booster, Recipe
from core.learners.boosting.losses import Loss, LossName
from core.learners.ensemble import Depth, Ensemble, Share, check_size
from core.model.document import encode
from core.model.model import MAX_TREES, Model
from core.model.tree import MAX_DEPTH
from core.model.tree_codec import write_tree
from core.tasks import Tasks

_CLASS_LOSSES = ("log_loss", "exponential")
_MOST_LEAVES = 4096
_LEAST_CURVATURE = 1e-3  # in a leaf
_CELLS_PER_MEMBER, _MOST_MEMBERS = 20_000, 16
_CURVE_ROWS = 5_000
# A tenth of the rows chooses when to stop. In a small table that is too noisy, so five folds do.
_SMALL_TABLE_ROWS, _SMALL_TABLE_FOLDS, _LARGE_TABLE_FOLDS = 10_000, 5, 10
_FEWEST_ROWS = 10


class _Run(NamedTuple):
    model: Model
    training_losses: list[float]
    stopping_losses: list[float]


class Boosting(Ensemble):
    """Stochastic gradient boosting on histograms."""

    method: Literal["boosting"] = "boosting"
    loss: LossName | None = Field(default=None, description="By default log_loss or squared_error.")
    quantile: Annotated[float, Field(strict=True, gt=0, lt=1)] | None = Field(
        default=None, description="For the quantile loss; 0.5 by default."
    )
    trees: Annotated[int, Field(strict=True, ge=1, le=MAX_TREES)] | None = Field(
        default=None,
        description="Rounds: at most 2,000 with early stopping, and 200 without. With more than "
        "two classes a round grows a tree for each.",
    )
    early_stopping: bool = Field(default=True, strict=True)
    learning_rate: Share = 0.05
    max_leaves: Annotated[int, Field(strict=True, ge=2, le=_MOST_LEAVES)] | None = Field(
        default=None, description="By default 31, or as many as max_depth allows."
    )
    max_depth: Depth | None = None
    min_leaf: Count | None = Field(default=None, description="20, or fewer in a small table.")
    subsample: Share = Field(default=0.8, description="Each row's chance to take part in a round.")
    l2: float = Field(default=1.0, strict=True, ge=0, le=1e12)

    @property
    def default_validation(self) -> Literal["held_out"]:
        return "held_out"

    def resolved(self, target: Target, rows: int) -> Self:
        classes, loss = len(target.classes), self._loss(target).name
        if (loss in _CLASS_LOSSES) != bool(classes) or (loss == "exponential" and classes > 2):
            suitable = {
                0: "squared_error, absolute_error or quantile",
                2: "log_loss or exponential",
            }
            detail = f"'{loss}' does not suit this target; use {suitable.get(classes, 'log_loss')}."
            raise InvalidInput(detail, "/learner/loss")
        if self.quantile is not None and loss != "quantile":
            raise InvalidInput('A quantile needs "loss": "quantile".', "/learner/quantile")
        most_rounds = MAX_TREES // target.score_count
        if self._rounds(target) > most_rounds:
            detail = f"With a tree for each class in a round, there can be {most_rounds:,} rounds."
            raise InvalidInput(detail, "/learner/trees")
        if self.early_stopping and rows < _FEWEST_ROWS:
            detail = f"Early stopping needs {_FEWEST_ROWS} rows, and there are {rows}; turn it off."
            raise InvalidInput(detail, "/learner/early_stopping")
        return self.model_copy(
            update={
                "loss": loss,
                "quantile": self._loss(target).quantile if loss == "quantile" else None,
                "trees": self._rounds(target),
                "max_leaves": self._max_leaves(),
                "min_leaf": self._min_leaf(rows),
            }
        )

    def _loss(self, target: Target) -> Loss:
        name = self.loss or ("log_loss" if target.classes else "squared_error")
        return Loss(name, len(target.classes), self.quantile or 0.5)

    def _rounds(self, target: Target) -> int:
        usual = 2000 if self.early_stopping else 200
        return self.trees or min(usual, MAX_TREES // target.score_count)

    def _max_leaves(self) -> int:
        usual = 31 if self.max_depth is None else min(2**self.max_depth, _MOST_LEAVES)
        return self.max_leaves or usual

    def _min_leaf(self, rows: int) -> int:
        return self.min_leaf or int(np.clip(rows // 50, 2, 20))

    def steps(self, table: Table) -> int:
        return self._rounds(table.target) * (1 + self.early_stopping)

    def fit_model(self, table: Table, seed: int, tasks: Tasks) -> Model:
        return self._run(table, seed, tasks, with_curve=False).model

    def fit(self, table: Table, validation: Validation, seed: int, tasks: Tasks) -> Trained:
        self.expect_steps(table, validation, tasks)
        model, training, stopping = self._run(table, seed, tasks, with_curve=True)
        report = report_of(model)
        unseen = self.unseen_by(validation, model, table, seed, tasks)
        report.loss_curve = [
            LossPoint(
                trees=index + 1, training=loss, held_out=stopping[index] if stopping else None
            )
            for index, loss in enumerate(training)
        ]
        most_rounds = self._rounds(table.target)
        if stopping and len(training) > 0.95 * most_rounds:
            detail = (
                f"The loss was still falling after {most_rounds:,} rounds. More trees, or a "
                "higher learning_rate, may do better."
            )
            report.warnings.append(Notice(code="did_not_stop", detail=detail))
        return Trained(model, report, encode(model), unseen=unseen)

    def _run(self, table: Table, seed: int, tasks: Tasks, with_curve: bool) -> _Run:
        binned, rounds, stopping = self.bin(table, tasks), self._rounds(table.target), []
        if self.early_stopping:
            stopping = self._stopping_losses(table, binned, seed, tasks)
            rounds = int(np.argmin(stopping)) + 1
            tasks.advance(self.steps(table) - len(stopping) - rounds)
        every_row = np.ones(len(table), np.bool_)
        booster = self._booster(table, binned, every_row, seed, tasks.threads)
        watched = np.arange(0, len(table), -(-len(table) // _CURVE_ROWS))
        training, weight = [], table.weights[watched].sum()
        with booster.grower.assisted():
            for index in range(rounds):
                booster.add_round()
                if index == 0:
                    size = sum(len(write_tree(t, binned.coding.thresholds)) for t in booster.trees)
                    check_size(size, rounds, "a smaller max_leaves")
                if with_curve:
                    training.append(booster.total_loss(watched) / weight)
                tasks.advance()
        return _Run(booster.model(), training, stopping)

    def _stopping_losses(
        self, table: Table, binned: BinnedTable, seed: int, tasks: Tasks
    ) -> list[float]:
        """The held-out loss after each round, until it has long ceased to fall."""
        small = len(table) <= _SMALL_TABLE_ROWS
        folds = assign_folds(table, _SMALL_TABLE_FOLDS if small else _LARGE_TABLE_FOLDS, seed)
        held = [np.flatnonzero(folds == fold) for fold in range(_SMALL_TABLE_FOLDS if small else 1)]
        boosters = [
            self._booster(table, binned, folds != fold, seed, 1 if small else tasks.threads)
            for fold in range(len(held))
        ]
        weight = sum(table.weights[rows].sum() for rows in held)
        patience, losses, best = max(20, round(2.5 / self.learning_rate)), list[float](), 0
        work = table.values.size * table.target.score_count
        each = tasks.executor.map if small and work >= _CELLS_PER_MEMBER else map
        with ExitStack() as teams:
            for booster in boosters:
                teams.enter_context(booster.grower.assisted())
            while len(losses) < min(self._rounds(table.target), best + patience):
                losses.append(sum(each(_loss_after_a_round, boosters, held)) / weight)
                best = len(losses) - 1 if losses[-1] < losses[best] else best
                tasks.advance()
        return losses

    def _booster(
        self, table: Table, binned: BinnedTable, training: Flags, seed: int, threads: int
    ) -> Booster:
        min_leaf = self._min_leaf(len(table))
        settings = Settings(
            max(2, min(self._max_leaves(), len(table) // min_leaf)),
            self.max_depth or MAX_DEPTH,
            SideLimits(float(min_leaf), _LEAST_CURVATURE, float(self.l2)),
            float(self.subsample),
            len(table).bit_length(),
        )
        loss = self._loss(table.target)
        members = max(1, min(threads, table.values.size // _CELLS_PER_MEMBER, _MOST_MEMBERS))
        return Booster(
            table, binned, training, Recipe(loss, self.learning_rate, settings, seed), members
        )


def _loss_after_a_round(booster: Booster, rows: Longs) -> float:
    booster.add_round(keep=False)
    return booster.total_loss(rows)
