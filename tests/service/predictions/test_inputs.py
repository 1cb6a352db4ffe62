"""What callers really send to a trained model, be it one tree or many."""

import json
import math
import re
from uuid import uuid4

import numpy as np
import polars as pl
import pytest

from tests.service.model_calls import ok, parquet, refused, train

LEARNERS = {
    "cart": {"method": "cart", "prune": "none"},
    "forest": {"method": "forest", "trees": 10},
}
CLEAN = {"Income": 129, "owner": "yes", "grade": 1, "children": 0, "age": 40.5}


def applicants():
    """Every feature matters, and only `age` has missing values."""
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "Income": random.integers(50, 200, 600),
            "owner": random.choice(["yes", "no"], 600),
            "grade": random.integers(1, 4, 600),
            "children": random.integers(0, 2, 600),
            "age": np.where(random.random(600) < 0.2, np.nan, random.uniform(20, 70, 600)),
        },
        nan_to_null=True,
    )
    steps = [pl.col("Income") > 120, pl.col("owner") == "yes", pl.col("grade") == 1]
    older = pl.col("age").fill_null(70) > 45
    return frame.with_columns(y=pl.sum_horizontal(*steps, older, 4 * pl.col("children")))


@pytest.fixture(scope="module", params=LEARNERS)
def learner(request):
    return LEARNERS[request.param]


@pytest.fixture(scope="module")
def model(client, learner):
    name, columns = f"n{uuid4().hex}", {"grade": {"kind": "categorical"}}
    table = applicants().write_csv()
    train(client, name, table, target="y", task="regression", learner=learner, columns=columns)
    return name


def send(client, model, body):
    content = json.dumps({"rows": body}) if isinstance(body, list) else body
    return client.post(f"/v1/models/{model}/predict", content=content)


def scores(client, model, body):
    reply = ok(send(client, model, body))
    assert reply["warnings"] == []
    return [each["prediction"] for each in reply["predictions"]]


@pytest.mark.parametrize(
    "row",
    [
        {name.swapcase(): value for name, value in CLEAN.items()},
        dict(reversed(CLEAN.items())),
        CLEAN | {"owner": "Yes"},
        CLEAN | {"Income": "129"},
        CLEAN | {"grade": 1.0},
        CLEAN | {"grade": "1"},
    ],
)
def test_another_spelling_scores_as_the_clean_row(client, model, row):
    clean, *others = scores(
        client,
        model,
        [CLEAN, CLEAN | {"owner": "no"}, CLEAN | {"grade": 2}, CLEAN | {"Income": 60}],
    )
    assert clean not in others
    for body in ([row], [row, CLEAN] * 20, pl.DataFrame([row]).write_csv()):
        assert set(scores(client, model, body)) == {clean}


@pytest.mark.parametrize("before", [0, 30])
def test_a_misspelt_name_is_refused_with_its_row_and_the_nearest_name(client, model, before):
    misspelt = {name.replace("Income", "Incme"): value for name, value in CLEAN.items()}
    detail = refused(send(client, model, [CLEAN] * before + [misspelt]))
    assert f'Row {before} lacks the feature "Income". The nearest name is "Incme"' in detail


def test_all_absent_features_are_named_at_once(client, model):
    first, *others = CLEAN
    detail = refused(send(client, model, [{first: CLEAN[first]}]))
    assert all(f'"{name}"' in detail for name in others)


def test_a_fraction_in_a_column_of_whole_numbers_is_not_cut_off(client, model):
    rows = [CLEAN | {"children": value} for value in (0, 0.9, 1)]
    for body in (rows, pl.DataFrame(rows, infer_schema_length=None).write_csv()):
        none, nearly_one, one = scores(client, model, body)
        assert none != nearly_one == one


def test_missing_values_score_alike_after_export_and_import(client, model, name):
    document = client.get(f"/v1/models/{model}/document").content
    ok(client.post(f"/v1/models/{name}/versions", content=document), 201)
    rows = [row | {field: None} for row in applicants().head(40).to_dicts() for field in CLEAN]
    assert scores(client, name, rows) == scores(client, model, rows)


def test_null_is_scored_where_training_had_none(client, model):
    rows = [CLEAN | {field: None} for field in CLEAN] + [dict.fromkeys(CLEAN)]
    assert [0 <= score <= 8 for score in scores(client, model, rows)] == [True] * 6


@pytest.mark.parametrize(("value", "shown"), [("abc", '"abc"'), ([1], "a list"), ({}, "an object")])
@pytest.mark.parametrize("before", [0, 30])
def test_what_is_no_number_is_refused_by_row_field_and_value(client, model, value, shown, before):
    reply = send(client, model, [CLEAN] * before + [CLEAN | {"Income": value}])
    assert f'In row {before}, "Income" is {shown}' in refused(reply)
    assert reply.json()["errors"][0]["pointer"] == f"/rows/{before}/Income"


def test_rows_score_alike_in_every_format_alone_or_together(client, model):
    frame = applicants()
    together = scores(client, model, frame.to_dicts())
    for form in (pl.DataFrame.to_dicts, pl.DataFrame.write_csv, parquet):
        assert scores(client, model, form(frame)) == together
        assert [scores(client, model, form(frame[at]))[0] for at in range(12)] == together[:12]


def test_values_around_a_threshold_take_the_printed_branch(client, name, learner):
    table = pl.DataFrame({"x": [0.1, 0.2 + 1e-9] * 50, "y": ["a", "b"] * 50}).write_csv()
    train(client, name, table, target="y", learner=learner)
    rules = client.get(f"/v1/models/{name}/rules?format=text").text
    threshold = float(re.search(r"if x < (\S+) then y = a", rules)[1])
    around = [math.nextafter(threshold, 0), threshold, math.nextafter(threshold, 1)]
    for times in (1, 200):  # many rows take other paths than few do
        frame = pl.DataFrame({"x": around * times})
        for body in (frame.to_dicts(), frame.write_csv(), parquet(frame)):
            assert scores(client, name, body) == ["a", "b", "b"] * times


@pytest.mark.parametrize("labels", [[1, 2], ["1", "2"], [True, False]])
def test_trained_labels_come_back_in_their_own_type(client, name, learner, labels):
    rows = [{"x": x, "y": label} for x, label in enumerate(labels)]
    train(client, name, json.dumps(rows * 50), target="y", learner=learner)
    assert repr(scores(client, name, rows)) == repr(labels)
