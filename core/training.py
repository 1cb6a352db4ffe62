"""From a table and a learner to a model, its document and its report."""

from dataclasses import replace

from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.bootstrap import Bootstrap, intervals
from core.evaluate.cautions import cautions
from core.evaluate.metrics import score, score_predictions
from core.evaluate.report import TrainingScore, ValidationScore
from core.evaluate.validation import Unseen, Validation
from core.learners.base import Learner, Trained
from core.learners.stability import Stability, stability
from core.predict.predictor import Predictor
from core.tasks import Tasks

__all__ = ["Trained", "train"]


def train(
    table: Table,
    learner: Learner,
    validation: Validation,
    seed: int,
    tasks: Tasks,
    bootstrap: Bootstrap | None = None,
    refits: Stability | None = None,
) -> Trained:
    if table.outcomes.min() == table.outcomes.max():
        raise InvalidInput(
            f"The target '{table.target.name}' has one value in all {len(table)} training rows, "
            "so there is nothing to learn.",
            "/target",
        )
    learner = learner.resolved(table.target, len(table))
    if refits:
        tasks.expect(refits.resamples)
    trained = learner.fit(table, validation, seed, tasks)
    report, unseen = trained.report, trained.unseen
    report.training = report.training or TrainingScore(
        metrics=score(Predictor(trained.model), table, tasks.executor)
    )
    report.validation = report.validation or ValidationScore(
        method=validation.method if validation else "none",
        metrics=score_predictions(*unseen) if isinstance(unseen, Unseen) else None,
    )
    if isinstance(unseen, Unseen):
        trained = replace(trained, forecasts=unseen.forecasts())
    if bootstrap and unseen:
        unseen = unseen if isinstance(unseen, Unseen) else unseen()
        report.validation.intervals = intervals(unseen, bootstrap, seed, tasks)
    if refits:
        report.stability = stability(trained.model, learner, table, refits, seed, tasks)
    report.warnings += cautions(table)
    return trained
