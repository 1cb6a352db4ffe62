"""References to a version: `name`, `name@3`, `name@alias` and `name@latest`."""

import re
import reprlib
from dataclasses import dataclass
from typing import Annotated, Self

from fastapi import Depends, Path

from core.errors import InvalidInput
from service.names import is_name

LIVE = "live"
LATEST = "latest"


@dataclass(frozen=True)
class Ref:
    model: str
    selector: str | None = None  # what follows the @

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = text.split("@", 1)
        if not all(map(is_name, parts)):
            raise InvalidInput(
                f"{reprlib.repr(text)} is not a reference to a model; write NAME, NAME@3, "
                "NAME@ALIAS or NAME@latest.",
                "/ref",
            )
        return cls(*parts)

    @property
    def number(self) -> int | None:
        """Nine digits fit the database's integers. Longer ones pass as aliases, and find none."""
        digits = re.fullmatch(r"[0-9]{1,9}", self.selector or "")
        return int(digits[0]) if digits else None


async def _ref(
    ref: Annotated[
        str,
        Path(
            description="`name@3`, `name@alias`, `name@latest`, or `name` for `name@live`.",
            examples=["survival"],
        ),
    ],
) -> Ref:
    return Ref.parse(ref)


RefDep = Annotated[Ref, Depends(_ref)]
