"""A new learner is one module and its entry in the registry."""

import os
from contextlib import closing

import pytest

from tests.processes import Command
from tests.service.model_calls import ROOT, ok, train

# Python runs this in each of the server's processes. It stands for an edit of the registry.
REGISTER = """
from typing import Annotated, get_args
from core.learners import registry
from tests.core.constant import Constant

learners, *checks = get_args(registry.AnyLearner)
registry.AnyLearner = Annotated[learners | Constant, *checks]
"""
TABLE = "x,colour,y\n" + "".join(f"{x % 10},{'ab'[x % 3 % 2]},{x % 10}.5\n" for x in range(100))


@pytest.fixture
def extended_client(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(REGISTER)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{ROOT}")
    server = Command(["serve", "--port", "0"], f"sqlite:///{tmp_path}/db", tmp_path / "log")
    try:
        with closing(server.connect()) as client:
            yield client
    finally:
        server.kill()


def test_it_trains_validates_predicts_explains_and_competes(extended_client):
    client, constant, rows = extended_client, {"method": "constant"}, [{"x": 1, "colour": "a"}]
    train(client, "m", TABLE, target="y", learner=constant)
    validation = ok(client.get("/v1/models/m"))["report"]["validation"]
    assert (validation["method"], validation["metrics"]["rows"]) == ("folds", 100)
    assert -0.2 < validation["metrics"]["r2"] < 0

    answer = ok(client.post("/v1/models/m/predict", json={"rows": rows}))
    assert answer["predictions"] == [{"prediction": 5}]
    (found,) = ok(client.post("/v1/models/m/explain", json={"rows": rows}))["explanations"]
    assert (found["baseline"], found["contributions"]) == (5, {"x": 0, "colour": 0})

    body = {"dataset": "m", "target": "y", "candidates": [constant, {"method": "cart"}]}
    job = ok(client.post("/v1/comparisons?wait=170", json=body), 202)
    assert job["progress"]["done"] == job["progress"]["total"]
    winner, loser = job["result"]["candidates"]
    assert (winner["name"], loser["name"]) == ("cart", "constant")
    assert loser["metrics"] == validation["metrics"]
