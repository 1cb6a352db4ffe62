"""What a comparison finds."""

from typing import Any

from pydantic import BaseModel, Field

from core.evaluate.report import Interval, MetricName, Metrics, ValidationMethod


class Difference(BaseModel):
    """A candidate's value minus another's, on the same rows."""

    against: str
    value: float
    interval: Interval | None


class Changes(BaseModel):
    """What leaving features out did, beside the same learner with all of them."""

    difference: Difference
    validation_rows: int = Field(description="Unseen rows whose prediction changed.")
    training_rows: int = Field(description="The same, of two models fitted on all training rows.")


class Standing(BaseModel):
    name: str
    rank: int = Field(description="From 1. Equal values share a rank.")
    learner: dict[str, Any]
    without: list[str]
    value: float = Field(description="Of the ranking metric.")
    interval: Interval | None
    difference: Difference = Field(description="From the winner.")
    changed: Changes | None
    metrics: Metrics = Field(description="Without a confusion matrix past 30 classes.")


class Ranking(BaseModel):
    metric: MetricName
    validation: ValidationMethod
    level: float
    resample_rows: int
    winner: str = Field(description="Of equals, the earlier candidate.")
    value_of_choosing: float | None = Field(
        description="The mean over the folds of the candidate that the other folds ranked first: "
        "what to expect of a winner on new rows. Null without folds, or with more than 100."
    )
    candidates: list[Standing] = Field(description="Best first.")
