"""A version as the protocol sees it: its tensors, and its answer to a request."""

import json
from concurrent.futures import Executor
from typing import Any

import numpy as np
import orjson
from fastapi import Response

from core.data.spec import Label, Target, label_text
from core.errors import InvalidInput
from core.predict.predictor import Predictions
from service.inference.inputs import columns_of, parse_request
from service.inference.schemas import Datatype, ModelMetadata, RequestedOutput, TensorMetadata
from service.models.loaded import LoadedVersion
from service.negotiation import JSON
from service.predictions import replies
from service.predictions.scoring import RowOptions, check_count, row_limit
from service.tables.cells import listed, shown
from service.tables.limits import MAX_JSON_BYTES
from service.visits import note_model, note_scored


def metadata(loaded: LoadedVersion, versions: list[int]) -> ModelMetadata:
    inputs = [
        TensorMetadata(
            name=feature.name, datatype="FP64" if feature.kind == "numeric" else "BYTES", shape=[-1]
        )
        for feature in loaded.predictor.features
    ]
    return ModelMetadata(
        name=loaded.name,
        versions=[*map(str, versions)],
        platform="treeserve",
        inputs=inputs,
        outputs=_outputs(loaded.predictor.target, -1),
    )


def inference(
    loaded: LoadedVersion,
    body: bytes,
    executor: Executor,
    options: RowOptions,
    json_bytes: int = MAX_JSON_BYTES,
) -> Response:
    """Binary tensors follow the first `json_bytes` of the body."""
    note_model(loaded.name)
    request, predictor = parse_request(body[:json_bytes]), loaded.predictor
    count = request.inputs[0].shape[0]
    check_count(count, row_limit(loaded, replies.most_rows(loaded, JSON, False)))
    outputs = _chosen(_outputs(predictor.target, count), request.outputs)
    values, notices = loaded.encoder.columns(
        columns_of(request.inputs, body[json_bytes:], predictor.features),
        absent_as_missing=options.absent == "missing",
        strict=options.strict,
    )
    predictions = predictor.predict(values, executor)
    note_scored(count, [notice.code for notice in notices])
    # A parameter may hold only text, a number or a boolean.
    warnings = {"warnings": json.dumps([notice.model_dump() for notice in notices])}
    reply = {
        "model_name": loaded.name,
        "model_version": str(loaded.version),
        **({} if request.id is None else {"id": request.id}),
        "parameters": warnings if notices else {},
        "outputs": [
            output.model_dump() | {"data": _data(output, predictor.target, predictions)}
            for output in outputs
        ],
    }
    return Response(orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY), media_type=JSON)


def _outputs(target: Target, rows: int) -> list[TensorMetadata]:
    prediction = TensorMetadata(name="prediction", datatype=_datatype(target.classes), shape=[rows])
    if not target.classes:
        return [prediction]
    probabilities = TensorMetadata(
        name="probabilities",
        datatype="FP64",
        shape=[rows, len(target.classes)],
        parameters={"classes": json.dumps(target.classes, ensure_ascii=False)},
    )
    return [prediction, probabilities]


def _datatype(classes: tuple[Label, ...]) -> Datatype:
    """Text, if no other one type holds every class."""
    if all(type(label) is float for label in classes):
        return "FP64"
    if all(type(label) is int and abs(label) < 2**63 for label in classes):
        return "INT64"
    return "BOOL" if all(type(label) is bool for label in classes) else "BYTES"


def _chosen(outputs: list[TensorMetadata], wanted: list[RequestedOutput]) -> list[TensorMetadata]:
    by_name = {output.name: output for output in outputs}
    names = dict.fromkeys(output.name for output in wanted)
    for name in names:
        if name not in by_name:
            raise InvalidInput(f"There is no output {shown(name)}; ask for {listed([*by_name])}.")
    return [by_name[name] for name in names or by_name]


def _data(output: TensorMetadata, target: Target, predictions: Predictions) -> Any:
    if predictions.probabilities is None:
        return predictions.outcomes.ravel()
    if output.name == "probabilities":
        return predictions.probabilities.ravel()
    labels = [*map(label_text, target.classes)] if output.datatype == "BYTES" else target.classes
    return np.array(labels, object).take(predictions.outcomes.astype(np.intp)).tolist()
