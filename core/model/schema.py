"""The shape of the model document, from which its JSON Schema is published."""

from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from core.data.spec import MAX_FEATURES, MAX_MAGNITUDE, Feature, Target
from core.model.intervals import MAX_SPREAD, Intervals
from core.model.linear import Linear
from core.model.methods import FORMS, Combine
from core.model.model import MAX_TREES
from core.model.tree import MAX_SURROGATES, MISSING_LEVEL

FORMAT_VERSION = 1

# Room for sums over many rows, and still far from overflow when two are multiplied.
MAX_TOTAL = MAX_MAGNITUDE * 1e20

Index = Annotated[int, Meta(ge=0, lt=2**31)]
Weight = Annotated[float, Meta(ge=1 / MAX_TOTAL, le=MAX_TOTAL)]
Number = Annotated[float, Meta(ge=-MAX_TOTAL, le=MAX_TOTAL)]
Cost = Annotated[float, Meta(ge=0, le=MAX_TOTAL)]


def _about(description: str) -> Meta:
    return Meta(description=description)


class TreeDocument(Struct, forbid_unknown_fields=True):
    """One tree. Its splits, rules and leaves are each listed in preorder."""

    shape: Annotated[
        str,
        _about(
            "A character per node: '.' is a leaf; 'L' and 'R' are splits that send a row left or "
            "right when none of their rules can place it."
        ),
    ]
    feature: Annotated[list[Index], _about("Per rule: the index of the feature it tests.")]
    cut: Annotated[
        list[Index],
        _about(
            "Per rule: an index into the feature's thresholds, below which a value goes left. "
            "For a categorical feature, how many entries of `levels` belong to the rule."
        ),
    ]
    surrogates: Annotated[
        list[Annotated[int, Meta(ge=0, le=MAX_SURROGATES)]],
        _about("Per split: how many rules follow its own. Left out if there are none."),
    ] = []
    flipped: Annotated[list[Index], _about("The surrogates whose smaller values go right.")] = []
    levels: Annotated[
        list[Annotated[int, Meta(ge=MISSING_LEVEL, lt=2**31)]],
        _about("Each categorical rule's level indexes, ascending; -1 is a missing value."),
    ] = []
    sides: Annotated[str, _about("Per entry of `levels`: 'L' or 'R'.")] = ""
    counts: Annotated[
        list[Number],
        _about("Classification: each leaf's weight in each class. -n stands for n zeros."),
    ] = []
    values: Annotated[list[Number], _about("In a regression or a sum: each leaf's number.")] = []
    weights: Annotated[list[Weight], _about("With `values`: each leaf's training weight.")] = []
    rows: Annotated[
        list[Index], _about("Each leaf's training rows. Left out if they equal its weight.")
    ] = []
    spreads: Annotated[
        list[Annotated[int, Meta(ge=0, le=MAX_SPREAD)]],
        _about("Optional, per leaf: its targets' standard deviation, in `intervals.unit`."),
    ] = []
    gain: Annotated[
        list[Annotated[float, Meta(ge=0, le=1e250)]],
        _about("Optional, per rule: the impurity removed, or a surrogate's share of it."),
    ] = []
    agreement: Annotated[
        list[Annotated[float, Meta(ge=0, le=1)]],
        _about("Optional, per rule: the share of weight that it places as the split does."),
    ] = []
    p_values: Annotated[
        list[Annotated[float, Meta(ge=0, le=1)]],
        _about("Optional, per split: the adjusted p-value of the test that chose its feature."),
    ] = []


TreeForm = TypeVar("TreeForm")


class Document(Struct, Generic[TreeForm], forbid_unknown_fields=True, kw_only=True):
    """A treeserve model. It holds no name, time or id, so equal training gives equal bytes."""

    format_version: Literal[1]
    method: Literal[*FORMS]  # type: ignore[valid-type]
    target: Target
    features: Annotated[tuple[Feature, ...], Meta(min_length=1, max_length=MAX_FEATURES)]
    combine: Annotated[Combine, _about("How the trees' leaves make one prediction.")] = "average"
    baseline: Annotated[
        list[Number], _about("Of a sum: where each score starts. Trees add to the scores in turn.")
    ] = []
    intervals: Intervals | None = None
    linear: Linear | None = None
    class_weights: Annotated[
        list[Weight], _about("Multiply a leaf's counts before they become probabilities.")
    ] = []
    costs: Annotated[
        list[list[Cost]], _about("[true][predicted]. The lowest expected cost is predicted.")
    ] = []
    thresholds: Annotated[list[list[float]], _about("Per feature, ascending.")]
    trees: Annotated[list[TreeForm], Meta(max_length=MAX_TREES)]


def json_schema() -> dict[str, Any]:
    (_,), parts = msgspec.json.schema_components([Document[TreeDocument]])
    (root,) = (name for name in parts if name.startswith("Document"))
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **parts.pop(root),
        "title": "treeserve model document",
        "$defs": parts,
    }
