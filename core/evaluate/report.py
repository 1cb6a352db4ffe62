"""The report that is stored with every model."""

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Value = TypeVar("Value")
# A field that JSON leaves out when it has no value, instead of writing null.
Omitted = Annotated[Value | None, Field(exclude_if=lambda value: value is None)]


class Notice(BaseModel):
    """A warning: the request went through, and this is worth knowing."""

    code: str
    detail: str
    column: Omitted[str] = None
    row: Omitted[int] = None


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


MetricName = Literal["error", "log_loss", "auc", "rmse", "mae", "r2"]


class Interval(BaseModel):
    lower: float
    upper: float
    std_error: float


class Intervals(BaseModel):
    """Bootstrap confidence intervals."""

    level: float
    resamples: int
    rows: int = Field(description="In each resample.")
    metrics: dict[str, Interval | None] = Field(
        description="Null for a metric that many resamples do not define."
    )


class ValidationScore(BaseModel):
    method: ValidationMethod
    metrics: Metrics | None
    intervals: Omitted[Intervals] = None


class FeatureUse(BaseModel):
    feature: str
    used: float = Field(description="The share of refits that split on it.")
    root: float = Field(description="The share of refits whose first split is on it.")


class StabilityReport(BaseModel):
    resamples: int
    agreement: float = Field(
        description="How often a refit predicts a training row as the model does: the same class, "
        "or within a tenth of the target's standard deviation."
    )
    median_leaves: float
    features: list[FeatureUse] = Field(description="Most used first.")


class Importance(BaseModel):
    feature: str
    value: float
    std_error: Omitted[float] = None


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


class Coefficient(BaseModel):
    """One term of a linear model. What cannot be estimated is null."""

    term: str
    estimate: float | None
    std_error: float | None = None
    statistic: float | None = Field(default=None, description="t for least squares, or else z.")
    p_value: float | None = None


class SelectedRule(BaseModel):
    """A rule of a RuleFit model, which adds its coefficient to the score of the rows it covers."""

    text: str
    features: list[str]
    support: float = Field(description="The share of the training weight that it covers.")
    coefficient: float
    importance: float = Field(description="The standard deviation of what it adds.")


class PathStep(BaseModel):
    """One penalty of an elastic net. Errors are mean squared errors, or mean deviances."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    strength: float = Field(validation_alias="lambda", serialization_alias="lambda")
    nonzero: int
    explained: float = Field(description="The share of the training deviance.")
    cv_error: float
    cv_se: float
    chosen: bool


class CoefficientPath(BaseModel):
    term: str
    scale: float = Field(description="The term's standard deviation, which standardises a plot.")
    estimates: list[float] = Field(description="One for each step of `path`.")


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
    leaves: Omitted[int] = None
    stability: Omitted[StabilityReport] = None
    cp_table: Omitted[list[CpRow]] = None
    coefficients: Omitted[list[Coefficient]] = None
    deviance: Omitted[float] = None
    null_deviance: Omitted[float] = None
    df_residual: Omitted[int] = None
    log_likelihood: Omitted[float] = None
    aic: Omitted[float] = None
    rules: Omitted[list[SelectedRule]] = None
    selected: Omitted[list[str]] = None
    path: Omitted[list[PathStep]] = None
    coefficient_paths: Omitted[list[CoefficientPath]] = None
    trees: Omitted[int] = None
    min_leaf: Omitted[int] = None
    impurity_importance: Omitted[list[Importance]] = None
    error_curve: Omitted[list[ErrorPoint]] = None
    loss_curve: Omitted[list[LossPoint]] = None
