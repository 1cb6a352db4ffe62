"""A stored version's metrics on a stored dataset."""

from concurrent.futures import Executor

from core.data.spec import Feature
from core.evaluate.bootstrap import intervals
from core.evaluate.metrics import score_predictions
from core.evaluate.validation import Unseen
from core.tasks import InPlace, Tasks
from service.database import Database
from service.datasets import store as datasets
from service.models.loaded import LoadedVersion
from service.models.schemas import Evaluation, EvaluationRequest
from service.tables.labelled import labelled_names, labelled_table, require_columns


def evaluate(
    database: Database, loaded: LoadedVersion, options: EvaluationRequest, executor: Executor
) -> Evaluation:
    with database.read() as session:
        dataset = datasets.find(session, options.dataset)
    predictor, profile = loaded.predictor, datasets.profile_of(dataset)
    weight = None
    if options.weight:
        columns = {column.name: column for column in profile.columns}
        (name,) = require_columns([options.weight], columns, "/weight")
        weight = Feature(name, "numeric", (), columns[name].notation)
    needed = labelled_names(predictor.features, predictor.target, weight)
    table, warnings = labelled_table(
        datasets.load_matching(database, dataset, needed),
        profile.hints,
        predictor.features,
        predictor.target,
        weight,
    )
    unseen, bootstrap = Unseen(predictor.predict(table.values, executor), table), options.bootstrap
    return Evaluation(
        model=loaded.name,
        version=loaded.version,
        dataset=dataset.id,
        metrics=score_predictions(*unseen),
        # On this thread alone: the executor is for predictions.
        intervals=bootstrap and intervals(unseen, bootstrap, options.seed, Tasks(InPlace())),
        warnings=warnings,
    )
