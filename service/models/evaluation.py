"""A stored version's metrics on a stored dataset."""

from concurrent.futures import Executor

from core.evaluate.metrics import score_predictions
from service.database import Database
from service.datasets import store as datasets
from service.models import catalog
from service.models.loaded import LoadedVersion
from service.models.refs import Ref
from service.models.schemas import Evaluation, EvaluationRequest
from service.tables.labelled import labelled_table
from service.training.request import TrainingRequest


def evaluate(
    database: Database, loaded: LoadedVersion, options: EvaluationRequest, executor: Executor
) -> Evaluation:
    """Cells are read as the version's job read them, so its own dataset is always accepted."""
    with database.read() as session:
        dataset = datasets.find(session, options.dataset)
        job = catalog.find(session, Ref(loaded.name, str(loaded.version))).request
    predictor = loaded.predictor
    table, warnings = labelled_table(
        datasets.load_frame(database, dataset),
        predictor.features,
        predictor.target,
        options.weight,
        invalid_as_missing=TrainingRequest.model_validate(job).invalid_as_missing if job else (),
    )
    return Evaluation(
        model=loaded.name,
        version=loaded.version,
        dataset=dataset.id,
        metrics=score_predictions(predictor.predict(table.values, executor), table),
        warnings=warnings,
    )
