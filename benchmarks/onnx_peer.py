"""The peer of the serving benchmark: scikit-learn's forest under onnxruntime, behind FastAPI.

Neither route validates anything, and both score on the event loop. `/usual` leaves JSON to FastAPI;
`/lean` does it with orjson.
"""

import numpy as np
import onnxruntime
import orjson
import polars as pl
from fastapi import FastAPI, Request, Response
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier

from benchmarks.serving import CREDIT

_table = pl.read_parquet(CREDIT.parquet())
_features = _table.drop(CREDIT.target)
_codes = {
    column.name: {level: code for code, level in enumerate(column.drop_nulls().unique().sort())}
    for column in _features
    if column.dtype == pl.String
}
_columns = [(name, _codes.get(name)) for name in _features.columns]


def _matrix(rows: list[dict[str, object]]) -> np.ndarray:
    cells = [
        [codes.get(row[name], -1) if codes else row[name] or 0 for name, codes in _columns]
        for row in rows
    ]
    return np.array(cells, np.float32)


_values = _matrix(_features.to_dicts())
_forest = RandomForestClassifier(100, random_state=0).fit(_values, _table[CREDIT.target].to_numpy())
_classes = _forest.classes_.tolist()
onnxruntime.disable_telemetry_events()
_converted = to_onnx(_forest, _values[:1], options={"zipmap": False})


def _session(threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # wrk needs a core
    return onnxruntime.InferenceSession(_converted.SerializeToString(), options)


_for_few, _for_many = _session(1), _session(2)

app = FastAPI()


@app.post("/lean")
async def lean(request: Request) -> Response:
    reply = _predict(orjson.loads(await request.body())["rows"])
    return Response(orjson.dumps(reply), media_type="application/json")


@app.post("/usual", response_model=None)
async def usual(request: Request) -> object:
    return _predict((await request.json())["rows"])


def _predict(rows: list[dict[str, object]]) -> object:
    session = _for_few if len(rows) < 100 else _for_many
    labels, shares = session.run(None, {"X": _matrix(rows)})
    predictions = [
        {"prediction": label, "probabilities": dict(zip(_classes, each, strict=True))}
        for label, each in zip(labels.tolist(), shares.tolist(), strict=True)
    ]
    return {"predictions": predictions}
