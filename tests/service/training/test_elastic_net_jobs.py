"""The elastic net, from a job to predictions."""

import pytest

from tests.service.model_calls import ROOT, TITANIC, ok, refused, train

PASSENGERS = [
    {"pclass": 1, "sex": "female", "age": 29},
    {"pclass": 3, "sex": "male", "age": None},
]


def survival(client, name, learner=None, **request):
    learner = {"method": "elastic_net"} | (learner or {})
    request |= {"target": "survived", "features": list(PASSENGERS[0]), "learner": learner}
    train(client, name, TITANIC.read_bytes(), **request)
    return ok(client.get(f"/v1/models/{name}"))["report"]


def test_a_default_job_reports_its_path_and_survives_export(client, name):
    report = survival(client, name)
    assert report["validation"]["method"] == "folds"
    assert 0.18 < report["validation"]["metrics"]["error"] < 0.25
    assert report["importance"][0]["feature"] == "sex"
    assert {"pclass", "sex"} <= set(report["selected"])
    assert report["coefficients"][0]["term"] == "(Intercept)"
    assert {c["p_value"] for c in report["coefficients"]} == {None}
    (chosen,) = (step for step in report["path"] if step["chosen"])
    assert chosen["lambda"] < report["path"][0]["lambda"]
    assert chosen["nonzero"] == sum(c["estimate"] != 0 for c in report["coefficients"][1:])
    assert {len(p["estimates"]) for p in report["coefficient_paths"]} == {len(report["path"])}

    document = client.get(f"/v1/models/{name}/document").content
    ok(client.post(f"/v1/models/{name}/versions", content=document), 201)
    trained, imported = (
        ok(client.post(f"/v1/models/{name}@{version}/predict", json={"rows": PASSENGERS}))
        for version in (1, 2)
    )
    assert trained["predictions"] == imported["predictions"]
    assert [p["prediction"] for p in trained["predictions"]] == ["lived", "died"]


@pytest.mark.parametrize("validation", [{"holdout": 0.3}, {"folds": "leave_one_out"}])
def test_given_penalties_are_tried_from_the_strongest(client, name, validation):
    learner = {"l1_ratio": 0, "lambdas": [0.01, 1, 0.1, 1], "choose": "min"}
    report = survival(client, name, learner, validation=validation)
    assert [step["lambda"] for step in report["path"]] == [1, 0.1, 0.01]
    assert report["validation"]["metrics"]["error"] < 0.27


@pytest.mark.parametrize(
    ("target", "options", "named"),
    [
        ("species", {}, "3 classes"),
        ("sex", {"l1_ratio": 1.5}, "l1_ratio"),
        ("sex", {"lambdas": []}, "lambdas"),
        ("sex", {"lambdas": [0.1, -1]}, "lambdas"),
        ("sex", {"lambdas": 10**6}, "lambdas"),
        ("sex", {"lambdas": 0.1}, "lambdas"),
    ],
)
def test_refusals(client, name, target, options, named):
    penguins = (ROOT / "examples/data/penguins.csv").read_bytes()
    dataset = ok(client.post("/v1/datasets", content=penguins), 201)["id"]
    learner = {"method": "elastic_net", **options}
    request = {"model": name, "dataset": dataset, "target": target, "learner": learner}
    assert named in refused(client.post("/v1/jobs", json=request))
