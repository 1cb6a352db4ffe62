"""Documents, pruning, views and evaluation of trained models."""

import hashlib
import json
import re
import subprocess
from uuid import uuid4

import jsonschema
import polars as pl
import pytest

from tests.service.model_calls import ROOT, TITANIC, import_stump, ok, refused, stump, train

# Varian (2014), "Big Data: New Tricks for Econometrics", table 2: (rows right, rows).
PUBLISHED_LEAVES = {(370, 501), (34, 36), (145, 233), (174, 276)}
KNOWN_AGES = pl.read_csv(TITANIC).drop_nulls("age").write_csv().encode()
CLASS_AND_AGE = {"target": "survived", "features": ["pclass", "age"]}


@pytest.fixture(scope="module")
def titanic(client):
    """The name of a model on every column, gaps included, and of its dataset."""
    name = f"n{uuid4().hex}"
    train(client, name, TITANIC.read_bytes(), target="survived")
    return name


def leaves(client, ref):
    rules = ok(client.get(f"/v1/models/{ref}/rules"))["rules"]
    return {(max(rule["counts"].values()), rule["rows"]) for rule in rules}


def test_the_first_three_calls_with_curl(client):
    def curl(path, *options):
        command = ["curl", "-sS", "--noproxy", "*", *options, f"{client.base_url}{path}"]
        return json.loads(subprocess.check_output(command, cwd=ROOT))

    dataset = curl("/v1/datasets?name=titanic", "--data-binary", "@examples/data/titanic.csv")
    assert dataset["rows"] == 1309
    request = (
        '{"model":"survival","dataset":"titanic","target":"survived",'
        '"features":["pclass","sex","age"]}'
    )
    job = curl("/v1/jobs?wait=120", "-d", request)
    assert job["result"] == {"model": "survival", "version": 1, "released": True}
    rows = '{"rows":[{"pclass":1,"sex":"female","age":29}]}'
    shares = pytest.approx({"died": 0.07, "lived": 0.93}, abs=0.01)
    assert curl("/v1/models/survival/predict", "-d", rows) == {
        "model": "survival",
        "version": 1,
        "warnings": [],
        "predictions": [{"prediction": "lived", "probabilities": shares}],
    }


def test_a_version_describes_itself(client, titanic):
    version = ok(client.get(f"/v1/models/{titanic}"))
    assert (version["method"], version["task"]) == ("cart", "classification")
    assert (version["target"], version["classes"]) == ("survived", ["died", "lived"])
    assert {"name": "sex", "kind": "categorical", "levels": ["female", "male"]} in version[
        "features"
    ]
    assert version["request"]["learner"]["min_split"] == 20
    assert version["created_at"].endswith("Z")
    assert 0.15 < version["report"]["validation"]["metrics"]["error"] < 0.25


def test_an_export_imports_as_the_same_model(client, titanic, name):
    original = ok(client.get(f"/v1/models/{titanic}"))
    document = client.get(f"/v1/models/{titanic}/document")
    assert hashlib.sha256(document.content).hexdigest() == original["sha256"]
    jsonschema.validate(document.json(), ok(client.get("/v1/schemas/model-document")))

    respelt = json.dumps(document.json(), indent=2, sort_keys=True)
    response = client.post(f"/v1/models/{name}/versions", content=respelt)
    copy = ok(response, 201)
    assert ok(client.get(response.headers["location"])) == copy
    assert copy["sha256"] == original["sha256"]
    assert (copy["request"], copy["report"]["validation"]) == (None, None)
    before, after = (
        ok(client.post(f"/v1/models/{ref}/predict", content=TITANIC.read_bytes()))["predictions"]
        for ref in (titanic, name)
    )
    assert before == after


def test_a_bad_document_stores_nothing(client, name):
    out_of_range = stump()
    out_of_range["trees"][0]["feature"] = [9]
    for body in ("", "[]", "[" * 100_000, json.dumps(stump())[:-9], json.dumps(out_of_range)):
        refused(client.post(f"/v1/models/{name}/versions", content=body))
    refused(client.get(f"/v1/models/{name}/versions"), 404)


def test_pruning_in_the_job_or_later_gives_the_published_leaves(client, name):
    train(client, name, KNOWN_AGES, **CLASS_AND_AGE, learner={"prune": 0.038})
    assert leaves(client, name) == PUBLISHED_LEAVES
    in_job = ok(client.get(f"/v1/models/{name}"))

    train(client, name, KNOWN_AGES, **CLASS_AND_AGE, learner={"prune": "none"}, release=True)
    assert len(leaves(client, name)) > 4
    later = ok(client.post(f"/v1/models/{name}/prune", json={"cp": 0.038}), 201)
    assert leaves(client, f"{name}@3") == PUBLISHED_LEAVES
    assert (later["version"], later["aliases"]) == (3, [])
    assert (later["request"]["learner"]["prune"], later["request"]["release"]) == (0.038, False)
    assert (later["sha256"], later["report"]) == (in_job["sha256"], in_job["report"])

    ok(client.delete(f"/v1/models/{name}/aliases/live"), 204)
    ok(client.delete(f"/v1/models/{name}@2"), 204)
    regrown = client.post(f"/v1/models/{name}@3/prune", json={"cp": 0.0001, "release": True})
    assert ok(regrown, 201)["aliases"] == ["live"]
    assert len(leaves(client, name)) > 4


def test_pruning_keeps_the_warnings_about_the_data(client, name):
    table = pl.read_csv(TITANIC).with_columns(ship=pl.lit("Titanic")).write_csv().encode()
    train(client, name, table, target="survived")
    warnings = ok(client.get(f"/v1/models/{name}"))["report"]["warnings"]
    assert [warning["column"] for warning in warnings] == ["ship"]
    pruned = ok(client.post(f"/v1/models/{name}/prune", json={"cp": 0.05}), 201)
    assert pruned["report"]["warnings"] == warnings


def test_what_cannot_be_pruned(client, titanic, name):
    assert "min_cp" in refused(client.post(f"/v1/models/{titanic}/prune", json={"cp": 1e-9}))
    assert ok(client.get(f"/v1/models/{titanic}@latest"))["version"] == 1
    import_stump(client, name)
    assert "trained" in refused(client.post(f"/v1/models/{name}/prune", json={"cp": 0.1}))


def test_the_tree_and_its_rules(client, titanic):
    path = f"/v1/models/{titanic}"
    count = ok(client.get(path))["report"]["leaves"]
    assert len(ok(client.get(f"{path}/tree"))["nodes"]) == 2 * count - 1
    rules = ok(client.get(f"{path}/rules"))["rules"]
    assert (len(rules), sum(rule["rows"] for rule in rules)) == (count, 1309)
    text = client.get(f"{path}/rules?format=text")
    assert text.headers["content-type"].startswith("text/plain")
    assert re.search("sex.*female", text.text)
    assert client.get(f"{path}/rules", headers={"Accept": "text/plain"}).text == text.text
    refused(client.get(f"{path}/tree?tree={2**70}"))


def test_evaluation_on_the_training_rows_repeats_the_report(client, titanic):
    report = ok(client.get(f"/v1/models/{titanic}"))["report"]
    metrics = ok(client.post(f"/v1/models/{titanic}/evaluate", json={"dataset": titanic}))[
        "metrics"
    ]
    expected = report["training"]["metrics"]
    assert metrics.pop("confusion_matrix") == expected.pop("confusion_matrix")
    assert metrics == pytest.approx(expected)


def test_evaluation_with_weights(client, name):
    import_stump(client, name)
    table = "x,colour,y,w\n1,red,low,3\n20,red,low,1\n20,red,,5\n"
    ok(client.post(f"/v1/datasets?name={name}", content=table), 201)

    def evaluate(**body):
        return client.post(f"/v1/models/{name}/evaluate", json={"dataset": name} | body)

    assert ok(evaluate())["metrics"]["error"] == 0.5
    weighted = ok(evaluate(weight="w"))
    assert weighted["metrics"]["error"] == 0.25
    assert [warning["code"] for warning in weighted["warnings"]] == ["rows_left_out"]
    assert "heft" in refused(evaluate(weight="heft"))
    refused(evaluate(dataset="nowhere\0"), 404)
