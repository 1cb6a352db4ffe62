import json
import random

import numpy as np
import onnx
import onnxruntime
import pytest

from core.data.spec import label_text
from tests.service.export_cases import (
    WORDS,
    assert_same,
    exported,
    imported,
    probes,
    random_shape,
    seconds,
    served,
    trained,
)
from tests.service.model_calls import ok, refused, stump


def encoded(cell, feature):
    if cell is None:
        return np.nan
    if levels := feature["levels"]:
        return levels.index(cell) if cell in levels else -1
    return seconds(cell) if feature["kind"] == "date" else cell


def check(client, name, document):
    """Encodes rows from the metadata alone, as a user would."""
    content = exported(client, name, format="onnx").content
    onnx.checker.check_model(content, full_check=True)
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    metadata = session.get_modelmeta().custom_metadata_map
    features, classes = json.loads(metadata["features"]), json.loads(metadata["classes"])
    rows = probes(document, random.Random(0))
    values = np.array([[encoded(row[each["name"]], each) for each in features] for row in rows])
    expected = served(client, name, rows)
    for count in (1, len(rows)):  # onnxruntime has a way of its own for one row
        outcomes, *shares = session.run(None, {"features": values[:count]})
        found = [{"prediction": outcome} for outcome in outcomes.tolist()]
        for row, each in enumerate(found if classes else []):
            each["probabilities"] = dict(zip(map(label_text, classes), shares[0][row], strict=True))
        assert_same(found, expected[:count])


@pytest.mark.parametrize("method", ["forest", "boosting"])
@pytest.mark.parametrize("classes", [[], [False, True], WORDS[:4]], ids=len)
def test_a_trained_ensemble_matches_the_service(client, name, method, classes):
    check(client, name, trained(client, name, classes, {"method": method, "trees": 20}))


@pytest.mark.parametrize("classes", [[], [0.5, 2], [3, 1, 2], WORDS], ids=len)
@pytest.mark.parametrize("combine", ["average", "majority", "sum"])
def test_a_random_ensemble_matches_the_service(client, name, classes, combine):
    rng = random.Random(len(classes))
    header = {"method": "forest", "combine": combine if classes else "average"}
    if combine == "sum":
        baseline = [rng.random() for _ in range(len(classes) if len(classes) > 2 else 1)]
        header = {"method": "boosting", "combine": "sum", "baseline": baseline}
    shapes = [random_shape(rng, leaves) for leaves in [3, 1, 2, 60, 1, 200] * 4]
    check(client, name, imported(client, name, rng, classes, shapes, **header))


def test_too_many_splits_are_refused(client, name):
    """The leaf with every class has its tree written 1,000 times."""
    shape = "L" * 6 + "".join("L." * 900 + "." for _ in range(7))
    splits = shape.count("L")
    counts = [1] * 1000 + [1, -999] * splits
    tree = {"shape": shape, "feature": [0] * splits, "cut": [0] * splits, "counts": counts}
    document = stump(classes=range(1000)) | {"method": "forest", "trees": [tree]}
    ok(client.post(f"/v1/models/{name}/versions", json=document), 201)
    assert "too large for ONNX" in refused(client.get(f"/v1/models/{name}/export?format=onnx"))
