"""The export formats, and the methods that each suits."""

from typing import Literal, NamedTuple

from core.errors import InvalidInput
from core.export.dot import to_dot
from core.export.sql import Dates, to_sql
from core.model.methods import FORMS, SINGLE_TREES
from core.model.model import Model

FormatName = Literal["sql", "dot", "onnx"]


_ENSEMBLES = tuple(name for name, form in FORMS.items() if form.is_ensemble and not form.links)


class Format(NamedTuple):
    methods: tuple[str, ...]
    media_type: str


FORMATS: dict[FormatName, Format] = {
    "sql": Format(SINGLE_TREES, "text/plain"),
    "dot": Format(SINGLE_TREES, "text/vnd.graphviz"),
    "onnx": Format(_ENSEMBLES, "application/octet-stream"),
}


def export(
    model: Model, name: FormatName, probability: str | None = None, dates: Dates | None = None
) -> bytes:
    """`probability` and `dates` are options of SQL."""
    _check_method(model, name)
    if name == "sql":
        return to_sql(model, probability, dates or "timestamps").encode()
    for option, value in (("probability", probability), ("dates", dates)):
        if value is not None:
            raise InvalidInput(f"Only format=sql takes `{option}`; remove it.", f"/{option}")
    if name == "dot":
        return to_dot(model).encode()
    from core.export.onnx_graph import to_onnx  # `onnx` is slow to import, and seldom needed

    return to_onnx(model)


def _check_method(model: Model, name: FormatName) -> None:
    if model.method not in FORMATS[name].methods:
        suited = [f"format={other}" for other, it in FORMATS.items() if model.method in it.methods]
        raise InvalidInput(
            f"format={name} is for the methods {' and '.join(FORMATS[name].methods)}, and this "
            f"model's is {model.method}. Use {' or '.join([*suited, 'its /document'])}.",
            "/format",
        )
