"""Linear models and RuleFit, from a job to predictions and back through a document."""

import subprocess
import sys

import pytest

from tests.service.model_calls import TITANIC, ok, refused, train

LEARNERS = {
    "logit": {"method": "linear"},
    "probit": {"method": "linear", "link": "probit"},
    "identity": {"method": "linear", "link": "identity"},
    "rulefit": {"method": "rulefit"},
}
ROWS = [
    {"pclass": 1, "sex": "female", "age": 29},
    {"pclass": 3, "sex": "male", "age": None},
    {"pclass": 2, "sex": None, "age": 40},
    {"pclass": 2, "sex": "unheard of", "age": 40},
]


@pytest.fixture(scope="module", params=LEARNERS)
def survival(client, request):
    name, options = f"titanic-{request.param}", {"learner": LEARNERS[request.param]}
    train(client, name, TITANIC.read_bytes(), target="survived", features=[*ROWS[0]], **options)
    return ok(client.get(f"/v1/models/{name}"))


def predict(client, name):
    return ok(client.post(f"/v1/models/{name}/predict", json={"rows": ROWS}))


def test_a_job_reports_its_terms_and_unseen_rows(survival):
    report = survival["report"]
    assert 0.15 < report["validation"]["metrics"]["error"] < 0.27
    assert report["importance"][0]["feature"] == "sex"
    if survival["method"] == "rulefit":
        assert report["validation"]["method"] == "held_out"
        assert "sex in" in report["rules"][0]["text"]
    else:
        assert report["validation"]["method"] == "folds"
        p_values = {row["term"]: row["p_value"] for row in report["coefficients"]}
        assert list(p_values) == ["(Intercept)", "pclass", "sex=male", "age", "age is missing"]
        assert p_values["sex=male"] < 1e-20


def test_an_imported_copy_predicts_the_same_with_gaps_and_unknown_levels(client, survival, name):
    reply = predict(client, survival["model"])
    woman, man, gap, unknown = reply["predictions"]
    assert (woman["prediction"], man["prediction"]) == ("lived", "died")
    assert gap == unknown
    assert [warning["code"] for warning in reply["warnings"]] == ["unknown_category"]
    document = ok(client.get(f"/v1/models/{survival['model']}/document"))
    copy = ok(client.post(f"/v1/models/{name}/versions", json=document), 201)
    assert copy["sha256"] == survival["sha256"]
    intercept = survival["report"]["coefficients"][0]["estimate"]
    assert copy["report"]["coefficients"][0]["estimate"] == pytest.approx(intercept)
    assert predict(client, name)["predictions"] == reply["predictions"]


def test_views_of_trees_say_where_they_do_not_apply(client, survival):
    url = f"/v1/models/{survival['model']}"
    assert "only cart prunes" in refused(client.post(f"{url}/prune", json={"cp": 0.1}))
    for view in ("tree", "rules"):
        if survival["method"] == "rulefit":
            assert ok(client.get(f"{url}/{view}"))
        else:
            assert "has no trees" in refused(client.get(f"{url}/{view}"))


@pytest.mark.parametrize("method", ["linear", "rulefit"])
def test_three_classes_are_refused_at_once(client, name, method):
    ok(client.post(f"/v1/datasets?name={name}", content=TITANIC.read_bytes()), 201)
    job = {"model": name, "dataset": name, "target": "pclass", "task": "classification"}
    reply = client.post("/v1/jobs", json=job | {"learner": {"method": method}})
    assert "Use boosting" in refused(reply)


def test_the_api_does_not_load_scipy_for_these_methods():
    # numba itself imports the bare package, to check its version.
    code = "import sys, service.app; print({'scipy.linalg', 'scipy.special'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("learner", "levels", "words"),
    [
        ({"method": "linear"}, 2_500, "2,500 terms ('shop' makes 2,499)"),
        ({"method": "elastic_net"}, 21_000, "takes 20,000 terms"),
        ({"method": "forest", "features_per_split": 3}, 5, "There are 2 features"),
    ],
)
def test_features_that_a_method_cannot_take_are_a_422(client, name, learner, levels, words):
    rows = "".join(f"s{row % levels},{row % 7},{row / 3}\n" for row in range(2 * levels + 20))
    ok(client.post(f"/v1/datasets?name={name}", content="shop,x,y\n" + rows), 201)
    job = {"model": name, "dataset": name, "target": "y", "learner": learner}
    assert words in refused(client.post("/v1/jobs", json=job))
