"""A batch job's request and result."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from core.evaluate.report import Notice
from service.names import Name

FileFormat = Literal["csv", "parquet", "json"]


class BatchRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        json_schema_extra={"examples": [{"dataset": "titanic", "keep": ["pclass"]}]},
    )

    dataset: Name = Field(description="A dataset's name or id.")
    format: FileFormat = Field(default="csv", description="Of the file.")
    keep: list[str] = Field(default=[], description="Columns to copy to the output.")
    absent: Literal["error", "missing"] = Field(
        default="error", description="What a feature that the dataset lacks means."
    )
    strict: bool = Field(default=False, description="Refuse unknown categories.")
    interval: float | None = Field(
        default=None,
        ge=0.5,
        le=0.99,
        description="Add bounds at this level. Regression forests only.",
    )


class BatchPlan(BatchRequest):
    model: str  # a reference, which submission pins to NAME@VERSION


class BatchResult(BaseModel):
    model: str
    version: int
    rows: int
    warnings: list[Notice]
    format: FileFormat
    size: int = Field(description="Of the file, in bytes.")
    url: str | None = Field(description="The path of the file; null once it is deleted.")
