"""The error that the core raises for input that its caller can correct."""


class InvalidInput(ValueError):
    """`detail` names the value and the remedy; `pointer` is a JSON pointer to the field."""

    def __init__(self, detail: str, pointer: str = "") -> None:
        super().__init__(detail, pointer)
        self.detail = detail
        self.pointer = pointer

    def __str__(self) -> str:
        return self.detail


def pointer_to(*path: str | int) -> str:
    """Spell a path as an RFC 6901 JSON pointer."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
