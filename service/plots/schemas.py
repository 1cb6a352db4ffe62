"""What the plot routes accept and give."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from core.data.spec import Label
from core.evaluate.report import (
    CoefficientPath,
    CpRow,
    Importance,
    Notice,
    PathStep,
    ValidationMethod,
)
from core.explain.dependence import Dependence
from core.explain.outline import Outline
from core.explain.partition import Partition
from core.explain.rates import Bin, CalibrationBin
from core.explain.roc import RocCurve
from core.model.model import MAX_TREES
from core.model.tree import MAX_DEPTH


@dataclass
class RowOptions:
    feature: Annotated[
        list[str] | None, Query(description="May be given twice. By default the most important.")
    ] = None
    dataset: Annotated[
        str | None, Query(description="A name or an id. By default the rows of the version's job.")
    ] = None
    label: Annotated[
        str | None,
        Query(alias="class", description="By default the second of two classes, or the commonest."),
    ] = None


@dataclass
class PlotOptions(RowOptions):
    tree: Annotated[int, Query(ge=0, le=MAX_TREES, description="Which tree, from 0.")] = 0
    depth: Annotated[
        int | None, Query(ge=0, le=MAX_DEPTH, description="By default as deep as stays legible.")
    ] = None


class PlotSummary(BaseModel):
    name: str
    title: str
    features: list[int] = Field(description="How many times it takes `feature`.")
    needs_rows: bool = Field(description="Whether it has to read a dataset.")


class PlotList(BaseModel):
    items: list[PlotSummary]


class Source(BaseModel):
    """The rows behind the numbers."""

    dataset: str = Field(description="Its id.")
    training: bool = Field(description="Whether the version was trained on this dataset.")
    unseen_by: ValidationMethod | None = Field(
        description="How the job's rows were kept from the model that scored them, if they were."
    )
    rows: int = Field(description="Used here.")
    available: int = Field(description="If more than `rows`, those are a seeded sample.")


class Provenance(BaseModel):
    model: str
    version: int
    note: str = Field(description="Where the numbers come from, as the picture says it.")
    label: Label | None = Field(
        serialization_alias="class", description="The one class that they are about, if any."
    )
    source: Source | None = Field(description="Null if no dataset was read.")
    warnings: list[Notice]


class CpCurve(BaseModel):
    rows: list[CpRow]
    one_se_line: float | None = Field(description="The lowest `cv_error` plus its `cv_se`.")


class Rates(BaseModel):
    feature: str
    outcome: str
    overall: float
    bins: list[Bin]


class Importances(BaseModel):
    measure: str
    features: list[Importance]


class Roc(BaseModel):
    curves: list[RocCurve]


class CalibrationCurve(BaseModel):
    label: Label
    bins: list[CalibrationBin]


class Calibration(BaseModel):
    curves: list[CalibrationCurve]


class Confusion(BaseModel):
    classes: list[Label | None] = Field(description="Null stands for all the rarer classes.")
    matrix: list[list[int | float]] = Field(description="[true][predicted]")


class LearningCurve(BaseModel):
    measure: str
    trees: list[int] = Field(description="Of a forest, or rounds of boosting.")
    series: dict[str, list[float]] = Field(description="`out_of_bag`, `training` or `held_out`.")
    kept: int = Field(description="How many the model has.")


class LassoPath(BaseModel):
    steps: list[PathStep]
    terms: list[CoefficientPath]


PlotData = (
    Outline
    | Partition
    | CpCurve
    | Rates
    | Importances
    | Roc
    | Calibration
    | Confusion
    | LearningCurve
    | LassoPath
    | Dependence
)


class PlotView(Provenance):
    name: str
    title: str
    data: PlotData


class DependenceView(Dependence, Provenance):
    pass
