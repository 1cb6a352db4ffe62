"""The route that exports a version as SQL, DOT or ONNX."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from core.export.formats import FORMATS, FormatName, export
from core.export.sql import Dates
from service.models.documents import ModelDep
from service.models.refs import RefDep

router = APIRouter(prefix="/v1/models", tags=["models"])

_FILES = {
    each.media_type: {"schema": {"type": "string", "format": "binary"}} for each in FORMATS.values()
}


@router.get("/{ref}/export", response_class=Response, responses={200: {"content": _FILES}})
def export_model(
    ref: RefDep,
    model: ModelDep,
    format: Annotated[
        FormatName,
        Query(description="`sql` or `dot` for a single tree, `onnx` for a forest or boosting."),
    ],
    probability: Annotated[
        str | None, Query(description="In SQL: give this class's probability, not the prediction.")
    ] = None,
    dates: Annotated[
        Dates | None,
        Query(
            description="In SQL: date columns hold `timestamps` (the default) or Unix `seconds`."
        ),
    ] = None,
) -> Response:
    """Download the model as a SQL expression, a Graphviz drawing or an ONNX graph."""
    stem = f"{ref.model}-{ref.selector}" if ref.selector else ref.model
    headers = {
        "Content-Disposition": f'attachment; filename="{stem}.{format}"',
        "X-Content-Type-Options": "nosniff",
    }
    content = export(model, format, probability, dates)
    return Response(content, headers=headers, media_type=FORMATS[format].media_type)
