"""Refusing a part of a document, at its place."""

from collections.abc import Sized

import numpy as np

from core.errors import InvalidInput


def require(holds: bool | np.bool_, pointer: str, detail: str) -> None:
    if not holds:
        raise InvalidInput(detail, pointer)


def require_length(entries: Sized, count: int, pointer: str, per: str) -> None:
    detail = f"Expected {count} entries, one per {per}, and found {len(entries)}."
    require(len(entries) == count, pointer, detail)
