"""CART: grow a large tree, and keep the subtree that cross-validation prefers."""

from dataclasses import replace

import numpy as np

from core.arrays import Floats, Longs, sum_by
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.metrics import spread
from core.evaluate.validation import Folds, TestRows, Unseen, Validation
from core.growth import criteria
from core.growth.exact.tables import sorted_features
from core.growth.exact.workspace import Limits, Problem
from core.learners.base import Trained, tuning_folds
from core.learners.cart.growing import FullTree, Grower
from core.learners.cart.parameters import CartParameters
from core.learners.cart.pruning import ROUNDING
from core.learners.cart.scores import NodeScores, leaf_until, score_nodes, sum_at_leaves
from core.learners.cart.sequence import CpTable, PruningSequence, Scored, fold_cps
from core.model.decision import Decision
from core.model.model import Model
from core.tasks import Tasks

_CRITERIA = {"entropy": criteria.ENTROPY, "misclassification": criteria.MISCLASSIFICATION}


class Cart(CartParameters):
    """A single tree, pruned by cost and complexity."""

    def fit_model(self, table: Table, seed: int, tasks: Tasks) -> Model:
        model = self.fit(table, None, seed, tasks.quiet()).model
        tasks.advance()
        return model

    def fit(self, table: Table, validation: Validation, seed: int, tasks: Tasks) -> Trained:
        fold_of_row = self._folds(table, validation, seed)
        fold_count = int(fold_of_row.max(initial=-1)) + 1
        tasks.expect(1 + fold_count)
        grower = self._grower(table, fold_of_row, tasks)
        results = []
        for result in tasks.map(Grower.run, grower, [None, *range(fold_count)]):
            results.append(result)
            tasks.advance()
        (full, own_rows), folds = results[0], [scores for _, scores in results[1:]]
        assert full is not None

        cps = np.append(np.unique(full.complexity)[:0:-1], grower.min_cp)
        errors = _CrossValidation(grower, folds, cps)
        table_spread, unseen = spread(table), None
        if isinstance(validation, Folds):
            unseen = Scored(NodeScores.joined(folds), len(table), table_spread)
        elif isinstance(validation, TestRows):
            test = validation.table
            unseen = Scored(score_nodes(full.model, full.complexity, test), len(test), spread(test))
        sequence = PruningSequence(
            full.model,
            full.complexity,
            CpTable(cps, _relative_errors(full, cps), *errors.of_all_folds()),
            Scored(own_rows, len(table), table_spread),
            unseen,
            validation.method if validation else "none",
        )
        if self.prune in ("min", "one_se"):
            row = self._choose(sequence.table.cv_error, sequence.table.cv_se)
            # No fold is scored at a size that it helped to choose.
            rows = [self._choose(*errors.without(fold)) for fold in range(fold_count)]
        else:
            row = len(cps) - 1 if isinstance(self.prune, str) else sequence.row_at(self.prune)
            rows = [row] * fold_count
        cp_by_fold = fold_cps(cps)[rows] if isinstance(validation, Folds) else None
        trained = sequence.publish(row, sequence.to_bytes(), cp_by_fold)

        def single_predictions() -> Unseen:
            if isinstance(validation, Folds):
                at_cps = [*enumerate(fold_cps(cps)[rows])]
                return validation.joined([*tasks.map(Grower.predict, grower, at_cps)], table)
            assert isinstance(validation, TestRows)
            return validation.predicted_by(trained.model, tasks.executor)

        return replace(trained, unseen=single_predictions if validation else None)

    def _folds(self, table: Table, validation: Validation, seed: int) -> Longs:
        if isinstance(validation, Folds) or self.prune in ("min", "one_se"):
            return tuning_folds(table, validation, self.folds, seed)
        return np.empty(0, np.int64)

    def _choose(self, cv_error: Floats, cv_se: Floats) -> int:
        """The smallest tree with the lowest error, or within a standard error of it."""
        lowest = int(np.argmax(cv_error <= cv_error.min() * (1 + ROUNDING)))
        if self.prune == "min":
            return lowest
        return int(np.argmax(cv_error <= (cv_error[lowest] + cv_se[lowest]) * (1 + ROUNDING)))

    def _grower(self, table: Table, fold_of_row: Longs, tasks: Tasks) -> Grower:
        decision, split_factors, root_risk = self._weigh_classes(table)
        if not root_risk > 1e-250:
            raise InvalidInput(
                "A constant prediction already has no loss, so there is nothing to learn. "
                "Check the target, the weights and the costs.",
                "/target",
            )
        class_weights, costs = decision.class_weights, decision.costs
        problem = Problem(
            *sorted_features(table, tasks),
            table.outcomes,
            table.weights,
            _CRITERIA.get(str(self.criterion), criteria.SQUARES),
            split_factors,
            np.ones_like(split_factors) if class_weights is None else class_weights,
            np.empty((0, 0)) if costs is None else costs,
        )
        min_split, min_leaf, min_cp = self.growth_limits()
        limits = Limits(
            min_split, min_leaf, self.max_depth, min_cp * root_risk, self.surrogates, False
        )
        return Grower(table, problem, limits, decision, root_risk, min_cp, fold_of_row)

    def _weigh_classes(self, table: Table) -> tuple[Decision, Floats, float]:
        """How leaves decide, each class's factor in the split search, and the root's risk."""
        classes = len(table.target.classes)
        if not classes:
            return Decision(), np.empty(0), spread(table)
        counts = sum_by(table.outcomes.astype(np.int64), table.weights, classes)
        priors, costs = self.prior_vector(table.target), self.cost_matrix(table.target)
        class_weights, factors = None, np.ones(classes)
        if priors is not None:
            class_weights = factors = priors * counts.sum() / np.where(counts, counts, counts.sum())
        if costs is not None:
            # Breiman's altered priors: a class counts for as much as its mistakes cost.
            factors = factors * costs.sum(axis=1)
            factors *= counts.sum() / (counts * factors).sum()
        decision = Decision(class_weights, costs)
        root_risk = (decision.losses(np.arange(classes), classes) * counts).sum(axis=1).min()
        return decision, factors, float(root_risk)


def _relative_errors(full: FullTree, cps: Floats) -> Floats:
    until = leaf_until(full.model.trees[0].nodes.right, full.complexity)
    errors = sum_at_leaves(full.complexity, until, full.risk / full.risk[0], cps)
    errors[0] = 1.0
    return errors


class _CrossValidation:
    """The held-out error of each row of the cp table and its standard error, scaled as in rpart."""

    def __init__(self, grower: Grower, folds: list[NodeScores], cps: Floats) -> None:
        self._grower, self._folds, self._cps = grower, folds, fold_cps(cps)
        self._weights = np.bincount(grower.fold_of_row, grower.table.weights) if folds else None
        self._losses = sum(map(self._losses_of, range(len(folds))), np.zeros((2, len(cps))))

    def _losses_of(self, fold: int) -> Floats:
        return self._folds[fold].losses(self._cps, self._grower.decision)

    def of_all_folds(self) -> tuple[Floats, Floats]:
        if self._weights is None:
            return np.empty(0), np.empty(0)
        return self._errors(self._losses, self._weights.sum())

    def without(self, fold: int) -> tuple[Floats, Floats]:
        assert self._weights is not None
        losses = np.maximum(self._losses - self._losses_of(fold), 0.0)
        return self._errors(losses, np.delete(self._weights, fold).sum())

    def _errors(self, losses: Floats, weight: float) -> tuple[Floats, Floats]:
        (total, squares), risk = losses, self._grower.root_risk
        return total / risk, np.sqrt(np.maximum(squares - total * (total / weight), 0.0)) / risk
