"""A batch job at submission: checked against the dataset's profile, and pinned."""

from sqlalchemy.orm import Session

from core.data.spec import Feature
from core.errors import InvalidInput
from service.batches.files import MEDIA_TYPES
from service.batches.schemas import BatchPlan
from service.datasets.store import find_for_job
from service.errors import TooLarge
from service.models.loaded import LoadedVersion
from service.predictions import kept, replies
from service.predictions.scoring import output_names
from service.tables.cells import BadCell, shown
from service.tables.faults import is_tolerated
from service.tables.limits import check_shape
from service.tables.matching import match_names, nearest_hint
from service.tables.profile import ColumnProfile
from service.tables.readers import reader_for
from service.training.plan import columns_of

REPLIES_IN_A_FILE = 16  # a file may be as large as so many of the largest replies


def resolve(loaded: LoadedVersion, session: Session, plan: BatchPlan) -> BatchPlan:
    dataset = find_for_job(session, plan.dataset, "/dataset")
    columns, predictor = columns_of(dataset), loaded.predictor
    with_bounds = plan.interval is not None
    if with_bounds:
        predictor.predict(loaded.encoder.records([]).values, interval=plan.interval)  # may refuse
    kept.check_names(plan.keep, output_names(predictor.target, with_bounds))
    kept.fields_for(plan.keep, columns, "The dataset")

    fields = match_names([feature.name for feature in predictor.features], columns)
    for feature, field in zip(predictor.features, fields, strict=True):
        if field is not None:
            _check_cells(feature, columns[field], plan.strict)
        elif plan.absent == "error":
            hint = nearest_hint(feature.name, (name for name in columns if name not in fields))
            raise InvalidInput(
                f"The dataset lacks the feature {shown(feature.name)}. {hint} "
                'Upload it with that column, or add "absent": "missing".',
                "/dataset",
            )

    check_shape(dataset.rows, len(fields))
    most_rows = REPLIES_IN_A_FILE * replies.most_rows(loaded, MEDIA_TYPES[plan.format], with_bounds)
    if dataset.rows > most_rows:
        raise TooLarge(
            f"The dataset has {dataset.rows:,} rows, but one job of this model takes "
            f"{most_rows:,} in this format. Upload it in parts."
        )
    pinned = {"dataset": dataset.id, "model": f"{loaded.name}@{loaded.version}"}
    return plan.model_copy(update=pinned)


def _check_cells(feature: Feature, column: ColumnProfile, strict: bool) -> None:
    def refusal(cause: str) -> InvalidInput:
        detail = f"{shown(column.name)} cannot be scored: {cause}. Correct it and upload again."
        return InvalidInput(detail, "/dataset")

    if (
        column.invalid
        and column.kind == feature.kind
        and not is_tolerated(feature, BadCell, strict)
    ):
        raise refusal(str(column.invalid))
    if column.swappable and feature.kind == "date" and not feature.notation.date_order:
        raise refusal(
            f"day and month could be swapped in {shown(column.swappable.value)}, which "
            "?date_order= on its upload settles"
        )
    if column.kind == "categorical" and column.levels:
        read = reader_for(feature).read
        for level in column.levels:
            try:
                read(level)
            except BadCell as error:
                if not is_tolerated(feature, type(error), strict):
                    raise refusal(f"it holds {shown(level)}, which is {error}") from None
