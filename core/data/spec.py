"""The description of features and target that travels with a model."""

import json
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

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
class Notation:
    """How a column's cells were written in training, so that text means the same ever after.

    `decimal` and `thousands` settle only cells such as 1,234: the mark is a decimal one if it is
    `decimal`, and else separates thousands if `thousands` is true. `missing` replaces the usual
    markers. `invalid` says what a cell means that cannot be read.
    """

    decimal: DecimalMark | None = "."
    thousands: bool = False
    unit: str = ""
    date_order: DateOrder | None = None
    missing: tuple[str, ...] | None = None
    invalid: Literal["error", "missing"] = "error"


PLAIN = Notation()


@dataclass(frozen=True)
class Feature:
    """One input of a model.

    Its value in a table is a float64: the number itself, the index of a level, or a date's
    seconds since 1970 in UTC. NaN is missing.
    """

    name: str
    kind: Kind
    levels: tuple[Label, ...] = ()
    notation: Notation = PLAIN


@dataclass(frozen=True)
class Target:
    """What a model predicts. Every count, probability and cost follows the order of `classes`."""

    name: str
    task: Task
    classes: tuple[Label, ...] = ()
    notation: Notation = PLAIN

    @property
    def column(self) -> Feature:
        """How its cells are read."""
        kind: Kind = "numeric" if self.task == "regression" else "categorical"
        return Feature(self.name, kind, self.classes, self.notation)

    @property
    def score_count(self) -> int:
        """The numbers that an ensemble adds up per row. Two classes need one, for the second."""
        return len(self.classes) if len(self.classes) > 2 else 1


def spec_fields(spec: Feature | Target) -> dict[str, Any]:
    """As JSON holds it: without a notation that says nothing."""
    fields = asdict(spec)
    if spec.notation == PLAIN:
        del fields["notation"]
    return fields


def date_text(seconds: float) -> str:
    """Spell a date feature's value, in UTC. Past the years 1 to 9999, it stays a number."""
    try:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    except OverflowError:
        return repr(float(seconds))
    return moment.isoformat().removesuffix("+00:00").removesuffix("T00:00:00")


def label_text(label: Label) -> str:
    """Spell a label as a JSON key: `lived`, `1`, `true`."""
    return label if isinstance(label, str) else json.dumps(label)
