"""The explanation route."""

from functools import partial
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, Query, Request, Response

from service.datasets.uploads import received_bytes
from service.explanations.explaining import ExplanationReply, explain, load_explainer
from service.models.cache import CacheDep, LoadedDep
from service.models.refs import Ref
from service.negotiation import JSON
from service.predictions.routes import ROWS_BODY
from service.predictions.scoring import MAX_BODY_BYTES, RowOptions
from service.tables.reading import ReadOptions
from service.visits import note_model

router = APIRouter(prefix="/v1/models", tags=["predictions"])

# Explaining costs hundreds of times what predicting does, so further requests wait their turn.
_EXPLAINERS = CapacityLimiter(4)


@router.post(
    "/{ref}/explain", response_model=ExplanationReply, openapi_extra={"requestBody": ROWS_BODY}
)
async def explain_predictions(
    request: Request,
    loaded: LoadedDep,
    cache: CacheDep,
    reading: Annotated[ReadOptions, Depends()],
    options: Annotated[RowOptions, Depends()],
    wanted: Annotated[
        str | None,
        Query(
            alias="class",
            description="By default the second of two classes; of more, each row's prediction.",
        ),
    ] = None,
) -> Response:
    """Give each feature's contribution to each row's prediction."""
    note_model(loaded.name)
    body = await received_bytes(request, MAX_BODY_BYTES)
    explaining = await cache.derived(Ref(loaded.name, str(loaded.version)), load_explainer)
    work = partial(
        explain, loaded, explaining, body, reading, options, wanted, request.app.state.explaining
    )
    return Response(await to_thread.run_sync(work, limiter=_EXPLAINERS), media_type=JSON)
