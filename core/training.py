"""From a table and a learner to a model, its document and its report."""

from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.cautions import cautions
from core.evaluate.validation import Validation
from core.learners.base import Learner, Trained
from core.tasks import Tasks

__all__ = ["Trained", "train"]


def train(
    table: Table, learner: Learner, validation: Validation, seed: int, tasks: Tasks
) -> Trained:
    if table.outcomes.min() == table.outcomes.max():
        raise InvalidInput(
            f"The target '{table.target.name}' has one value in all {len(table)} training rows, "
            "so there is nothing to learn.",
            "/target",
        )
    trained = learner.resolved(table.target, len(table)).fit(table, validation, seed, tasks)
    trained.report.warnings += cautions(table)
    return trained
