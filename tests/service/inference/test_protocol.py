import csv
import json
import struct

import pytest

from tests.service.model_calls import TITANIC, import_stump, ok, stump, train


def tensor(name, data, datatype="FP64", shape=None):
    return {"name": name, "datatype": datatype, "shape": shape or [len(data)], "data": data}


X, COLOUR = tensor("x", [1, 20]), tensor("colour", ["red", None], "BYTES")


def infer(client, path, *inputs, **more):
    return client.post(f"/v2/models/{path}/infer", json={"inputs": inputs, **more})


def error(response, status=400):
    (message,) = (body := ok(response, status)).values()
    assert [*body] == ["error"]
    return message


def test_server_metadata_and_health(client):
    assert ok(client.get("/v2"))["name"] == "treeserve"
    assert ok(client.get("/v2/health/live"))["live"]
    assert ok(client.get("/v2/health/ready"))["ready"]


@pytest.mark.parametrize("method", ["cart", "forest"])
def test_results_equal_those_of_v1(client, name, method):
    features = {"pclass": "INT32", "sex": "BYTES", "age": "FP64"}
    request = {"target": "survived", "features": [*features], "learner": {"method": method}}
    train(client, name, TITANIC.read_bytes(), **request)
    rows = [*csv.DictReader(TITANIC.read_text().splitlines())]
    inputs = [tensor(key, [row[key] for row in rows], kind) for key, kind in features.items()]
    outcomes, shares = ok(infer(client, name, *inputs))["outputs"]
    expected = ok(client.post(f"/v1/models/{name}/predict", json={"rows": rows}))["predictions"]
    assert outcomes["data"] == [each["prediction"] for each in expected]
    assert shares["data"] == [p for each in expected for p in each["probabilities"].values()]
    assert shares["shape"] == [len(rows), 2]


@pytest.mark.parametrize(
    ("classes", "datatype", "data"),
    [
        ((0, 1), "INT64", [0, 1]),
        ((False, True), "BOOL", [False, True]),
        ((1, "many"), "BYTES", ["1", "many"]),
        ((), "FP64", [0.1 + 0.2, 1e40]),
    ],
)
def test_a_prediction_has_the_datatype_that_metadata_gives(client, name, classes, datatype, data):
    import_stump(client, name, classes=classes)
    metadata = ok(client.get(f"/v2/models/{name}"))
    assert [each["datatype"] for each in metadata["inputs"]] == ["FP64", "BYTES"]
    output = ok(infer(client, name, X, COLOUR))["outputs"][0]
    assert output["datatype"] == metadata["outputs"][0]["datatype"] == datatype
    assert output["data"] == data
    empty = ok(infer(client, name, tensor("x", []), tensor("colour", [])))
    assert empty["outputs"][0]["data"] == []


def test_a_version_is_a_number_or_an_alias(client, name):
    import_stump(client, name)
    import_stump(client, name)
    for suffix, version in (("", "1"), ("/versions/2", "2"), ("/versions/live", "1")):
        assert ok(infer(client, name + suffix, X, COLOUR))["model_version"] == version
        assert ok(client.get(f"/v2/models/{name}{suffix}"))["versions"] == ["1", "2"]
        assert ok(client.get(f"/v2/models/{name}{suffix}/ready")) == {"name": name, "ready": True}
    assert "no version 3" in error(client.get(f"/v2/models/{name}/versions/3/ready"), 404)


def test_id_chosen_outputs_and_warnings(client, name):
    import_stump(client, name)
    inputs = X, tensor("colour", [["red"], ["green"]], "BYTES", [2, 1])
    reply = ok(infer(client, name, *inputs, id="42", outputs=[{"name": "probabilities"}]))
    (output,) = reply["outputs"]
    assert (reply["id"], output["data"]) == ("42", [0.75, 0.25, 0.25, 0.75])
    assert json.loads(output["parameters"]["classes"]) == ["low", "high"]
    assert json.loads(reply["parameters"]["warnings"])[0]["code"] == "unknown_category"
    strict = client.post(f"/v2/models/{name}/infer?strict=true", json={"inputs": inputs})
    assert "green" in error(strict)


@pytest.mark.parametrize("data", [[1, 99, 20, 0, None, 99], [[1, 99], [20, 0], [None, 99]]])
def test_numeric_features_may_share_one_tensor(client, name, data):
    document = stump()
    document["features"][1] = {"name": "z", "kind": "numeric"}
    ok(client.post(f"/v1/models/{name}/versions", json=document), 201)
    reply = ok(infer(client, name, tensor("input-0", data, shape=[3, 2])))
    assert reply["outputs"][0]["data"] == ["low", "high", "low"]


def test_binary_inputs(client, name):
    import_stump(client, name)

    def send(*parts):
        inputs = [
            each | {"data": None, "parameters": {"binary_data_size": len(part)}}
            for each, part in zip((X, COLOUR), parts, strict=True)
        ]
        text = json.dumps({"inputs": inputs}).encode()
        headers = {"Inference-Header-Content-Length": str(len(text))}
        body = text + b"".join(parts)
        return client.post(f"/v2/models/{name}/infer", content=body, headers=headers)

    numbers, texts = struct.pack("<2d", float("nan"), 20), b"\3\0\0\0red\4\0\0\0blue"
    assert ok(send(numbers, texts))["outputs"][0]["data"] == ["low", "high"]
    assert '"x"' in error(send(numbers[:8], texts))
    assert '"colour"' in error(send(numbers, texts[:-1]))


def test_bad_requests_are_refused_in_the_shape_of_the_protocol(client, name):
    import_stump(client, name)
    for inputs, words in (
        ([], "inputs"),
        ([X], 'lacks the feature "colour"'),
        ([X, X, COLOUR], "Two inputs"),
        ([tensor("x", [1]), COLOUR], "same length"),
        ([tensor("x", [1], shape=[2]), COLOUR], "do not fill"),
        ([tensor("x", [1, "old"]), COLOUR], 'row 1, "x" is "old"'),
        ([X | {"data": None}, COLOUR], 'needs "data"'),
        ([X | {"datatype": "DOUBLE"}, COLOUR], "inputs.0.datatype"),
    ):
        assert words in error(infer(client, name, *inputs))
    assert "no output" in error(infer(client, name, X, COLOUR, outputs=[{"name": "odds"}]))
    assert "URL" in error(infer(client, name, X, COLOUR, parameters={"strict": True}))
    assert "several calls" in error(infer(client, name, X | {"shape": [10**12]}), 413)
    assert "JSON" in error(client.post(f"/v2/models/{name}/infer", content="[" * 9999))
    assert "strict" in error(client.post(f"/v2/models/{name}/infer?strict=7"))
