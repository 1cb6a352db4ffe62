"""The body of a training job."""

from collections import Counter
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from core.data.folds import MAX_FOLDS
from core.data.spec import MAX_FEATURES, MAX_LEVELS, DateOrder, Kind, Label, Task, label_text
from core.evaluate.bootstrap import Bootstrap
from core.learners.registry import AnyLearner, default_learner
from core.learners.stability import Stability
from service.names import Name
from service.tables.cells import composed, label_of, listed


def _distinct(labels: list[Label]) -> list[Label]:
    counts = Counter(composed(label_text(label)) for label in labels)
    if repeated := [text for text, count in counts.items() if count > 1]:
        raise ValueError(f"list {listed(repeated)} once only")
    return labels


def _levels(labels: list[Label]) -> list[Label]:
    levels = [label_of(label) for label in labels]
    if "" in levels:
        raise ValueError("a level cannot be empty, since an empty cell is missing")
    return _distinct(levels)


ColumnName = Annotated[str, AfterValidator(composed)]
ColumnNames = Annotated[list[ColumnName], Field(max_length=MAX_FEATURES), AfterValidator(_distinct)]
LevelList = Annotated[
    list[Label], Field(min_length=1, max_length=MAX_LEVELS), AfterValidator(_levels)
]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class ColumnOptions(Strict):
    kind: Kind | None = Field(default=None, description="By default, the dataset's.")
    levels: LevelList | None = Field(
        default=None, description="All levels or classes, in order. By default they are sorted."
    )
    date_order: DateOrder | None = Field(
        default=None, description="The order of day, month and year in dates such as 01/02/03."
    )
    invalid: Literal["error", "missing"] = Field(
        default="error", description="What a cell means that fits neither the kind nor the levels."
    )


class ByFolds(Strict):
    folds: Annotated[int, Field(ge=2, le=MAX_FOLDS)] | Literal["leave_one_out"]


class ByFoldColumn(Strict):
    fold_column: ColumnName


class ByHoldout(Strict):
    holdout: float = Field(gt=0, lt=1, description="The share of rows to hold out.")


class ByDataset(Strict):
    dataset: Name


NamedValidation = Literal["none", "out_of_bag", "held_out"]


def _validation_form(value: Any) -> str | None:
    """The first key names the form, so that errors speak of that form alone."""
    if isinstance(value, dict | BaseModel):
        return next((f"by_{key}" for key in dict(value)), None)
    return "named" if value in get_args(NamedValidation) else None


ValidationRequest = Annotated[
    Annotated[ByFolds, Tag("by_folds")]
    | Annotated[ByFoldColumn, Tag("by_fold_column")]
    | Annotated[ByHoldout, Tag("by_holdout")]
    | Annotated[ByDataset, Tag("by_dataset")]
    | Annotated[NamedValidation, Tag("named")],
    Discriminator(
        _validation_form,
        custom_error_type="validation_form",
        custom_error_message='Use "none", "out_of_bag", "held_out", or an object with one of the '
        "keys folds, fold_column, holdout, dataset",
    ),
]


class TableRequest(Strict):
    """The rows and columns to learn from."""

    dataset: Name = Field(description="A dataset's name or id.")
    target: ColumnName
    task: Task | None = Field(default=None, description="Inferred where it is not ambiguous.")
    features: Annotated[ColumnNames, Field(min_length=1)] | None = Field(
        default=None, description="Their order breaks ties. By default, all other columns."
    )
    exclude: ColumnNames = Field(default=[], description="In place of `features`.")
    left_out: ColumnNames = Field(
        default=[],
        description="Filled in by the service: the empty, constant and id-like columns that it "
        "kept out of `features`.",
    )
    columns: dict[ColumnName, ColumnOptions] = {}
    weight: ColumnName | None = None
    validation: ValidationRequest | None = None
    seed: int = Field(default=0, ge=0, lt=2**63)

    @model_validator(mode="after")
    def _one_list_of_features(self) -> Self:
        if self.features and self.exclude:
            raise ValueError('give "features" or "exclude", not both')
        return self

    @property
    def fold_column(self) -> str | None:
        return self.validation.fold_column if isinstance(self.validation, ByFoldColumn) else None


class TrainingRequest(TableRequest):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"model": "survival", "dataset": "titanic", "target": "survived"}]
        }
    )

    model: Name
    learner: AnyLearner = Field(default_factory=default_learner)
    validation: ValidationRequest | None = Field(
        default=None,
        description="By default, the learner's: `out_of_bag` for a forest, `held_out` for "
        "boosting and RuleFit, and otherwise ten folds.",
    )
    bootstrap: Bootstrap | None = Field(
        default=None, description="Add confidence intervals to the validation metrics."
    )
    stability: Stability | None = Field(
        default=None, description="Refit a single tree on resamples, and report what stays."
    )
    release: bool = Field(default=False, description="Move the alias `live` to the new version.")
