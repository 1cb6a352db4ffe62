"""Which rows the plots judge a version on, when the caller names none."""

import numpy as np
import polars as pl
import pytest

from tests.service.model_calls import ok, parquet, train
from tests.service.plot_calls import PEOPLE, numbers, plots, report, view

FOREST = {"method": "forest", "trees": 10, "min_leaf": 1}


def auc_of(roc):
    return roc["data"]["curves"][0]["auc"]


def noise(rows):
    random = np.random.default_rng(0)
    features = {name: random.random(rows) for name in "uvx"}
    return pl.DataFrame(features | {"y": random.choice(["a", "b"], rows)})


def test_a_holdout_is_drawn_without_the_rows_that_the_job_left_out(client, name):
    row = pl.int_range(pl.len())
    table = PEOPLE.with_columns(
        pl.when(row % 11 > 0).then(pl.exclude("survived")),
        survived=pl.when(row == 7).then(pl.lit("swam")).when(row % 13 > 0).then("survived"),
        w=pl.col("pclass") ** 2 * (row % 7 > 0),
    )
    job = {"weight": "w", "validation": {"holdout": 0.3}, "seed": 5, "learner": FOREST}
    train(client, name, table.write_csv(), target="survived", **job)
    metrics, roc = report(client, name)["validation"]["metrics"], view(client, name, "roc")
    assert (roc["source"]["unseen_by"], roc["source"]["rows"]) == ("holdout", metrics["rows"])
    assert auc_of(roc) == pytest.approx(metrics["auc"])
    known = table.drop_nulls("survived")
    overall = np.average(known["survived"] == "lived", weights=known["w"])
    assert numbers(client, name, "rate")["overall"] == pytest.approx(overall)


def test_the_curve_of_a_test_dataset_outlasts_it(client, name):
    test = ok(client.post("/v1/datasets", content=PEOPLE[200:].write_csv()), 201)["id"]
    train(client, name, PEOPLE[:200].write_csv(), target="survived", validation={"dataset": test})
    roc = view(client, name, "roc")
    assert (roc["source"]["unseen_by"], roc["source"]["dataset"]) == ("dataset", test)
    assert auc_of(roc) == pytest.approx(report(client, name)["validation"]["metrics"]["auc"])
    ok(client.delete(f"/v1/datasets/{test}"), 204)
    assert view(client, name, "roc") == roc


def test_a_forest_that_learnt_noise_is_not_flattered(client, name):
    train(client, name, parquet(noise(1000)), target="y", learner=FOREST)
    assert auc_of(view(client, name, "roc", dataset=name)) > 0.9
    assert auc_of(view(client, name, "roc")) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("on_itself", [False, True])
def test_without_validation_the_rows_are_called_training_rows(client, name, on_itself):
    validation = {"dataset": name} if on_itself else "none"
    train(client, name, parquet(noise(1000)), target="y", learner=FOREST, validation=validation)
    for plot in "roc", "calibration", "confusion":
        assert "this is not validation" in view(client, name, plot)["note"]
        assert plots(client, name)[plot]["needs_rows"]


@pytest.mark.parametrize("learner", [{"method": "cart"}, {"method": "linear"}])
def test_a_large_job_keeps_a_sample(client, name, learner):
    table = noise(60_000).select("y", z=(pl.col("y") == "a") ^ (pl.col("x") < 0.1))
    train(client, name, parquet(table), target="y", learner=learner)
    roc = view(client, name, "roc")
    assert (roc["source"]["rows"], roc["source"]["available"]) == (50_000, 60_000)
    assert auc_of(roc) == pytest.approx(0.9, abs=0.01)


def test_a_weighted_tree_has_the_curve_of_its_report(client, name):
    table = PEOPLE.with_columns(w=pl.col("pclass") ** 2 / 7)
    train(client, name, table.write_csv(), target="survived", weight="w")
    auc = report(client, name)["validation"]["metrics"]["auc"]
    assert auc_of(view(client, name, "roc")) == pytest.approx(auc)


def test_a_pruned_version_has_the_curve_of_its_own_size(client, name):
    train(client, name, PEOPLE.write_csv(), target="survived")
    pruned = ok(client.post(f"/v1/models/{name}/prune", json={"cp": 0.2}), 201)["report"]
    roc = view(client, f"{name}@2", "roc")
    assert auc_of(roc) == pytest.approx(pruned["validation"]["metrics"]["auc"])
