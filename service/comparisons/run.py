"""The worker's part of a comparison."""

from core.comparison import Candidate, compare
from core.evaluate.cautions import cautions
from core.evaluate.report import Notice
from core.evaluate.validation import Folds, TestRows
from core.tasks import Tasks
from core.training import Trained
from service.comparisons.request import ComparisonRequest
from service.comparisons.result import ComparisonResult
from service.database import Database
from service.records import Json
from service.training import run as training
from service.training.request import TableRequest, TrainingRequest


def run(database: Database, request: ComparisonRequest, tasks: Tasks) -> ComparisonResult:
    table, validation, counts, notices = training.prepare(database, request)
    assert isinstance(validation, Folds | TestRows)
    assert request.metric is not None
    candidates = [
        Candidate(
            str(each.name), each.learner.resolved(table.target, len(table)), frozenset(each.without)
        )
        for each in request.candidates
    ]
    ranking = compare(
        table, candidates, validation, request.metric, request.bootstrap, request.seed, tasks
    )
    return ComparisonResult(**vars(ranking), rows=counts, warnings=notices + cautions(table))


def train_winner(
    database: Database, request: ComparisonRequest, model: str, winner: str, tasks: Tasks
) -> tuple[TrainingRequest, Trained]:
    """As an ordinary job would, so that the version's request gives the same model again."""
    chosen = next(each for each in request.candidates if each.name == winner)
    fields: Json = {name: getattr(request, name) for name in TableRequest.model_fields} | {
        "features": [name for name in request.features or () if name not in chosen.without],
        "columns": {k: v for k, v in request.columns.items() if k not in chosen.without},
    }
    job = TrainingRequest(**fields, model=model, learner=chosen.learner, release=request.release)
    trained = training.run(database, job, tasks)
    detail = (
        f"The validation rows also chose this model from {len(request.candidates)} candidates, so "
        "its metrics flatter it. The comparison's value_of_choosing, or new rows, do not."
    )
    trained.report.warnings.append(Notice(code="chosen_by_comparison", detail=detail))
    return job, trained
