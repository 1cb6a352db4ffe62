"""The linear baselines: least squares, the linear probability model, logit and probit.

The modules that need scipy are imported by the fit, so that the API process never loads it.
"""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field

from core.arrays import Floats
from core.data.spec import Target
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.validation import Validation
from core.learners.base import Learner, Trained
from core.learners.linear.design import Design, check_terms, refuse_many_classes
from core.model.document import encode
from core.model.linear import Link
from core.model.model import Model
from core.tasks import Tasks

MAX_TERMS = 2_000  # a step of the fit takes time by their square


class LinearRegression(Learner):
    """An unpenalised linear model, with its table of coefficients."""

    method: Literal["linear"] = "linear"
    link: Link | None = Field(
        default=None,
        description="By default identity for a number and logit for two classes, where identity "
        "is the linear probability model.",
    )

    def resolved(self, target: Target, rows: int) -> Self:
        refuse_many_classes(target, self.method)
        link = self._link(target)
        if link != "identity" and not target.classes:
            raise InvalidInput(
                f"A {link} needs two classes, and '{target.name}' is read as a number. Use the "
                'link identity, or set "task": "classification".',
                "/learner/link",
            )
        return self.model_copy(update={"link": link})

    def check_features(self, terms: Mapping[str, int], rows: int) -> None:
        check_terms(terms, rows, MAX_TERMS)
        _check_determined(sum(terms.values()), rows)

    def _link(self, target: Target) -> Link:
        return self.link or ("logit" if target.classes else "identity")

    def fit_model(self, table: Table, seed: int, tasks: Tasks) -> Model:
        from core.learners.linear.glm import fit_glm

        design = Design.of(table, most_terms=MAX_TERMS)
        fit = fit_glm(design, table, self._link(table.target))
        tasks.advance()
        return self._model(design, table, fit.columns.padded(fit.coefficients))

    def fit(self, table: Table, validation: Validation, seed: int, tasks: Tasks) -> Trained:
        from core.learners.linear.glm import fit_glm
        from core.learners.linear.inference import report_on

        design = Design.of(table, most_terms=MAX_TERMS)
        _check_determined(len(design), len(table))
        self.expect_steps(table, validation, tasks)
        fit = fit_glm(design, table, self._link(table.target))
        model = self._model(design, table, fit.columns.padded(fit.coefficients))
        report = report_on(fit, design, table, self._link(table.target))
        del fit  # its matrix, before the folds make theirs
        tasks.advance()
        unseen = self.unseen_by(validation, model, table, seed, tasks)
        return Trained(model, report, encode(model), unseen=unseen)

    def _model(self, design: Design, table: Table, coefficients: Floats) -> Model:
        linear = design.linear(self._link(table.target), coefficients[0], coefficients[1:])
        return Model("linear", table.features, table.target, (), linear=linear)


def _check_determined(terms: int, rows: int) -> None:
    if terms >= rows:
        raise InvalidInput(
            f"With the intercept there are {terms + 1:,} terms and only {rows:,} rows, which "
            "cannot determine them. Use elastic_net, or fewer features.",
            "/learner/method",
        )
