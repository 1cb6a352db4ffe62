"""RuleFit (Friedman and Popescu, 2008): a lasso over boosted trees' nodes and linear terms."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from core.arrays import Floats, Longs
from core.data.folds import assign_folds, hold_out
from core.data.spec import Target
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.report import Notice
from core.evaluate.validation import Validation
from core.learners.base import Learner, Trained
from core.learners.boosting.learner import Boosting
from core.learners.linear.design import MAX_CELLS, Design, refuse_many_classes
from core.learners.linear.lasso import Choice, CrossValidated, Problem, Settings
from core.learners.linear.lasso_path import Path
from core.learners.linear.rule_report import rule_report
from core.learners.linear.rule_terms import Place, coverage, distinct_rules, fold, rule_matrix
from core.model.document import encode
from core.model.linear import Link
from core.model.model import Model
from core.model.tree import Tree
from core.tasks import InPlace, Tasks

_MOST_CANDIDATES = 20_000
_FEWEST_ROWS = 10
_FOLDS = 5
_SUBSAMPLE = 0.5
_TRIM = 0.025
_RULE_SD = 0.4  # of a typical rule; a linear term is scaled to it
_MOST_LEVELS = 50  # a feature with more enters through rules alone
# The lasso selects on a sample of a larger table, and then weighs its selection on all the rows.
_SELECTION_ROWS, _SELECTION_CELLS = 30_000, 100_000_000
_LASSO = Settings(lambdas=60, tolerance=1e-9, fold_tolerance=1e-7)


class _Selection(NamedTuple):
    level: float
    slopes: Floats  # per term of the design
    places: list[Place]
    coefficients: Floats  # per rule
    capped: bool = False  # by max_rules

    @staticmethod
    def at(path: Path, step: int, terms: int, places: list[Place]) -> "_Selection":
        slopes, by_rule = np.split(path.at(step, terms + len(places)), [terms])
        every = _Selection(path.intercepts[step], slopes, places, by_rule)
        return every.only(np.flatnonzero(by_rule))

    def only(self, rules: Longs) -> "_Selection":
        places = [self.places[rule] for rule in rules]
        return self._replace(places=places, coefficients=self.coefficients[rules])


class RuleFit(Learner):
    """A short list of weighted rules, plus linear terms."""

    method: Literal["rulefit"] = "rulefit"
    trees: Annotated[int, Field(strict=True, ge=1, le=5_000)] = Field(
        default=100, description="Boosted trees, whose nodes are the candidate rules."
    )
    max_depth: Annotated[int, Field(strict=True, ge=1, le=8)] = Field(
        default=3, description="The most conditions in a rule."
    )
    max_rules: Annotated[int, Field(strict=True, ge=1, le=1_000)] = 100
    choose: Choice = Field(
        default="one_se",
        description="The penalty with the lowest cross-validated error, or the strongest within "
        "a standard error of it.",
    )

    @property
    def default_validation(self) -> Literal["held_out"]:
        return "held_out"

    def resolved(self, target: Target, rows: int) -> Self:
        refuse_many_classes(target, self.method)
        if (candidates := self.trees * (2 ** (self.max_depth + 1) - 2)) > _MOST_CANDIDATES:
            raise InvalidInput(
                f"{self.trees:,} trees of depth {self.max_depth} make {candidates:,} rules; the "
                f"limit is {_MOST_CANDIDATES:,}. Ask for fewer trees or a smaller max_depth.",
                "/learner/trees",
            )
        if rows < _FEWEST_ROWS:
            detail = f"RuleFit needs {_FEWEST_ROWS} rows, and there are {rows}. Use cart or linear."
            raise InvalidInput(detail, "/learner/method")
        return self

    def steps(self, table: Table) -> int:
        return self.trees + 1 + min(_FOLDS, len(table))

    def fit_model(self, table: Table, seed: int, tasks: Tasks) -> Model:
        return self._run(table, seed, tasks)[0]

    def fit(self, table: Table, validation: Validation, seed: int, tasks: Tasks) -> Trained:
        self.expect_steps(table, validation, tasks)
        model, selection = self._run(table, seed, tasks)
        report = rule_report(model, selection.places, selection.coefficients, table)
        if selection.capped:
            detail = (
                f"A max_rules of {self.max_rules:,} cut the selection short. A larger one may "
                "predict better."
            )
            report.warnings.append(Notice(code="rules_capped", detail=detail))
        unseen = self.unseen_by(validation, model, table, seed, tasks)
        return Trained(model, report, encode(model), unseen=unseen)

    def _run(self, table: Table, seed: int, tasks: Tasks) -> tuple[Model, _Selection]:
        design = Design.of(_without_many_levels(table), _TRIM)
        trees = self._grow(table, seed, tasks)
        selection = self._select(design, trees, table, seed, tasks)
        folded = fold(trees, selection.places, selection.coefficients, table)
        link: Link = "logit" if table.target.classes else "identity"
        model = Model(
            "rulefit",
            table.features,
            table.target,
            folded.trees,
            thresholds=folded.thresholds,
            combine="sum",
            baseline=np.zeros(1),
            linear=design.linear(link, selection.level, selection.slopes),
        )
        return model, selection._replace(places=folded.places)

    def _grow(self, table: Table, seed: int, tasks: Tasks) -> Sequence[Tree]:
        boosting = Boosting(
            trees=self.trees,
            max_depth=self.max_depth,
            early_stopping=False,
            # More rows bear longer steps, after which the trees reach subtler structure.
            learning_rate=float(np.clip(np.sqrt(len(table)) / 500, 0.05, 0.3)),
            subsample=_SUBSAMPLE,
        )
        return boosting.resolved(table.target, len(table)).fit_model(table, seed, tasks).trees

    def _select(
        self, design: Design, trees: Sequence[Tree], table: Table, seed: int, tasks: Tasks
    ) -> _Selection:
        width = sum(len(tree.nodes.right) for tree in trees) + len(design)
        sample = _at_most(table, min(_SELECTION_ROWS, _SELECTION_CELLS // width), seed)
        places = distinct_rules(trees, sample.values)
        # The refit drops rules, and one step of the path can add many, so the path goes further.
        settings = _LASSO._replace(max_terms=3 * self.max_rules // 2 + 20 + len(design))
        folds = assign_folds(sample, min(_FOLDS, len(table)), seed)
        lasso = CrossValidated(_problem(design, trees, places, sample), settings, folds, tasks)
        step = lasso.choose(self.choose)
        selection = _Selection.at(lasso.path, step, len(design), places)
        if not (selection.places or selection.slopes.any()):
            return selection
        rows = _at_most(table, MAX_CELLS // (1 + len(selection.places)), seed)
        # The noise that the penalty has to outweigh falls with the root of the rows.
        strength = lasso.path.lambdas[step] * np.sqrt(len(sample) / len(rows))
        capped = step == len(lasso.path.lambdas) - 1 and len(selection.places) > self.max_rules
        selection = _refitted(selection, _problem(design, trees, selection.places, rows), strength)
        if len(selection.places) > self.max_rules:
            covers = coverage(trees, selection.places, rows.values)
            support = np.array([np.average(covered, weights=rows.weights) for covered in covers])
            variances = selection.coefficients**2 * support * (1 - support)
            best = selection.only(np.sort(np.argsort(-variances, kind="stable")[: self.max_rules]))
            selection = _refitted(best, _problem(design, trees, best.places, rows), strength)
            capped = True
        return selection._replace(capped=capped)


def _refitted(first: _Selection, problem: Problem, strength: float) -> _Selection:
    """Penalise the strong terms less, as the adaptive lasso does (Zou, 2006).

    Many weak rules are selected only to make up for the shrinkage of those terms, and now leave.
    """
    assert problem.scales is not None
    sizes = np.abs(np.append(first.slopes, first.coefficients)) * problem.scales
    eased = problem._replace(scales=problem.scales / np.maximum(1, sizes / sizes[sizes > 0].mean()))
    # There is nothing to choose, so the two folds that the solver asks for stop at once.
    settings = _LASSO._replace(lambdas=[strength], fold_tolerance=1.0)
    halves = np.arange(len(problem.outcomes)) % 2
    path = CrossValidated(eased, settings, halves, Tasks(InPlace())).path
    return _Selection.at(path, 0, len(first.slopes), first.places)


def _problem(design: Design, trees: Sequence[Tree], places: list[Place], table: Table) -> Problem:
    numbers, scales = design.matrix(table.values), np.ones(len(design) + len(places))
    for feature, term in zip(table.features, design.start[:-1], strict=True):
        if not feature.levels:  # any other term is 0 or 1, like a rule
            spread = np.sqrt(np.average(numbers[term] ** 2, weights=table.weights))
            scales[term] = spread / _RULE_SD or 1.0
    flags = rule_matrix(trees, places, table.values)
    return Problem(
        numbers, table.outcomes, table.weights, bool(table.target.classes), flags, scales
    )


def _at_most(table: Table, rows: int, seed: int) -> Table:
    return table if len(table) <= rows else hold_out(table, rows / len(table), seed)[1]


def _without_many_levels(table: Table) -> Table:
    """A feature that is always missing has no terms."""
    many = np.array([len(feature.levels) > _MOST_LEVELS for feature in table.features])
    if not many.any():
        return table
    return replace(table, values=np.where(many[:, None], np.nan, table.values))
