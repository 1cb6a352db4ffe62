"""The worker's part of a batch job."""

from collections.abc import Iterator
from tempfile import TemporaryFile

import numpy as np

from core.tasks import Tasks
from service import blobs
from service.batches import files
from service.batches.plan import REPLIES_IN_A_FILE
from service.batches.schemas import BatchPlan, BatchResult
from service.database import Database
from service.datasets import store as datasets
from service.models import catalog
from service.models.loaded import LoadedVersion, load_version
from service.models.refs import Ref
from service.predictions import replies
from service.predictions.kept import Kept, fields_for
from service.predictions.scoring import Scored
from service.records import DatasetRecord
from service.tables.encoding import Encoded

_MOST_ROWS_IN_A_PART = 65_536
_PARTS_IN_A_REPLY = 16  # so that a part of a model with many classes stays small


def run(database: Database, plan: BatchPlan, tasks: Tasks) -> tuple[BatchResult, int]:
    """The result, still without its URL, and the blob of its file."""
    with database.read() as session:
        dataset = datasets.find(session, plan.dataset)
        located = catalog.locate(session, Ref.parse(plan.model))
    tasks.expect(dataset.rows)
    loaded = load_version(database, located)
    (values, warnings), kept = _read(database, dataset, loaded, plan)
    media_type = files.MEDIA_TYPES[plan.format]
    replies.check_kept(kept, media_type, REPLIES_IN_A_FILE * replies.MAX_REPLY_BYTES)
    in_a_reply = replies.most_rows(loaded, media_type, plan.interval is not None)
    size = max(1, min(_MOST_ROWS_IN_A_PART, in_a_reply // _PARTS_IN_A_REPLY))

    def parts() -> Iterator[Scored]:
        for low in range(0, dataset.rows, size):
            part = np.ascontiguousarray(values[:, low : low + size])
            predictions = loaded.predictor.predict(part, tasks.executor, plan.interval)
            yield Scored(loaded, predictions, warnings, kept[low : low + size] if kept else None)
            tasks.advance(part.shape[1])

    with TemporaryFile() as file:
        files.write(file, plan.format, parts())
        file.seek(0)
        blob_id = blobs.store(database, file, compress=plan.format != "parquet")
        result = BatchResult(
            model=loaded.name,
            version=loaded.version,
            rows=dataset.rows,
            warnings=warnings,
            format=plan.format,
            size=file.tell(),
            url=None,
        )
    return result, blob_id


def _read(
    database: Database, dataset: DatasetRecord, loaded: LoadedVersion, plan: BatchPlan
) -> tuple[Encoded, Kept | None]:
    """All rows at once, so that a bad cell is found before any is scored, under its own number."""
    profile = datasets.profile_of(dataset)
    features = [feature.name for feature in loaded.predictor.features]
    frame = datasets.load_matching(database, dataset, [*{*features, *plan.keep}])
    kept = fields_for(plan.keep, frame.columns, "The dataset")
    lenient = plan.absent == "missing"
    encoded = loaded.encoder.frame(
        frame, profile.hints, absent_as_missing=lenient, strict=plan.strict
    )
    return encoded, Kept.from_frame(plan.keep, frame, kept) if kept else None
