"""Comparisons, and the intervals and stability of a single job."""

import numpy as np
import polars as pl
import pytest

from tests.service.model_calls import ok, refused

RANDOM = np.random.default_rng(0)
TABLE = pl.DataFrame(
    {"signal": RANDOM.normal(size=400), "noise": RANDOM.normal(size=400), "f": np.arange(400) % 4}
).with_columns(y=pl.col("signal") + RANDOM.normal(size=400) / 2 > 0)
TABLE = TABLE.with_columns(amount=3 * pl.col("signal") + RANDOM.normal(size=400))
STUMP = {"max_depth": 1, "prune": "none"}


@pytest.fixture(scope="module")
def common(client):
    dataset = ok(client.post("/v1/datasets", content=TABLE.write_csv()), 201)
    return {"dataset": dataset["id"], "target": "y", "features": ["signal", "noise"]}


def finished(client, path, body):
    job = ok(client.post(f"/v1/{path}?wait=170", json=body), 202)
    assert job["state"] == "succeeded", job["error"]
    assert job["progress"]["done"] == job["progress"]["total"]
    return job


def report(client, name, body):
    version = finished(client, "jobs", body | {"model": name})["result"]["version"]
    return ok(client.get(f"/v1/models/{name}@{version}"))["report"]


@pytest.mark.parametrize("validation", [{"folds": 5}, {"fold_column": "f"}, {"holdout": 0.5}])
def test_candidates_score_as_their_own_jobs_do(client, name, common, validation):
    learners = [{"method": "forest", "trees": 5, "min_leaf": 1}, {"method": "ctree"}]
    body = common | {"validation": validation, "metric": "auc", "candidates": learners}
    result = finished(client, "comparisons", body)["result"]
    best, second = result["candidates"]
    assert (best["rank"], second["rank"], result["winner"]) == (1, 2, best["name"])
    assert second["difference"]["value"] == second["value"] - best["value"] < 0
    for each in (best, second):
        job = common | {"validation": validation, "learner": each["learner"]}
        assert each["metrics"] == report(client, name, job)["validation"]["metrics"]
        assert each["interval"]["lower"] < each["metrics"]["auc"] < each["interval"]["upper"]


def test_leaving_a_feature_out_counts_the_changed_rows(client, common):
    candidates = [{"learner": STUMP, "without": [name]} for name in ("noise", "signal")]
    job = finished(client, "comparisons", common | {"candidates": candidates})
    whole, same, worse = job["result"]["candidates"]
    assert (whole["without"], whole["changed"], same["rank"]) == ([], None, 1)
    assert same["changed"] == {
        "difference": {
            "against": whole["name"],
            "value": 0,
            "interval": {"lower": 0, "upper": 0, "std_error": 0},
        },
        "validation_rows": 0,
        "training_rows": 0,
    }
    assert min(worse["changed"]["validation_rows"], worse["changed"]["training_rows"]) > 100
    assert worse["changed"]["difference"]["interval"]["lower"] > 0.2
    assert finished(client, "comparisons", job["request"])["result"] == job["result"]


def test_a_grid_s_winner_is_stored_and_can_be_made_again(client, name, common):
    grid = {"learner": {"prune": "none"}, "grid": {"max_depth": [1, 3], "min_leaf": [5, 150]}}
    body = common | {"target": "amount", "candidates": [grid], "model": name}
    result = finished(client, "comparisons", body)["result"]
    assert (result["metric"], len(result["candidates"])) == ("rmse", 4)
    assert result["winner"] == "cart prune=none max_depth=3 min_leaf=5"
    assert result["value_of_choosing"] == pytest.approx(result["candidates"][0]["value"])
    assert result["stored"] == {"model": name, "version": 1, "released": True}
    version = ok(client.get(f"/v1/models/{name}"))
    assert version["report"]["warnings"][-1]["code"] == "chosen_by_comparison"
    finished(client, "jobs", version["request"])
    assert ok(client.get(f"/v1/models/{name}@2"))["sha256"] == version["sha256"]


def test_choosing_among_useless_candidates_does_not_flatter(client, common):
    grid = {"learner": {"prune": "none"}, "grid": {"min_leaf": [*range(2, 32)]}}
    body = common | {"features": ["noise"], "candidates": [grid], "bootstrap": {"resamples": 100}}
    result = finished(client, "comparisons", body)["result"]
    assert result["value_of_choosing"] > result["candidates"][0]["value"]


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"candidates": [{}]}, "/candidates"),
        ({"candidates": [{"grid": {"max_depth": [1, "deep"]}}]}, "/candidates/0/grid/max_depth"),
        ({"candidates": [{"grid": {"trees": [1, 2]}}]}, "/candidates/0/grid/trees"),
        ({"candidates": [{"grid": {key: [1] * 99 for key in "abcdef"}}]}, "/candidates"),
        ({"candidates": [{}, {"without": ["nois"]}]}, "/candidates/1/without"),
        ({"candidates": [{"without": ["noise", "signal"]}]}, "/candidates/0/without"),
        (
            {"candidates": [{}, {"method": "cart", "criterion": "squared_error"}]},
            "/candidates/1/learner/criterion",
        ),
        ({"metric": "rmse"}, "/metric"),
        ({"validation": "out_of_bag"}, "/validation"),
        ({"release": True}, "/release"),
    ],
)
def test_a_wrong_comparison_is_refused_at_once(client, common, fields, pointer):
    reply = client.post("/v1/comparisons", json=common | {"candidates": [{}, {}]} | fields)
    assert ok(reply, 422)["errors"][0]["pointer"] == pointer


@pytest.mark.parametrize("learner", [{}, {"method": "forest", "trees": 30}, {"method": "boosting"}])
def test_a_job_gives_seeded_intervals(client, name, common, learner):
    body = common | {"learner": learner, "bootstrap": {"resamples": 200, "rows": 60}}
    validation = report(client, name, body)["validation"]
    assert validation["intervals"]["rows"] == 60
    for metric, interval in validation["intervals"]["metrics"].items():
        assert interval["lower"] < validation["metrics"][metric] < interval["upper"]
    assert report(client, name, body)["validation"] == validation
    asked = {"dataset": common["dataset"], "bootstrap": {"level": 0.9}}
    evaluation = ok(client.post(f"/v1/models/{name}/evaluate", json=asked))
    assert evaluation["intervals"]["metrics"]["auc"]["lower"] < evaluation["metrics"]["auc"]


@pytest.mark.parametrize("method", ["cart", "ctree"])
def test_stability_tells_signal_from_noise(client, name, common, method):
    body = common | {"learner": {"method": method}, "stability": {"resamples": 20}}
    stability = report(client, name, body)["stability"]
    signal, noise = stability["features"]
    assert signal == {"feature": "signal", "used": 1, "root": 1}
    assert (noise["root"], noise["used"] < 0.8) == (0, True)
    assert 0.85 < stability["agreement"] < 1


def test_extras_that_cannot_be_had_are_refused(client, name, common):
    body = common | {"model": name}
    for fields, words in (
        ({"validation": "none", "bootstrap": {}}, "validation rows"),
        ({"learner": {"method": "forest"}, "stability": {}}, "single trees"),
    ):
        assert words in refused(client.post("/v1/jobs", json=body | fields))
