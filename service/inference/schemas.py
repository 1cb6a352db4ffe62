"""The protocol's messages."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "FP32", "FP64", "BYTES",
]  # fmt: skip
Size = Annotated[int, Field(ge=0, lt=2**63)]


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ServerLive(BaseModel):
    live: bool


class ServerReady(ServerLive):
    ready: bool


class ModelReady(BaseModel):
    name: str
    ready: bool


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int] = Field(description="In metadata, -1 stands for the number of rows.")
    parameters: dict[str, str] = Field(
        default_factory=dict, description="`classes` lists the columns of `probabilities`, as JSON."
    )


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class InputTensor(BaseModel):
    name: str
    datatype: Datatype
    shape: list[Size] = Field(min_length=1, max_length=2)
    parameters: dict[str, Any] | None = None
    data: list[Any] | None = Field(default=None, description="Flat or nested; null is missing.")


class RequestedOutput(BaseModel):
    name: str


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: dict[str, Any] | None = None
    inputs: list[InputTensor] = Field(min_length=1, fail_fast=True)
    outputs: list[RequestedOutput] = Field(default_factory=list, fail_fast=True)


class OutputTensor(TensorMetadata):
    data: list[Any]


class InferenceReply(BaseModel):
    model_name: str
    model_version: str
    id: str | None = Field(default=None, description="The request's, if it had one.")
    parameters: dict[str, str] = Field(description="`warnings`, if any, lists them as JSON.")
    outputs: list[OutputTensor]


class InferenceError(BaseModel):
    error: str


def request_schema() -> dict[str, Any]:
    """Without references, since a route that reads its own body adds no components."""
    schema = InferenceRequest.model_json_schema()
    parts = schema.pop("$defs")
    schema["properties"]["inputs"]["items"] = parts[InputTensor.__name__]
    schema["properties"]["outputs"]["items"] = parts[RequestedOutput.__name__]
    return schema
