"""From a request's body to its explanations."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import orjson
from pydantic import BaseModel, Field

from core.arrays import Floats, Longs
from core.data.spec import Label, Target
from core.evaluate.report import Notice
from core.explain.explainer import Explainer, Scale
from core.explain.paths import Paths
from core.model.document import load
from service import blobs
from service.database import Database
from service.explanations.classes import class_index
from service.models.catalog import Located
from service.models.loaded import ENTRY_BYTES, LoadedVersion
from service.predictions.scoring import RowOptions, ScoreOptions, encode_body
from service.tables.reading import ReadOptions

MAX_CONTRIBUTIONS = 2_000_000
MAX_WORK = 100_000_000_000  # nodes times points times rows: about a minute on one core
_WORK_IN_A_PATH = 50  # as many contributions take as long to write


class Explanation(BaseModel):
    """`baseline` plus the contributions is `output`."""

    prediction: Label
    label: Label | None = Field(alias="class", description="The class whose output is explained.")
    scale: Scale
    baseline: float = Field(description="The mean output over the training rows.")
    output: float
    contributions: dict[str, float]
    path: list[str] | None = Field(default=None, description="Of a single tree: each split taken.")


class ExplanationReply(BaseModel):
    model: str
    version: int
    warnings: list[Notice]
    explanations: list[Explanation]


@dataclass(frozen=True)
class LoadedExplainer:
    explainer: Explainer
    paths: Paths | None

    @property
    def nbytes(self) -> int:
        return ENTRY_BYTES + self.explainer.nbytes * (2 if self.paths else 1)


def load_explainer(database: Database, located: Located) -> LoadedExplainer:
    model = load(blobs.read(database, located.document_blob_id))
    return LoadedExplainer(Explainer(model), Paths(model) if model.is_single_tree else None)


def explain(
    loaded: LoadedVersion,
    explaining: LoadedExplainer,
    body: bytes,
    reading: ReadOptions,
    options: RowOptions,
    wanted: str | None,
    executor: Executor,
) -> bytes:
    predictor, explainer, paths = loaded.predictor, explaining.explainer, explaining.paths
    names, classes = [feature.name for feature in predictor.features], predictor.target.classes
    size = sum(1 + len(name) // 32 for name in names) + (_WORK_IN_A_PATH if paths else 5)
    most_rows = max(1, min(MAX_CONTRIBUTIONS // size, MAX_WORK // explainer.work_per_row))
    plain = ScoreOptions(options.absent, options.strict)
    (values, warnings), _ = encode_body(loaded.encoder, body, reading, plain, most_rows)
    outcomes = predictor.predict(values, executor).outcomes
    labels = np.broadcast_to(_labels(predictor.target, wanted, outcomes), len(outcomes))
    baseline, output, contributions = explainer.explain(values, labels, executor)
    ways: Iterator[list[str] | None] = paths.of(values) if paths else repeat(None)

    def one(row: int, way: list[str] | None) -> dict[str, Any]:
        return {
            "prediction": classes[outcomes[row]] if classes else outcomes[row].item(),
            "class": classes[labels[row]] if classes else None,
            "scale": explainer.scale,
            "baseline": baseline[row].item(),
            "output": output[row].item(),
            "contributions": dict(zip(names, (contributions[:, row] + 0.0).tolist(), strict=True)),
        } | ({} if way is None else {"path": way})

    return orjson.dumps(
        {
            "model": loaded.name,
            "version": loaded.version,
            "warnings": [warning.model_dump() for warning in warnings],
            "explanations": [*map(one, range(len(outcomes)), ways)],
        }
    )


def _labels(target: Target, wanted: str | None, outcomes: Floats | Longs) -> Longs | int:
    """By default the second of two classes, or of more, each row's prediction."""
    if wanted is not None:
        return class_index(target, wanted)
    return outcomes.astype(np.int64) if len(target.classes) > 2 else int(bool(target.classes))
