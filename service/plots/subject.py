"""The version that a plot is about, and the rows, features and class that the caller chose."""

from collections.abc import Callable, Sequence
from functools import cached_property

import polars as pl

from core.arrays import Floats
from core.data.spec import Feature, Label, label_text
from core.data.table import Table
from core.evaluate.report import Notice, Report
from core.explain.dependence import sample
from core.model.document import load
from core.model.model import Model
from service import blobs
from service.database import Database
from service.datasets import store as datasets
from service.errors import InvalidInput, NotFound
from service.models import catalog
from service.models.loaded import LoadedVersion
from service.models.refs import Ref
from service.plots.schemas import PlotOptions, Provenance, Source
from service.records import DatasetRecord
from service.tables.cells import listed, shown
from service.tables.labelled import labelled_table
from service.tables.matching import match_names, nearest_hint


class Subject:
    """Reads each thing when a plot first asks for it, and keeps account of what was used."""

    def __init__(
        self,
        database: Database,
        ref: Ref,
        options: PlotOptions,
        from_cache: Callable[[Ref], LoadedVersion],
    ) -> None:
        self._database, self._from_cache, self.options = database, from_cache, options
        with database.read() as session:
            self.version = catalog.describe(session, ref)
        self._ref = Ref(self.version.model, str(self.version.version))  # an alias may move
        self.report = self.version.report or Report(importance=[])
        self.classes = self.version.classes or []
        self.notes: list[str] = []
        self._warnings: list[Notice] = []
        self._source: Source | None = None
        self._label: Label | None = None

    def __str__(self) -> str:
        return f"{self.version.model}@{self.version.version}"

    @cached_property
    def loaded(self) -> LoadedVersion:
        return self._from_cache(self._ref)

    def model(self) -> Model:
        with self._database.read() as session:
            located = catalog.locate(session, self._ref)
        return load(blobs.read(self._database, located.document_blob_id))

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
        asked, texts = self.options.label, [label_text(label) for label in self.classes]
        if asked is not None and asked not in texts:
            remedy = f"Its classes: {listed(texts, 10)}." if texts else "It predicts a number."
            raise InvalidInput(f"{self} has no class {shown(asked)}. {remedy}", "/class")
        if not texts:
            return None
        index = int(len(texts) == 2) if asked is None else texts.index(asked)
        self._label = self.classes[index]
        return index

    def values(self) -> Floats:
        """[feature, row] of the whole dataset, which need not have the target."""
        frame = self._frame([feature.name for feature in self.version.features])
        hints = datasets.profile_of(self._dataset).hints
        values, self._warnings = self.loaded.encoder.frame(frame, hints)
        return values

    def table(self, features: Sequence[Feature], most_rows: int) -> Table:
        """Rows that have the target, weighted as in training if the dataset has that column."""
        profile, target = datasets.profile_of(self._dataset), self.loaded.predictor.target
        columns, weight = {column.name: column for column in profile.columns}, None
        trained_with = (self.version.request or {}).get("weight")
        if trained_with and (name := match_names([trained_with], columns)[0]):
            weight = Feature(name, "numeric", (), columns[name].notation)
            self.notes.append(f"Rows are weighted by {shown(name)}.")
        needed = [*features, target.column, *([weight] if weight else [])]
        frame = self._frame([column.name for column in needed])
        whole, self._warnings = labelled_table(frame, profile.hints, features, target, weight)
        table = whole.take(sample(len(whole), most_rows))
        self.used(len(table), len(whole))
        return table

    def used(self, rows: int, available: int) -> None:
        dataset, request = self._dataset, self.version.request or {}
        training = dataset.id == request.get("dataset")
        self._source = Source(dataset=dataset.id, training=training, rows=rows, available=available)
        count = f"{rows:,}" if rows == available else f"a sample of {rows:,} of {available:,}"
        note = f"On {count} rows of the dataset {dataset.name or dataset.id}."
        if training:
            held_out = self.report.rows and self.report.rows.held_out
            mixed = ", with the held-out rows among them" if held_out else ""
            note = f"On training rows{mixed} ({count}): this is not validation."
        self.notes.insert(0, note)

    def provenance(self) -> Provenance:
        return Provenance(
            model=self.version.model,
            version=self.version.version,
            note=" ".join(self.notes),
            label=self._label,
            source=self._source,
            warnings=self._warnings,
        )

    @cached_property
    def _dataset(self) -> DatasetRecord:
        remedy = "Name a dataset with ?dataset=."
        with self._database.read() as session:
            if self.options.dataset is not None:
                return datasets.find_for_job(session, self.options.dataset, "/dataset")
            if self.version.request is None:
                detail = f"{self} was imported, so it has no training dataset. {remedy}"
                raise InvalidInput(detail, "/dataset")
            try:
                return datasets.find(session, self.version.request["dataset"])
            except NotFound:
                detail = f"The dataset that {self} was trained on has been deleted. {remedy}"
                raise InvalidInput(detail, "/dataset") from None

    def _frame(self, wanted: Sequence[str]) -> pl.DataFrame:
        names = [column["name"] for column in self._dataset.profile["columns"]]
        found = match_names(wanted, names)
        # If one is lacking, the refusal looks among all the others for the nearest name.
        columns = None if None in found else [name for name in found if name is not None]
        return datasets.load_frame(self._database, self._dataset, columns)
