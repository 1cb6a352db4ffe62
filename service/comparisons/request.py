"""The body of a comparison."""

from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, JsonValue

from core.evaluate.bootstrap import Bootstrap
from core.evaluate.report import MetricName
from core.learners.registry import AnyLearner, default_learner
from service.names import Name
from service.training.request import ColumnNames, Strict, TableRequest, ValidationRequest

MAX_CANDIDATES = 200


class CandidateRequest(Strict):
    name: Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,300}$")] | None = Field(
        default=None, description="By default, its method and what sets it apart."
    )
    learner: AnyLearner = Field(default_factory=default_learner)
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = Field(
        default={}, description="Values for the learner's parameters: a candidate per combination."
    )
    without: ColumnNames = Field(
        default=[],
        description="Features to leave out. The same learner with all of them is added, if it is "
        "not a candidate already.",
    )


def _as_candidate(value: Any) -> Any:
    """A bare learner will do."""
    if not (isinstance(value, dict) and "method" in value and "learner" not in value):
        return value
    own = {key: value[key] for key in CandidateRequest.model_fields if key in value}
    return own | {"learner": {key: value[key] for key in value if key not in own}}


class ComparisonRequest(TableRequest):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "dataset": "titanic",
                    "target": "survived",
                    "candidates": [{"learner": {"method": "cart"}, "without": ["age"]}],
                }
            ]
        }
    )

    candidates: list[Annotated[CandidateRequest, BeforeValidator(_as_candidate)]] = Field(
        min_length=1, max_length=MAX_CANDIDATES
    )
    validation: ValidationRequest | None = Field(
        default=None,
        description="Folds, a fold column, a holdout or a dataset. By default ten folds.",
    )
    metric: MetricName | None = Field(
        default=None, description="What ranks the candidates: by default `error` or `rmse`."
    )
    bootstrap: Bootstrap = Bootstrap()
    model: Name | None = Field(default=None, description="Store the winner as a version of this.")
    release: bool = Field(default=False, description="Move the alias `live` to that version.")
