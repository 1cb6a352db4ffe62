"""The prediction route."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool

from service.datasets.uploads import received_bytes
from service.dependencies import ExecutorDep
from service.models.cache import LoadedDep
from service.negotiation import JSON
from service.predictions import replies
from service.predictions.scoring import MAX_BODY_BYTES, ScoreOptions
from service.tables.reading import ReadOptions

router = APIRouter(prefix="/v1/models", tags=["predictions"])

_FILE = {"schema": {"type": "string", "format": "binary"}}
_ROWS = {
    "schema": {
        "title": "PredictionRequest",
        "type": "object",
        "required": ["rows"],
        "properties": {
            "rows": {"type": "array", "items": {"type": "object", "additionalProperties": True}}
        },
    },
    "example": {"rows": [{"pclass": 1, "sex": "female", "age": 29}]},
}
ROWS_BODY = {"required": True, "content": {JSON: _ROWS, "application/octet-stream": _FILE}}
TABLE_REPLIES = {replies.CSV: {"schema": {"type": "string"}}, replies.PARQUET: _FILE}


@router.post(
    "/{ref}/predict",
    response_model=replies.PredictionReply,
    responses={200: {"content": TABLE_REPLIES}},
    openapi_extra={"requestBody": ROWS_BODY},
)
async def predict(
    request: Request,
    loaded: LoadedDep,
    executor: ExecutorDep,
    reading: Annotated[ReadOptions, Depends()],
    options: Annotated[ScoreOptions, Depends()],
) -> Response:
    """Score rows or a table, and answer in JSON, or in CSV or Parquet by `Accept`."""
    media_type = replies.media_type_for(request.headers.get("accept", ""))
    body = await received_bytes(request, MAX_BODY_BYTES)
    answer = partial(replies.answer, media_type, reading, options)
    return await run_in_threadpool(answer, loaded, body, executor)
