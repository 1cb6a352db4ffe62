"""The ways to measure a model on rows that it has not seen."""

from dataclasses import dataclass
from typing import Literal

from core.arrays import Longs
from core.data.table import Table


@dataclass(frozen=True)
class Folds:
    """Cross-validation. `assignment` gives each row a fold from 0; no fold is empty."""

    method: Literal["folds", "leave_one_out", "fold_column"]
    assignment: Longs


@dataclass(frozen=True)
class TestRows:
    """Rows that take no part in fitting or tuning."""

    __test__ = False  # not a pytest class

    method: Literal["holdout", "dataset"]
    table: Table


@dataclass(frozen=True)
class OwnRows:
    """The learner finds unseen rows itself: those a tree did not draw, or a share set aside."""

    method: Literal["out_of_bag", "held_out"]


Validation = Folds | TestRows | OwnRows | None
