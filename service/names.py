"""The names of models, datasets and aliases: safe in a URL, a header and a file name."""

import re
import reprlib
from typing import Annotated

from pydantic import AfterValidator, WithJsonSchema

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"


def is_name(text: str) -> bool:
    """Ids pass too. Ask before looking text up: PostgreSQL fails on NUL."""
    return re.fullmatch(NAME_PATTERN, text) is not None


def _checked(text: str) -> str:
    if not is_name(text):
        raise ValueError(
            f"{reprlib.repr(text)} is not a valid name; use up to 100 letters (A to Z), digits, "
            "'.', '_' and '-', starting with a letter or a digit"
        )
    return text


Name = Annotated[
    str,
    AfterValidator(_checked),
    WithJsonSchema({"type": "string", "pattern": f"^{NAME_PATTERN}$"}),
]
