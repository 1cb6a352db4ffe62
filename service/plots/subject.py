"""The version that a plot is about, and the rows, features and class that the caller chose."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from anyio import from_thread

from core.data.spec import Feature, Label
from core.data.table import Table
from core.evaluate.report import ClassificationMetrics, Notice, Report, ValidationMethod
from core.model.document import load
from core.model.model import Model
from core.predict.predictor import Predictor
from service import blobs
from service.database import Database
from service.datasets import store as datasets
from service.errors import InvalidInput, NotFound
from service.explanations.classes import class_index
from service.models import catalog
from service.models.cache import ModelCache
from service.models.refs import Ref
from service.plots.rows import MOST_ROWS, Rows
from service.plots.schemas import PlotOptions, Provenance, Source
from service.tables.cells import shown
from service.tables.matching import nearest_hint
from service.training.request import ByDataset, TrainingRequest

NAME_A_DATASET = "Name a dataset with ?dataset=."
_UNSEEN_ROWS: dict[str, str] = {
    "folds": "cross-validation folds",
    "leave_one_out": "rows left out one by one",
    "fold_column": "the job's own folds",
    "holdout": "the held-out rows",
    "held_out": "the held-out rows",
    "dataset": "the job's test dataset",
    "out_of_bag": "rows out of bag",
}


class Subject:
    """Reads each thing when a plot first asks for it, and keeps account of what was used.

    It is for a route's worker thread.
    """

    def __init__(
        self, database: Database, cache: ModelCache, ref: Ref, options: PlotOptions
    ) -> None:
        self.database, self.cache, self.options = database, cache, options
        with database.read() as session:
            self.version = catalog.describe(session, ref)
        self.ref = Ref(self.version.model, str(self.version.version))  # an alias may move
        self.report = self.version.report or Report(importance=[])
        self.classes = self.version.classes or []
        self.notes: list[str] = []
        self._warnings: list[Notice] = []
        self._source: Source | None = None
        self._label: Label | None = None

    def __str__(self) -> str:
        return f"{self.version.model}@{self.version.version}"

    @cached_property
    def predictor(self) -> Predictor:
        return from_thread.run(self.cache.get, self.ref).predictor

    @cached_property
    def request(self) -> TrainingRequest | None:
        stored = self.version.request
        return TrainingRequest.model_validate(stored) if stored else None

    def model(self) -> Model:
        with self.database.read() as session:
            located = catalog.locate(session, self.ref)
        return load(blobs.read(self.database, located.document_blob_id))

    def features(self, fewest: int, most: int) -> list[int]:
        """Those asked for, made up to `fewest` with the most important."""
        asked, names = self.options.feature or [], [each.name for each in self.version.features]
        if len(asked) > most:
            detail = f"This takes at most {most} `feature`, and {len(asked)} were given."
            raise InvalidInput(detail, "/feature")
        if len(set(asked)) < len(asked):
            raise InvalidInput(f"{shown(asked[0])} is given twice; name another.", "/feature")
        for name in asked:
            if name not in names:
                detail = f"{self} has no feature {shown(name)}. {nearest_hint(name, names)}"
                raise InvalidInput(detail, "/feature")
        ranked = dict.fromkeys([*asked, *(each.feature for each in self.report.importance), *names])
        return [names.index(name) for name in list(ranked)[: max(fewest, len(asked))]]

    def label(self) -> int | None:
        """The index of the class; None in a regression."""
        asked = self.options.label
        if asked is None and not self.classes:
            return None
        index = self._usual_label() if asked is None else class_index(self.predictor.target, asked)
        self._label = self.classes[index]
        return index

    def _usual_label(self) -> int:
        metrics = self.report.training and self.report.training.metrics
        if len(self.classes) > 2 and isinstance(metrics, ClassificationMetrics):
            return int(np.sum(metrics.confusion_matrix, axis=1).argmax())
        return int(len(self.classes) == 2)

    def rows(self) -> Rows:
        """Of the dataset that the caller named, or else of the training dataset."""
        if self.options.dataset is not None:
            with self.database.read() as session:
                dataset = datasets.find_for_job(session, self.options.dataset, "/dataset")
            return Rows(self.database, dataset, self.request)
        if self.request is None:
            detail = f"{self} was imported, so it has no training dataset. {NAME_A_DATASET}"
            raise InvalidInput(detail, "/dataset")
        try:
            with self.database.read() as session:
                dataset = datasets.find(session, self.request.dataset)
        except NotFound:
            detail = f"The dataset that {self} was trained on has been deleted. {NAME_A_DATASET}"
            raise InvalidInput(detail, "/dataset") from None
        return Rows(self.database, dataset, self.request)

    def table(
        self, features: Sequence[Feature], most_rows: int = MOST_ROWS, weighted: bool = True
    ) -> Table:
        """A sample of those rows that have the target."""
        rows = self.rows()
        labelled = rows.labelled(self.predictor.target)
        table = rows.sampled(labelled, features, most_rows)
        self.used(rows, len(table), len(labelled), weighted=weighted)
        return table

    def used(self, rows: Rows, count: int, available: int, weighted: bool = True) -> None:
        dataset = rows.dataset
        training = self.request is not None and dataset.id == self.request.dataset
        self._warnings = rows.warnings
        self._source = Source(
            dataset=dataset.id,
            training=training,
            unseen_by=None,
            rows=count,
            available=available,
        )
        size = _size(count, available)
        note = f"On {size} rows of the dataset {dataset.name or dataset.id}."
        if training:
            held_out = self.report.rows and self.report.rows.held_out
            mixed = ", with the held-out rows among them" if held_out else ""
            note = f"On training rows{mixed} ({size}): this is not validation."
        elif self.request is None:
            note += " An imported version may have been trained on them."
        self.notes.insert(0, note)
        if weighted and rows.weight:
            self.notes.insert(1, f"Rows are weighted by {shown(rows.weight.name)}.")

    def validated(self, method: ValidationMethod, count: int, available: int) -> None:
        """The numbers are those that the job kept."""
        assert self.request
        asked = self.request.validation
        self._source = Source(
            dataset=asked.dataset if isinstance(asked, ByDataset) else self.request.dataset,
            training=not isinstance(asked, ByDataset),
            unseen_by=method,
            rows=count,
            available=available,
        )
        self.notes.insert(
            0, f"Validation on {_UNSEEN_ROWS[method]} ({_size(count, available)} rows)."
        )
        if self.request.weight:
            self.notes.insert(1, f"Rows are weighted by {shown(self.request.weight)}.")

    def provenance(self) -> Provenance:
        return Provenance(
            model=self.version.model,
            version=self.version.version,
            note=" ".join(self.notes),
            label=self._label,
            source=self._source,
            warnings=self._warnings,
        )


def _size(count: int, available: int) -> str:
    return f"{count:,}" if count == available else f"a sample of {count:,} of {available:,}"
