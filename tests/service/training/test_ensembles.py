"""Forests and boosting, from a job to predictions."""

import io
import time

import numpy as np
import polars as pl
import pytest

from service.predictions.replies import CSV, PARQUET
from tests.service.model_calls import ROOT, TITANIC, import_stump, ok, refused, train

OWN_VALIDATION = {"forest": "out_of_bag", "boosting": "held_out"}
each_method = pytest.mark.parametrize("method", OWN_VALIDATION)


def noisy_sums(rows, seed=0):
    """y has a standard deviation of 2.4, of which noise leaves 1."""
    a, b, c, noise = np.random.default_rng(seed).normal(size=(4, rows))
    return pl.DataFrame({"a": a, "b": b, "c": c, "y": 2 * a + b + noise})


def upload(client, frame):
    return ok(client.post("/v1/datasets", content=frame.write_csv()), 201)["id"]


@pytest.fixture(scope="module")
def small(client):
    return upload(client, noisy_sums(200).with_columns(fold=pl.int_range(200) % 3))


@pytest.fixture(scope="module")
def large(client):
    return upload(client, noisy_sums(100_000))


@pytest.fixture
def submit(client, name, small):
    def post(learner, dataset=small, wait=170, **request):
        request |= {"model": name, "dataset": dataset, "target": "y", "learner": learner}
        return client.post(f"/v1/jobs?wait={wait}", json=request)

    return post


@pytest.fixture(scope="module", params=OWN_VALIDATION)
def survival(client, request):
    """The version that a job with nothing but a method makes of Titanic."""
    model, learner = f"survival-{request.param}", {"method": request.param}
    train(client, model, TITANIC.read_bytes(), target="survived", learner=learner)
    return ok(client.get(f"/v1/models/{model}"))


def test_a_default_job_reports_on_unseen_rows_and_predicts(client, survival):
    method, report = survival["method"], survival["report"]
    assert survival["model"] == f"survival-{method}"
    assert survival["request"]["validation"] == OWN_VALIDATION[method]
    assert report["validation"]["method"] == OWN_VALIDATION[method]
    assert 0.12 < report["validation"]["metrics"]["error"] < 0.28
    assert report["importance"][0]["feature"] == "sex"
    assert len(report["error_curve" if method == "forest" else "loss_curve"]) > 1

    rows = "pclass,sex,age,sibsp,parch\n1,female,29,0,0\n3,male,,0,0\n"
    answer = ok(client.post(f"/v1/models/{survival['model']}/predict", content=rows))
    assert [each["prediction"] for each in answer["predictions"]] == ["lived", "died"]
    for each in answer["predictions"]:
        assert sum(each["probabilities"].values()) == pytest.approx(1)


def test_evaluation_agrees_with_predictions(client, survival):
    path = f"/v1/models/{survival['model']}"
    metrics = ok(client.post(f"{path}/evaluate", json={"dataset": survival["model"]}))["metrics"]
    answer = ok(client.post(f"{path}/predict", content=TITANIC.read_bytes()))
    predicted = pl.Series([each["prediction"] for each in answer["predictions"]])
    assert metrics["error"] == pytest.approx((predicted != pl.read_csv(TITANIC)["survived"]).mean())


def test_the_stored_request_makes_the_same_model(client, survival, name):
    ok(client.post("/v1/jobs?wait=170", json=survival["request"] | {"model": name}), 202)
    assert ok(client.get(f"/v1/models/{name}"))["sha256"] == survival["sha256"]


def test_export_then_import_gives_the_same_model(client, survival, name):
    document = client.get(f"/v1/models/{survival['model']}/document").content
    copy = ok(client.post(f"/v1/models/{name}/versions", content=document), 201)
    assert (copy["sha256"], copy["method"]) == (survival["sha256"], survival["method"])
    original, imported = (
        ok(client.post(f"/v1/models/{model}/predict", content=TITANIC.read_bytes()))["predictions"]
        for model in (survival["model"], name)
    )
    assert original == imported


@pytest.mark.parametrize("view", ["tree", "rules"])
def test_any_one_tree_can_be_shown(client, survival, view):
    path, trees = f"/v1/models/{survival['model']}/{view}", survival["report"]["trees"]
    assert ok(client.get(path)) != ok(client.get(f"{path}?tree={trees - 1}"))
    assert str(trees - 1) in refused(client.get(f"{path}?tree={trees}"))


def test_an_ensemble_is_not_pruned(client, survival):
    reply = client.post(f"/v1/models/{survival['model']}/prune", json={"cp": 0.01})
    assert f"its method is {survival['method']}" in refused(reply)


@each_method
def test_every_form_of_validation(client, name, submit, method):
    test = upload(client, noisy_sums(70, seed=1))
    for validation, reported, rows in [
        (OWN_VALIDATION[method], OWN_VALIDATION[method], None),
        ({"folds": 3}, "folds", 200),
        ({"folds": "leave_one_out"}, "leave_one_out", 200),
        ({"fold_column": "fold"}, "fold_column", 200),
        ({"holdout": 0.3}, "holdout", 60),
        ({"dataset": test}, "dataset", 70),
        ("none", "none", None),
    ]:
        learner = {"method": method, "trees": 20, "min_leaf": 5}
        learner |= {"learning_rate": 0.2} if method == "boosting" else {}
        job = ok(submit(learner, validation=validation, features=["a", "b", "c"]), 202)
        assert job["state"] == "succeeded", job
        assert job["progress"]["done"] == job["progress"]["total"] > 0
        score = ok(client.get(f"/v1/models/{name}@latest"))["report"]["validation"]
        assert (score["method"], score["metrics"] is None) == (reported, reported == "none")
        if score["metrics"]:
            assert 0.7 < score["metrics"]["rmse"] < 1.9, validation
            assert rows in (None, score["metrics"]["rows"])


@pytest.mark.parametrize(
    ("learner", "validation", "pointer", "words"),
    [
        ({}, "out_of_bag", "/validation", '"folds"'),
        ({"method": "forest"}, "held_out", "/validation", '"out_of_bag"'),
        ({"method": "boosting"}, "out_of_bag", "/validation", '"held_out"'),
        ({"method": "forest", "trees": 0}, None, "/learner/trees", "learner.trees"),
        ({"method": "forest", "min_leaf": "few"}, None, "/learner/min_leaf", "auto"),
        ({"method": "forest", "learning_rate": 0.1}, None, "/learner/learning_rate", "known"),
        ({"method": "forest", "mtry": 2}, None, "/learner/mtry", "learner.features_per_split"),
        ({"method": "boosting", "loss": "log_loss"}, None, "/learner/loss", "log_loss"),
        ({"method": "xgboost"}, None, "/learner/method", "'cart', 'ctree', 'forest'"),
        ({"method": ["forest"]}, None, "/learner/method", "'cart', 'ctree', 'forest'"),
        ("forest", None, "/learner", "object"),
    ],
)
def test_a_bad_job_is_refused_at_submission(submit, learner, validation, pointer, words):
    reply = submit(learner, validation=validation)
    assert words in refused(reply)
    assert [error["pointer"] for error in reply.json()["errors"]] == [pointer]


@each_method
def test_progress_rises_until_the_job_is_cancelled(client, name, submit, large, method):
    learner = {"method": method, "trees": 2000, "min_leaf": 100}
    learner |= {"early_stopping": False} if method == "boosting" else {}
    path = submit(learner, large, wait=0, validation={"folds": 10}).headers["Location"]
    seen, deadline = [0], time.monotonic() + 170
    try:
        while len(set(seen)) < 3:
            job = ok(client.get(f"{path}?wait=0.05"))
            assert job["state"] in ("queued", "running"), job
            assert time.monotonic() < deadline, job
            assert seen[-1] <= job["progress"]["done"] <= job["progress"]["total"]
            seen.append(job["progress"]["done"])
    finally:
        cancelled = client.post(f"{path}/cancel")
    assert ok(cancelled)["state"] == "cancelled"
    after = ok(submit({"method": method, "trees": 5}, validation="none"), 202)
    assert after["result"] == {"model": name, "version": 1, "released": True}


def test_a_forest_past_the_size_limit_fails_early_with_advice(client, name, submit, large):
    job = ok(submit({"method": "forest", "trees": 2000, "min_leaf": 1}, large), 202)
    assert (job["state"], job["attempts"], job["error"]["code"]) == ("failed", 1, "invalid_input")
    assert "min_leaf" in job["error"]["detail"]
    assert job["progress"]["done"] <= job["progress"]["total"] / 4
    refused(client.get(f"/v1/models/{name}"), 404)


def test_intervals_cover_new_rows_in_every_format(client, name):
    train(client, name, noisy_sums(2000).write_csv(), target="y", learner={"method": "forest"})
    new = noisy_sums(2000, seed=1)

    def predict(query, accept="*/*", rows=new):
        path = f"/v1/models/{name}/predict{query}"
        return client.post(path, content=rows.write_csv(), headers={"Accept": accept})

    wide = pl.DataFrame(ok(predict("?interval=0.9"))["predictions"])
    assert wide.columns == ["prediction", "lower", "upper"]
    assert wide.equals(pl.read_csv(predict("?interval=0.9", CSV).content))
    assert wide.equals(pl.read_parquet(io.BytesIO(predict("?interval=0.9", PARQUET).content)))
    assert wide.select("prediction").to_dicts() == ok(predict(""))["predictions"]
    assert ok(predict("?interval=0.9", rows=new.clear()))["predictions"] == []

    narrow = pl.DataFrame(ok(predict("?interval=0.5"))["predictions"])
    for bounds, level in (wide, 0.9), (narrow, 0.5):
        covered = new["y"].is_between(bounds["lower"], bounds["upper"]).mean()
        assert covered == pytest.approx(level, abs=0.05)
    for level in "90", "0.1", "1", "nan":
        assert ok(predict(f"?interval={level}"), 422)["errors"][0]["pointer"] == "/interval"


def test_only_a_regression_forest_gives_intervals(client, survival, name):
    import_stump(client, name, classes=())
    for model in survival["model"], name:
        reply = client.post(f"/v1/models/{model}/predict?interval=0.9&absent=missing", json=[{}])
        assert ok(reply, 422)["errors"][0]["pointer"] == "/interval"


def test_the_published_forest_on_hmda(client, name):
    learner = {"method": "forest", "trees": 500, "features_per_split": 3, "min_leaf": 1}
    hmda = (ROOT / "examples/data/hmda.csv").read_bytes()
    train(client, name, hmda, target="deny", learner=learner)
    report = ok(client.get(f"/v1/models/{name}"))["report"]
    (_, false_denials), (missed_denials, _) = report["validation"]["metrics"]["confusion_matrix"]
    assert 215 <= false_denials + missed_denials <= 238
    assert report["importance"][0]["feature"] == "dmi"
    assert report["importance"][0]["std_error"] > 0
