"""The report that is stored with every model."""

from typing import Literal

from pydantic import BaseModel, Field


def _is_none(value: object) -> bool:
    return value is None


class Notice(BaseModel):
    """A warning: the request went through, and this is worth knowing."""

    code: str
    detail: str
    column: str | None = Field(default=None, exclude_if=_is_none)
    row: int | None = Field(default=None, exclude_if=_is_none)


class ClassificationMetrics(BaseModel):
    """Each row counts by its weight."""

    rows: int
    error: float
    log_loss: float
    auc: float | None = Field(
        description="With more than two classes, the mean of each class against the rest. "
        "Null if the rows hold one class."
    )
    confusion_matrix: list[list[int | float]] = Field(
        description="[true][predicted], in the order of the model's classes."
    )


class RegressionMetrics(BaseModel):
    """Each row counts by its weight."""

    rows: int
    rmse: float
    mae: float
    r2: float | None = Field(description="Null if the target is constant in these rows.")


Metrics = ClassificationMetrics | RegressionMetrics


class TrainingScore(BaseModel):
    metrics: Metrics


ValidationMethod = Literal[
    "folds", "leave_one_out", "fold_column", "holdout", "dataset", "out_of_bag", "held_out", "none"
]


class ValidationScore(BaseModel):
    method: ValidationMethod
    metrics: Metrics | None


class Importance(BaseModel):
    feature: str
    value: float
    std_error: float | None = Field(default=None, exclude_if=_is_none)


class ErrorPoint(BaseModel):
    """The out-of-bag error, or rmse, of a forest's first trees."""

    trees: int
    error: float


class LossPoint(BaseModel):
    """The mean loss after some rounds of boosting."""

    trees: int
    training: float
    held_out: float | None = Field(description="On the rows that chose the stopping point.")


class CpRow(BaseModel):
    """One tree of the pruning sequence. Errors are shares of the root's risk."""

    cp: float
    splits: int
    rel_error: float
    cv_error: float | None
    cv_se: float | None
    chosen: bool


class RowCounts(BaseModel):
    """How many of the dataset's rows were used, and why the others were not."""

    used: int
    held_out: int = 0
    without_target: int = 0
    without_features: int = 0
    without_weight: int = 0


class Report(BaseModel):
    """An imported model has only what its document shows: no rows, training or validation."""

    rows: RowCounts | None = None
    training: TrainingScore | None = None
    validation: ValidationScore | None = None
    importance: list[Importance] = Field(description="Largest first.")
    warnings: list[Notice] = []
    leaves: int | None = Field(default=None, exclude_if=_is_none)
    cp_table: list[CpRow] | None = Field(default=None, exclude_if=_is_none)
    trees: int | None = Field(default=None, exclude_if=_is_none)
    min_leaf: int | None = Field(default=None, exclude_if=_is_none)
    impurity_importance: list[Importance] | None = Field(default=None, exclude_if=_is_none)
    error_curve: list[ErrorPoint] | None = Field(default=None, exclude_if=_is_none)
    loss_curve: list[LossPoint] | None = Field(default=None, exclude_if=_is_none)
