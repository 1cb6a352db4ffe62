"""Features and classes as the typed columns that SQL and ONNX have."""

import math
from collections.abc import Sequence
from contextlib import suppress

from core.data.spec import Feature, Label, label_text


def of_one_type(labels: Sequence[Label]) -> Sequence[Label]:
    """Booleans and numbers stay so. A mixture becomes text."""
    types = {type(label) for label in labels}
    if types == {bool} or types <= {int, float}:
        return labels
    return [label_text(label) for label in labels]


def missing_numbers(feature: Feature) -> list[float]:
    """The numbers, such as -999, that a numeric feature reads as missing."""
    numbers = []
    for marker in feature.notation.missing or ():
        with suppress(ValueError):
            numbers.append(float(marker))
    return list(filter(math.isfinite, numbers)) if feature.kind == "numeric" else []
