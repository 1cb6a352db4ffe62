import csv
import io
import json
import math

import polars as pl
import pytest

from service.predictions.replies import CSV, PARQUET
from tests.service.model_calls import import_stump, ok, parquet, refused

LOW = {"prediction": "low", "probabilities": {"low": 0.75, "high": 0.25}}
HIGH = {"prediction": "high", "probabilities": {"low": 0.25, "high": 0.75}}
BOTH_SIDES = [{"x": 1, "colour": "red"}, {"x": 20, "colour": "blue"}]


@pytest.fixture
def predict(client, name):
    def post(body, query="", accept="*/*"):
        content = json.dumps({"rows": body}) if isinstance(body, list) else body
        path = f"/v1/models/{name}/predict{query}"
        return client.post(path, content=content, headers={"Accept": accept})

    return post


def test_every_form_of_body_gives_the_same_predictions(client, name, predict):
    import_stump(client, name)
    xs = [math.nextafter(10, 0), 10.0, math.nextafter(10, 11), None]
    frame = pl.DataFrame({"colour": "red", "other": 1, "x": xs})
    for body in (frame.to_dicts(), frame.write_json(), frame.write_csv(), parquet(frame)):
        assert ok(predict(body))["predictions"] == [LOW, HIGH, HIGH, LOW]


def test_an_absent_feature_is_refused_unless_it_may_be_missing(client, name, predict):
    import_stump(client, name)
    rows = [{"x": 20, "colour": "red"}, {"x": 20, "color": "red"}]
    for body in (rows, json.dumps(rows), "x,color\n20,red\n20,red\n"):
        detail = refused(predict(body))
        assert '"colour"' in detail
        assert '"color"' in detail
        assert ok(predict(body, "?absent=missing"))["predictions"] == [HIGH, HIGH]
    assert predict(rows).json()["errors"][0]["pointer"] == "/rows/1/colour"


def test_an_unknown_category_warns_unless_strict(client, name, predict):
    import_stump(client, name)
    for body in ([{"x": 1, "colour": "green"}], "x,colour\n1,green\n"):
        (warning,) = ok(predict(body))["warnings"]
        assert warning.items() >= {"code": "unknown_category", "column": "colour", "row": 0}.items()
        assert predict(body, accept=CSV).headers["treeserve-warnings"] == "unknown_category"
        assert "green" in refused(predict(body, "?strict=true"))


def test_bad_bodies_are_refused(client, name, predict):
    import_stump(client, name)
    assert "abc" in refused(predict([{"x": "abc", "colour": "red"}]))
    for body in ("", "{", '{"x": 1}', '{"rows": [{"x": NaN}]}', "[" * 100_000, b"PAR1\0", [1]):
        refused(predict(body))


@pytest.mark.parametrize(
    "classes",
    [[1, 2], ["1", "2"], [True, False], [0.5, 2], [-1, 2**64 - 1], ["", '^"é\\\n.*$'], ["*", 1]],
)
def test_labels_keep_their_type(client, name, predict, classes):
    import_stump(client, name, classes=classes)
    keys = [label if isinstance(label, str) else json.dumps(label) for label in classes]
    predictions = ok(predict(BOTH_SIDES))["predictions"]
    assert repr([each["prediction"] for each in predictions]) == repr(classes)
    assert predictions[0]["probabilities"] == dict(zip(keys, [0.75, 0.25], strict=True))
    table = pl.read_parquet(predict(BOTH_SIDES, accept=PARQUET).content)
    assert table.columns == ["prediction", *(f"probability_{key}" for key in keys)]
    assert table["prediction"].to_list() in (classes, keys)


@pytest.mark.parametrize("classes", [("low", "high"), ()])
@pytest.mark.parametrize("rows", [BOTH_SIDES, BOTH_SIDES[:1], []])
def test_every_form_of_reply_holds_the_same_values(client, name, predict, classes, rows):
    import_stump(client, name, classes=classes)
    expected = [("low", 0.75, 0.25), ("high", 0.25, 0.75)] if classes else [(0.1 + 0.2,), (1e40,)]
    expected = expected[: len(rows)]
    assert [
        (each["prediction"], *each.get("probabilities", {}).values())
        for each in ok(predict(rows))["predictions"]
    ] == expected
    as_csv = predict(rows, accept="application/json;q=0.5, text/csv")
    assert pl.read_csv(as_csv.content).rows() == expected
    assert (as_csv.headers["treeserve-model"], as_csv.headers["treeserve-version"]) == (name, "1")
    assert pl.read_parquet(predict(rows, accept=PARQUET).content).rows() == expected


@pytest.mark.parametrize(
    ("classes", "cells"),
    [
        (["=1+1", "@SUM(A1)"], ["'=1+1", "'@SUM(A1)"]),
        ([" +1+1", "a;-1+1"], ["' +1+1", "a;'-1+1"]),
        (["a;=1", "a;'=1"], ["a;'=1", "a;''=1"]),
        ([-1, 1], ["-1", "1"]),
    ],
)
def test_text_in_a_csv_reply_is_never_a_formula(client, name, predict, classes, cells):
    import_stump(client, name, classes=classes)
    _, *rows = csv.reader(io.StringIO(predict(BOTH_SIDES, accept=CSV).text))
    assert [row[0] for row in rows] == cells


def test_a_reply_past_the_limit_is_refused_before_it_is_built(client, name, predict):
    import_stump(client, name, classes=["a" * 1000, "b" * 1000])
    many = parquet(pl.select(x=pl.repeat(1.0, 200_000), colour=pl.lit("red")))
    assert "several calls" in refused(predict(many), 413)


def test_a_release_and_a_deletion_show_at_once(client, name, predict):
    def answer():
        reply = ok(predict(BOTH_SIDES[1:]))
        return reply["version"], reply["predictions"]

    import_stump(client, name)
    import_stump(client, name, threshold=30)
    assert answer() == (1, [HIGH])
    ok(client.put(f"/v1/models/{name}/aliases/live", json={"version": 2}))
    assert answer() == (2, [LOW])
    ok(client.delete(f"/v1/models/{name}?all_versions=true"), 204)
    refused(predict(BOTH_SIDES), 404)


def test_a_totals_row_is_scored_with_a_warning(client, name, predict):
    import_stump(client, name)
    table = "shop,x,colour\na,1,red\nb,20,blue\n"
    assert ok(predict(table))["warnings"] == []
    answer = ok(predict(table + "Total,21,\n"))
    assert answer["predictions"] == [LOW, HIGH, HIGH]
    assert [(each["code"], each["row"]) for each in answer["warnings"]] == [("totals_row", 2)]


def test_a_table_may_come_as_a_form(client, name):
    import_stump(client, name)
    reply = client.post(f"/v1/models/{name}/predict", files={"file": b"x,colour\n20,red\n"})
    assert ok(reply)["predictions"] == [HIGH]


def test_an_option_in_the_body_is_not_ignored(client, name, predict):
    import_stump(client, name)
    assert "?strict=" in refused(predict(json.dumps({"rows": BOTH_SIDES, "strict": True})))
    assert ok(predict(json.dumps({"rows": BOTH_SIDES, "id": 7})))["predictions"] == [LOW, HIGH]
