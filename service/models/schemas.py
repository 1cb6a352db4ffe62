"""What the model routes accept and give."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from core.data.spec import PLAIN, Kind, Label, Notation, Task
from core.evaluate.bootstrap import Bootstrap
from core.evaluate.report import Intervals, Metrics, Notice, Report


class ModelSummary(BaseModel):
    model: str
    versions: int = Field(description="How many are stored.")
    latest: int
    aliases: dict[str, int] = Field(description="The version that each alias points at.")


class VersionSummary(BaseModel):
    model: str
    version: int
    aliases: list[str]
    method: str
    task: Task
    sha256: str = Field(description="Of the document.")
    created_at: datetime


class FeatureView(BaseModel):
    name: str
    kind: Kind
    levels: list[Label]
    notation: Notation = Field(default=PLAIN, exclude_if=PLAIN.__eq__)


class VersionView(VersionSummary):
    target: str
    classes: list[Label] | None = Field(description="Null for regression.")
    features: list[FeatureView]
    request: dict[str, Any] | None = Field(
        description="The job that makes this version, with every default filled in. "
        "Null for an import, and to a key with the role predict."
    )
    report: Report | None = Field(description="Null to a key with the role predict.")


class AliasView(BaseModel):
    model: str
    alias: str
    version: int


class AliasMove(BaseModel):
    version: int | None = Field(description="Null if the alias was removed.")
    previous: int | None = Field(description="Null if the alias was made.")
    moved_at: datetime


class Evaluation(BaseModel):
    model: str
    version: int
    dataset: str = Field(description="The dataset's id.")
    metrics: Metrics
    intervals: Intervals | None = Field(description="If `bootstrap` asks for them.")
    warnings: list[Notice]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class AliasRequest(_Body):
    version: int = Field(ge=1, le=999_999_999, examples=[1])


class PruneRequest(_Body):
    cp: float = Field(
        ge=0, description="At least the `min_cp` that the tree was grown with.", examples=[0.01]
    )
    release: bool = Field(default=False, description="Move `live` to the new version.")


class EvaluationRequest(_Body):
    dataset: str = Field(description="A name or an id.", examples=["titanic"])
    weight: str | None = Field(default=None, description="A column of row weights.")
    bootstrap: Bootstrap | None = None
    seed: int = Field(default=0, ge=0, lt=2**63, description="Of the bootstrap.")
