"""What every learner offers."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from core.data.spec import Target
from core.data.table import Table
from core.evaluate.report import Report
from core.evaluate.validation import Validation
from core.model.model import Model
from core.tasks import Tasks

Count = Annotated[int, Field(strict=True, ge=1, le=10**9)]


@dataclass(frozen=True)
class Trained:
    model: Model
    report: Report
    document: bytes
    pruning: bytes | None = None  # what it takes to prune the model again


class Learner(BaseModel):
    """A method of training; its fields are the job's `learner` object."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    @property
    def default_validation(self) -> Literal["folds", "out_of_bag", "held_out"]:
        return "folds"

    @abstractmethod
    def resolved(self, target: Target, rows: int) -> Self:
        """Fill in every default, and refuse what does not suit the target."""

    @abstractmethod
    def fit(self, table: Table, validation: Validation, seed: int, tasks: Tasks) -> Trained:
        """Train on the whole table. Only a resolved learner is fitted."""
