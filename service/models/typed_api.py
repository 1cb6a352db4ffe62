"""An OpenAPI document for one version's predict call, from which typed clients are generated."""

import re
from typing import Any

import msgspec
from fastapi import APIRouter, Response
from pydantic.json_schema import models_json_schema

from core.data.spec import Feature, Label, Target, label_text
from core.evaluate.report import Notice
from service import problems
from service.models.cache import LoadedDep
from service.models.loaded import LoadedVersion
from service.negotiation import JSON
from service.openapi.document import SECURITY_SCHEMES

router = APIRouter(prefix="/v1/models", tags=["models"])

Schema = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"


@router.get("/{ref}/openapi.json", response_model=dict[str, Any])
def get_model_openapi(loaded: LoadedDep) -> Response:
    """Describe this version's predict call, with its own fields, categories and classes."""
    return Response(msgspec.json.encode(typed_api(loaded)), media_type=JSON)


def typed_api(loaded: LoadedVersion) -> Schema:
    """The path names the version, since an alias may move to one with other fields."""
    features, target = loaded.predictor.features, loaded.predictor.target
    example = {"rows": [{feature.name: _example(feature) for feature in features}]}
    request = {JSON: {"schema": _ref("PredictionRequest"), "example": example}}
    reply = {JSON: {"schema": _ref("PredictionReply")}}
    problem = {problems.MEDIA_TYPE: {"schema": _ref("Problem")}}
    operation = {
        "operationId": "predict",
        "tags": ["predictions"],
        "summary": "Score rows",
        "security": [{"bearer": ["predict"]}],
        "requestBody": {"required": True, "content": request},
        "responses": {
            "200": {"description": "A prediction for each row, in order.", "content": reply},
            "4XX": {"description": "The request needs correcting.", "content": problem},
            "5XX": {"description": "The server or its database failed.", "content": problem},
        },
    }
    _, shared = models_json_schema(
        [(Notice, "serialization"), (problems.Problem, "serialization")], ref_template=_REFERENCE
    )
    schemas = {
        "Row": _object({feature.name: _field(feature) for feature in features}),
        "PredictionRequest": _object({"rows": _list("Row")}),
        "Prediction": _prediction(target),
        "PredictionReply": _object(
            {
                "model": {"type": "string"},
                "version": {"type": "integer"},
                "warnings": _list("Notice"),
                "predictions": _list("Prediction"),
            }
        ),
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": loaded.name, "version": str(loaded.version)},
        "paths": {f"/v1/models/{loaded.name}@{loaded.version}/predict": {"post": operation}},
        "components": {"schemas": schemas | shared["$defs"], "securitySchemes": SECURITY_SCHEMES},
    }


def _field(feature: Feature) -> Schema:
    choices: list[Schema]
    if feature.kind == "numeric":
        choices = [{"type": "number"}]
    elif feature.kind == "date":
        choices = [{"type": "string", "format": form} for form in ("date-time", "date")]
    else:
        choices = _choices(feature.levels)
    description = f"{feature.kind.capitalize()}; null if missing."
    return {"description": description, "anyOf": [*choices, {"type": "null"}]}


def _prediction(target: Target) -> Schema:
    if not target.classes:
        return _object({"prediction": {"type": "number"}})
    choices = _choices(target.classes)
    shares = {label_text(label): {"type": "number"} for label in target.classes}
    outcome = choices[0] if len(choices) == 1 else {"anyOf": choices}
    return _object({"prediction": outcome, "probabilities": _object(shares)})


def _choices(labels: tuple[Label, ...]) -> list[Schema]:
    """Generators take enums only of all strings or all integers, so other labels stand apart."""
    choices: list[Schema] = []
    if texts := [label for label in labels if type(label) is str]:
        choices.append({"type": "string", "enum": texts, "x-enum-varnames": _member_names(texts)})
    if integers := [label for label in labels if type(label) is int]:
        choices.append({"type": "integer", "enum": integers})
    if any(type(label) is bool for label in labels):
        choices.append({"type": "boolean"})
    return choices + [{"const": label} for label in labels if type(label) is float]


def _member_names(texts: list[str]) -> list[str]:
    """Distinct names for an enum's members: left to a generator, "A+" and "A-" both become A."""
    names = ["_".join(re.findall("[A-Z0-9]+", text.upper())) for text in texts]
    names = [name if name[:1].isalpha() else f"VALUE_{name}".rstrip("_") for name in names]
    if len({name.replace("_", "") for name in names}) == len(names):
        return names
    return [f"{name}_{position}" for position, name in enumerate(names)]


def _example(feature: Feature) -> Label | None:
    if feature.kind == "numeric":
        return 1.0
    return "2024-01-31" if feature.kind == "date" else next(iter(feature.levels), None)


def _object(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "required": [*properties], "properties": properties}


def _list(name: str) -> Schema:
    return {"type": "array", "items": _ref(name)}


def _ref(name: str) -> Schema:
    return {"$ref": _REFERENCE.format(model=name)}
