"""A version with all that its predictions need."""

from dataclasses import dataclass

import numpy as np

from core.model.document import load
from core.predict.predictor import Predictor
from service import blobs
from service.database import Database
from service.models.catalog import Located
from service.predictions.json_writer import JsonWriter
from service.tables.encoding import Encoder

ENTRY_BYTES = 16 * 2**10  # the Python objects around even the smallest model's arrays


@dataclass(frozen=True)
class LoadedVersion:
    name: str
    version: int
    predictor: Predictor
    encoder: Encoder
    json_writer: JsonWriter

    @property
    def nbytes(self) -> int:
        return ENTRY_BYTES + self.predictor.nbytes


def load_version(database: Database, located: Located) -> LoadedVersion:
    predictor = Predictor(load(blobs.read(database, located.document_blob_id)))
    for rows in (1, 8, 64):  # any kernel that must be compiled is so now, and not on the event loop
        predictor.predict(np.full((len(predictor.features), rows), np.nan))
    encoder, writer = Encoder(predictor.features), JsonWriter(predictor.target)
    return LoadedVersion(located.model, located.version, predictor, encoder, writer)
