"""What each kind of job does.

The slow part runs in the child. It returns the quick part, pickled, for the worker to run in the
transaction that ends the job.
"""

from collections.abc import Callable
from functools import partial

from core.tasks import Tasks
from core.training import Trained
from service.batches.run import run as run_batch
from service.batches.schemas import BatchPlan
from service.comparisons import run as comparisons
from service.comparisons.request import ComparisonRequest
from service.database import Database
from service.jobs.queue import Finish
from service.models.store import stage
from service.records import JobKind, Json
from service.training.request import TrainingRequest
from service.training.run import run
from service.worker.finishes import attach_file, conclude_comparison, publish_version


def _train(database: Database, body: Json, tasks: Tasks) -> Finish:
    request = TrainingRequest.model_validate(body)
    return _publishing(database, request, run(database, request, tasks))


def _publishing(database: Database, request: TrainingRequest, trained: Trained) -> Finish:
    staged = stage(database, trained, request.model_dump(mode="json"))
    return partial(publish_version, request.model, staged, request.release)


def _compare(database: Database, body: Json, tasks: Tasks) -> Finish:
    request = ComparisonRequest.model_validate(body)
    result, publish = comparisons.run(database, request, tasks), None
    if request.model:
        winner = comparisons.train_winner(database, request, request.model, result.winner, tasks)
        publish = _publishing(database, *winner)
    return partial(conclude_comparison, result, publish)


def _predict(database: Database, body: Json, tasks: Tasks) -> Finish:
    return partial(attach_file, *run_batch(database, BatchPlan.model_validate(body), tasks))


WORK: dict[str, Callable[[Database, Json, Tasks], Finish]] = {
    JobKind.TRAINING: _train,
    JobKind.BATCH_PREDICTION: _predict,
    JobKind.COMPARISON: _compare,
}
