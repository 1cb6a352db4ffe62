"""The `class` parameter of explanations and plots."""

from core.data.spec import Target
from core.errors import InvalidInput
from service.tables.cells import UnknownLevel, listed, shown
from service.tables.readers import LevelReader


def class_index(target: Target, wanted: str) -> int:
    """It is read as a cell of the target would be."""
    if not target.classes:
        raise InvalidInput("This model predicts a number; leave `class` out.", "/class")
    try:
        return int(LevelReader(target.column).read(wanted))
    except (UnknownLevel, ValueError):
        detail = f"{shown(wanted)} is not one of the classes: {listed(target.classes, 20)}."
        raise InvalidInput(detail, "/class") from None
