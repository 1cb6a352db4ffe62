import pytest
from jsonschema import Draft202012Validator

from tests.service.model_calls import import_stump, ok, stump

ODD = 'größe/年 "~$ref" {a}'


def validator(document, schema):
    return Draft202012Validator(document | {"$ref": f"#/components/schemas/{schema}"})


@pytest.mark.parametrize("classes", [("né", "a/b"), (0, 1), (False, True), (1.5, "many"), ()])
def test_the_example_and_real_replies_fit_the_document(client, name, classes):
    model = stump(classes)
    model["features"] += [
        {"name": ODD, "kind": "ordered", "levels": [1, 2.5, "3+"]},
        {"name": "day", "kind": "date"},
    ]
    model["thresholds"] += [[], []]
    ok(client.post(f"/v1/models/{name}/versions", json=model), 201)
    document = ok(client.get(f"/v1/models/{name}/openapi.json"))
    ((path, operations),) = document["paths"].items()
    assert path == f"/v1/models/{name}@1/predict"
    example = operations["post"]["requestBody"]["content"]["application/json"]["example"]
    (row,) = example["rows"]
    assert [*row] == ["x", "colour", ODD, "day"]

    requests, replies = (validator(document, f"Prediction{end}") for end in ("Request", "Reply"))
    for good in (row, dict.fromkeys(row), row | {"x": 20, ODD: 2.5}, row | {ODD: "3+"}):
        requests.validate({"rows": [good]})
        replies.validate(ok(client.post(f"{path}?strict=true", json={"rows": [good]})))
    for bad in ({"x": 1}, row | {"x": "old"}, row | {"colour": "green"}, row | {ODD: 2}):
        assert not requests.is_valid({"rows": [bad]})

    warned = ok(client.post(path, json={"rows": [row | {"colour": "green"}]}))
    assert warned["warnings"]
    replies.validate(warned)
    warned["predictions"][0]["prediction"] = "another"
    assert not replies.is_valid(warned)
    validator(document, "Problem").validate(ok(client.post(path, json={"rows": [{}]}), 422))


def test_labels_that_differ_only_in_punctuation_get_distinct_names(client, name):
    import_stump(client, name, classes=("A+", "A-"))
    schemas = ok(client.get(f"/v1/models/{name}/openapi.json"))["components"]["schemas"]
    assert schemas["Prediction"]["properties"]["prediction"]["x-enum-varnames"] == ["A_0", "A_1"]
    assert schemas["Row"]["properties"]["colour"]["anyOf"][0]["x-enum-varnames"] == ["RED", "BLUE"]
