import json
import random
import subprocess
import sys

import pytest

from examples.score import Scorer
from tests.service.export_cases import (
    WORDS,
    assert_same,
    imported,
    probes,
    random_shape,
    served,
    trained,
)
from tests.service.model_calls import ROOT, TITANIC, ok, train

TWO, MANY = [False, True], WORDS[:3]


@pytest.mark.parametrize(
    ("classes", "learner"),
    [
        ([], {"method": "cart"}),
        (MANY, {"method": "ctree", "surrogates": 2}),
        ([], {"method": "forest", "trees": 20}),
        (MANY, {"method": "forest", "trees": 10}),
        (TWO, {"method": "forest", "trees": 10, "vote": "majority"}),
        ([], {"method": "boosting", "trees": 10}),
        (TWO, {"method": "boosting", "trees": 10}),
        (MANY, {"method": "boosting", "trees": 10}),
        ([], {"method": "linear"}),
        (TWO, {"method": "linear", "link": "identity"}),
        (TWO, {"method": "linear", "link": "probit"}),
        (TWO, {"method": "elastic_net"}),
        ([], {"method": "rulefit", "trees": 10}),
        (TWO, {"method": "rulefit", "trees": 10}),
    ],
    ids=lambda each: each["method"] if isinstance(each, dict) else len(each),
)
def test_every_method_matches_the_service(client, name, classes, learner):
    document = trained(client, name, classes, learner)
    scorer, rows = Scorer(document), probes(document, random.Random(0), 150)
    query = {"interval": 0.87} if learner["method"] == "forest" and not classes else {}
    found = [scorer.predict(row, **query) for row in rows]
    assert_same(found, served(client, name, rows, **query), 1e-9)


def test_priors_costs_and_every_kind_of_rule_match_the_service(client, name):
    rng = random.Random(0)
    decision = {"class_weights": [1, 3, 0.5], "costs": [[0, 5, 1], [1, 0, 1], [2, 2, 0]]}
    document = imported(client, name, rng, MANY, [random_shape(rng, 200)], 3, **decision)
    rows = probes(document, rng)
    assert_same(map(Scorer(document).predict, rows), served(client, name, rows))


def test_the_script_needs_only_the_standard_library(client, name, tmp_path):
    table, model = TITANIC.read_bytes(), tmp_path / "model.json"
    train(client, name, table, target="survived", features=["pclass", "sex", "age"])
    model.write_bytes(client.get(f"/v1/models/{name}/document").content)
    command = [sys.executable, "-I", "-S", ROOT / "examples/score.py", model, TITANIC]
    found = map(json.loads, subprocess.check_output(command).splitlines())
    assert_same(found, ok(client.post(f"/v1/models/{name}/predict", content=table))["predictions"])
