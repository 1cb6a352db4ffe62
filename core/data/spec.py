"""The description of features and target that travels with a model."""

import json
from dataclasses import dataclass
from typing import Literal

Label = bool | int | float | str
Kind = Literal["numeric", "categorical", "ordered", "date"]
Task = Literal["classification", "regression"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

MAX_FEATURES = 20_000
MAX_LEVELS = 50_000
MAX_CLASSES = 1_000
MAX_MARKERS = 100
# Squares of sums of such values, as split gains need, still fit in a float64.
MAX_MAGNITUDE = 1e50


@dataclass(frozen=True)
class Feature:
    """One input of a model.

    Its value in a table is a float64: the number itself, the index of a level, or a date's
    seconds since 1970 in UTC. NaN is missing.
    """

    name: str
    kind: Kind
    levels: tuple[Label, ...] = ()


@dataclass(frozen=True)
class Target:
    """What a model predicts. Every count, probability and cost follows the order of `classes`."""

    name: str
    task: Task
    classes: tuple[Label, ...] = ()

    @property
    def score_count(self) -> int:
        """The numbers that an ensemble adds up per row. Two classes need one, for the second."""
        return len(self.classes) if len(self.classes) > 2 else 1


def label_text(label: Label) -> str:
    """Spell a label as a JSON key: `lived`, `1`, `true`."""
    return label if isinstance(label, str) else json.dumps(label)
