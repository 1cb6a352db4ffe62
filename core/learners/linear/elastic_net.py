"""The lasso, ridge and between (Zou and Hastie, 2005), at the penalty that folds prefer."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from core.arrays import Floats
from core.data.folds import MAX_FOLDS
from core.data.spec import Target
from core.data.table import Table
from core.evaluate.report import Coefficient, CoefficientPath, Notice, PathStep, Report
from core.evaluate.validation import Folds, Unseen, Validation
from core.explain.describe import ranked
from core.learners.base import Learner, Trained, tuning_folds
from core.learners.linear.design import Design, check_terms, refuse_many_classes
from core.learners.linear.lasso import Choice, CrossValidated, Problem, Settings
from core.learners.linear.lasso_path import Path
from core.model.document import encode
from core.model.model import Model
from core.model.terms import INTERCEPT
from core.predict.predictions import from_scores
from core.tasks import Tasks

_MAX_LAMBDAS = 1000
_PLOTTED_TERMS = 50

_LambdaCount = Annotated[int, Field(strict=True, ge=2, le=_MAX_LAMBDAS)]
_Lambda = Annotated[float, Field(strict=True, gt=0, le=1e150)]
_LambdaList = Annotated[list[_Lambda], Field(min_length=1, max_length=_MAX_LAMBDAS)]


class ElasticNet(Learner):
    """A linear or logistic model whose coefficients are shrunk, and by the lasso selected."""

    method: Literal["elastic_net"] = "elastic_net"
    l1_ratio: float = Field(
        default=1.0, strict=True, ge=0, le=1, description="1 is the lasso, and 0 is ridge."
    )
    lambdas: _LambdaCount | _LambdaList = Field(
        default=100, description="The penalties to try, or the most to space out automatically."
    )
    choose: Choice = Field(
        default="one_se",
        description="The penalty with the lowest cross-validated error, or the strongest within "
        "a standard error of that.",
    )
    folds: int = Field(
        default=10,
        strict=True,
        ge=2,
        le=MAX_FOLDS,
        description="Folds that choose the penalty when the job's own validation is not by folds.",
    )

    def resolved(self, target: Target, rows: int) -> Self:
        refuse_many_classes(target, self.method)
        return self

    def check_features(self, terms: Mapping[str, int], rows: int) -> None:
        check_terms(terms, rows)

    def fit_model(self, table: Table, seed: int, tasks: Tasks) -> Model:
        model = self.fit(table, None, seed, tasks.quiet()).model
        tasks.advance()
        return model

    def fit(self, table: Table, validation: Validation, seed: int, tasks: Tasks) -> Trained:
        fold_of_row = tuning_folds(table, validation, self.folds, seed)
        tasks.expect(int(fold_of_row.max()) + 2)
        design, classes = Design.of(table), len(table.target.classes)
        terms = design.matrix(table.values)
        problem = Problem(terms, table.outcomes, table.weights, logistic=classes > 0)
        fit = CrossValidated(problem, Settings(self.l1_ratio, self.lambdas), fold_of_row, tasks)
        step = fit.choose(self.choose)
        level, coefficients = float(fit.path.intercepts[step]), fit.path.at(step, len(design))
        linear = design.linear("logit" if classes else "identity", level, coefficients)
        model = Model(self.method, table.features, table.target, (), linear=linear)

        estimates = [design.intercept(level, coefficients), *coefficients.tolist()]
        selected = np.unique(design.feature_of_term[coefficients != 0])
        report = Report(
            importance=ranked(
                table.features, design.importance(terms, table.weights, coefficients)
            ),
            warnings=_warnings(fit.path, step),
            coefficients=[
                Coefficient(term=term, estimate=estimate)
                for term, estimate in zip((INTERCEPT, *design.names), estimates, strict=True)
            ],
            selected=[table.features[feature].name for feature in selected],
            path=_steps(fit, step),
            coefficient_paths=_coefficient_paths(fit.path, step, design, terms, table.weights),
        )
        unseen: Unseen | None
        if isinstance(validation, Folds):
            unseen = Unseen(from_scores(fit.unseen_scores(self.choose)[:, None], classes), table)
        else:
            unseen = self.unseen_by(validation, model, table, seed, tasks)
        return Trained(model, report, encode(model), unseen=unseen)


def _steps(fit: CrossValidated, chosen: int) -> list[PathStep]:
    return [
        PathStep(
            strength=fit.path.lambdas[step],
            nonzero=nonzero,
            explained=fit.path.explained[step],
            cv_error=fit.cv_error[step],
            cv_se=fit.cv_se[step],
            chosen=step == chosen,
        )
        for step, nonzero in enumerate(fit.path.nonzero.tolist())
    ]


def _coefficient_paths(
    path: Path, chosen: int, design: Design, terms: Floats, weights: Floats
) -> list[CoefficientPath]:
    """The terms with most effect at the chosen penalty, and then anywhere on the path."""
    scales = np.sqrt(np.einsum("tr,tr,r->t", terms, terms, weights / weights.sum()))[path.terms]
    effects = np.abs(path.coefficients) * scales
    return [
        CoefficientPath(
            term=design.names[path.terms[place]],
            scale=scales[place],
            estimates=path.coefficients[:, place].tolist(),
        )
        for place in np.lexsort((-effects.max(axis=0), -effects[chosen]))[:_PLOTTED_TERMS]
    ]


def _warnings(path: Path, chosen: int) -> list[Notice]:
    warnings = []
    if not path.nonzero[chosen]:
        detail = (
            "The chosen penalty keeps no term, so every row gets the same prediction. "
            "See whether any step of the report's path does better than the first."
        )
        warnings.append(Notice(code="nothing_selected", detail=detail))
    if not path.converged:
        detail = (
            "The fit did not settle at every penalty, so the path is approximate there. "
            "Give larger lambdas, or a lower l1_ratio."
        )
        warnings.append(Notice(code="not_converged", detail=detail))
    return warnings
