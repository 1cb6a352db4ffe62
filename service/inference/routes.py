"""The protocol's routes. A model without a version means the live one."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Path, Request, Response
from fastapi.concurrency import run_in_threadpool

from service import health
from service.bodies import read_body
from service.dependencies import DatabaseDep, ExecutorDep
from service.inference import adapter, errors
from service.inference.schemas import (
    InferenceReply,
    ModelMetadata,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
    request_schema,
)
from service.models import catalog
from service.models.cache import CacheDep
from service.models.loaded import LoadedVersion
from service.models.refs import Ref
from service.negotiation import JSON
from service.predictions.scoring import RowOptions
from service.tables.limits import MAX_JSON_BYTES

router = APIRouter(
    prefix="/v2", tags=["inference"], route_class=errors.ProtocolRoute, responses=errors.RESPONSES
)

_EXAMPLE = {
    "inputs": [
        {"name": "pclass", "datatype": "FP64", "shape": [1], "data": [1]},
        {"name": "sex", "datatype": "BYTES", "shape": [1], "data": ["female"]},
        {"name": "age", "datatype": "FP64", "shape": [1], "data": [29]},
    ]
}
_CONTENT = {JSON: {"schema": request_schema(), "example": _EXAMPLE}}
_BODY = {"requestBody": {"required": True, "content": _CONTENT}}


async def _live(cache: CacheDep, name: str) -> LoadedVersion:
    return await cache.get(Ref.parse(name))


async def _versioned(
    cache: CacheDep, name: str, version: Annotated[str, Path(description="A number or an alias.")]
) -> LoadedVersion:
    return await cache.get(Ref.parse(f"{name}@{version}"))


LiveDep = Annotated[LoadedVersion, Depends(_live)]
VersionDep = Annotated[LoadedVersion, Depends(_versioned)]


@dataclass
class _Call:
    """All of an inference but its model."""

    request: Request
    executor: ExecutorDep
    options: Annotated[RowOptions, Depends()]
    inference_header_content_length: Annotated[
        int, Header(ge=0, description="Where the JSON ends, if binary tensors follow it.")
    ] = MAX_JSON_BYTES

    async def answer(self, loaded: LoadedVersion) -> Response:
        body = await read_body(self.request, MAX_JSON_BYTES)
        json_bytes = self.inference_header_content_length
        return await run_in_threadpool(
            adapter.inference, loaded, body, self.executor, self.options, json_bytes
        )


@router.get("")
async def get_server_metadata(request: Request) -> ServerMetadata:
    """Name the server and its version."""
    return ServerMetadata(name=request.app.title, version=request.app.version, extensions=[])


@router.get("/health/live")
async def check_server_live() -> ServerLive:
    """Answer as long as the process serves requests."""
    return ServerLive(live=True)


@router.get("/health/ready")
def check_server_ready(request: Request, database: DatabaseDep) -> ServerReady:
    """Answer 200 if this process should be sent requests, and 503 with the reason if not."""
    health.check_ready(request, database)
    return ServerReady(live=True, ready=True)


@router.get("/models/{name}")
def get_model_metadata(loaded: LiveDep, database: DatabaseDep) -> ModelMetadata:
    """Describe the live version's input and output tensors."""
    with database.read() as session:
        return adapter.metadata(loaded, catalog.version_numbers(session, loaded.name))


@router.get("/models/{name}/versions/{version}")
def get_version_metadata(loaded: VersionDep, database: DatabaseDep) -> ModelMetadata:
    """Describe a version's input and output tensors."""
    return get_model_metadata(loaded, database)


@router.get("/models/{name}/ready")
async def check_model_ready(loaded: LiveDep) -> ModelReady:
    """Load the live version, and answer once it can predict."""
    return ModelReady(name=loaded.name, ready=True)


@router.get("/models/{name}/versions/{version}/ready")
async def check_version_ready(loaded: VersionDep) -> ModelReady:
    """Load a version, and answer once it can predict."""
    return await check_model_ready(loaded)


@router.post("/models/{name}/infer", response_model=InferenceReply, openapi_extra=_BODY)
async def infer(loaded: LiveDep, call: Annotated[_Call, Depends()]) -> Response:
    """Score tensors with the live version."""
    return await call.answer(loaded)


@router.post(
    "/models/{name}/versions/{version}/infer", response_model=InferenceReply, openapi_extra=_BODY
)
async def infer_with_version(loaded: VersionDep, call: Annotated[_Call, Depends()]) -> Response:
    """Score tensors with a version."""
    return await call.answer(loaded)
