"""The shapes in which a tree and its rules are shown."""

from typing import Literal

from pydantic import BaseModel, Field

from core.data.spec import Label
from core.evaluate.report import Omitted

Operator = Literal["<", "<=", ">", ">=", "in"]


class Condition(BaseModel):
    feature: str
    operator: Operator
    value: float | str | list[Label] = Field(description="A number, a date, or levels.")
    text: str


class Split(BaseModel):
    """A value that meets neither condition counts as missing."""

    left: Condition
    right: Condition
    gain: float | None


class Surrogate(Split):
    agreement: float | None


class OwnSplit(Split):
    statistic: Omitted[float] = Field(
        default=None, description="In a ctree, of the test that chose the feature."
    )
    p_value: Omitted[float] = Field(
        default=None, description="That test's, adjusted for the number of features."
    )


class Summary(BaseModel):
    """The training rows in a node, and what it predicts."""

    node: int = Field(description="Its place in preorder; the root is 0.")
    rows: int
    weight: float
    prediction: Label
    probabilities: dict[str, float] | None
    counts: dict[str, float] | None = Field(description="The weight of each class.")


class NodeView(Summary):
    depth: int
    left: int | None = None
    right: int | None = None
    split: OwnSplit | None = None
    surrogates: list[Surrogate] = []
    missing: Literal["left", "right"] | None = Field(
        default=None, description="Where a row goes if no split or surrogate can place it."
    )


class TreeView(BaseModel):
    nodes: list[NodeView]


class Rule(Summary):
    conditions: list[Condition]
    text: str


class RulesView(BaseModel):
    """A rule per leaf, for rows that have the features; the tree shows where the others go."""

    rules: list[Rule]
