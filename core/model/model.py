"""A trained model: what it reads, its trees, and how their leaves become predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from core.arrays import Floats
from core.data.spec import Feature, Target
from core.model.decision import Decision
from core.model.intervals import Intervals
from core.model.linear import Linear
from core.model.methods import FORMS, Combine, Form
from core.model.thresholds import Thresholds
from core.model.tree import Tree

MAX_TREES = 100_000


@dataclass(frozen=True)
class Model:
    method: str  # a key of FORMS
    features: tuple[Feature, ...]
    target: Target
    trees: Sequence[Tree]
    decision: Decision = field(default_factory=Decision)
    thresholds: Thresholds | None = None  # holds all that the trees use; an ensemble has it
    combine: Combine = "average"
    baseline: Floats | None = None  # of a sum: where each score starts. Trees add to them in turn
    intervals: Intervals | None = None
    linear: Linear | None = None  # all of a linear model; RuleFit adds it to a sum of trees

    @property
    def form(self) -> Form:
        return FORMS[self.method]

    @property
    def is_single_tree(self) -> bool:
        return self.form.trees == "one"
