import io
from datetime import date, timedelta

import polars as pl
import pytest

ROWS = range(60)
TABLE = pl.DataFrame(
    {
        "id": ROWS,
        "x": [None if row == 7 else row / 7 for row in ROWS],
        "colour": [("red", "green", "blue")[row % 3] for row in ROWS],
        "day": [date(2024, 1, 1) + timedelta(row % 9) for row in ROWS],
        "same": "a",
        "grade": [row % 4 for row in ROWS],
        "y": [row > 25 for row in ROWS],
    }
)
STRAYS = pl.when(pl.col("id") == 3).then(pl.lit("about 3")).otherwise(pl.col("x").cast(pl.String))


@pytest.fixture
def upload(client):
    def upload(frame=TABLE, write=pl.DataFrame.write_csv):
        write(frame, file := io.BytesIO())
        return client.post("/v1/datasets", content=file.getvalue()).json()["id"]

    return upload


@pytest.fixture
def submit(client, name, upload):
    def submit(frame=TABLE, **fields):
        body = {"model": name, "dataset": fields.get("dataset") or upload(frame), "target": "y"}
        return client.post("/v1/jobs?wait=170", json=body | fields)

    return submit


@pytest.fixture
def train(client, name, submit):
    def train(frame=TABLE, **fields):
        job = submit(frame, **fields).json()
        assert job.get("state") == "succeeded", job
        return client.get(f"/v1/models/{name}@latest").json()

    return train


def warnings_of(version):
    return {(each["code"], each.get("column")) for each in version["report"]["warnings"]}


def test_defaults_are_filled_in_and_the_request_can_be_sent_again(train):
    version = train()
    request = version["request"]
    assert request["features"] == ["x", "colour", "day", "grade"]
    assert (request["task"], request["validation"]) == ("classification", {"folds": 10})
    assert warnings_of(version) >= {("id_like", "id"), ("constant", "same")}
    again = train(**request)
    assert [again[key] for key in ("request", "sha256", "report")] == [
        version[key] for key in ("request", "sha256", "report")
    ]


@pytest.mark.parametrize("labels", [(False, True), (1, 2), ("no", "yes")])
def test_every_format_gives_the_same_model(train, upload, labels):
    frame = TABLE.with_columns(y=pl.Series([labels[y] for y in TABLE["y"]]))
    writers = (pl.DataFrame.write_csv, pl.DataFrame.write_json, pl.DataFrame.write_parquet)
    versions = [train(dataset=upload(frame, write)) for write in writers]
    assert len({version["sha256"] for version in versions}) == 1
    assert repr(versions[0]["classes"]) == repr([*labels])


def test_digits_in_json_strings_stay_strings(train, upload):
    frame = TABLE.with_columns(y=pl.col("grade").cast(pl.String), x=pl.col("x").cast(pl.String))
    version = train(dataset=upload(frame, pl.DataFrame.write_json), features=["x"])
    assert version["classes"] == ["0", "1", "2", "3"]
    assert version["features"][0]["kind"] == "numeric"


def test_columns_set_kinds_and_orders(train):
    columns = {"grade": {"kind": "ordered", "levels": [3, 2, 1, 0]}, "y": {"levels": [True, False]}}
    version = train(features=["grade", "id", "same", "colour"], columns=columns)
    assert [(f["name"], f["kind"], f.get("levels") or []) for f in version["features"]] == [
        ("grade", "ordered", [3, 2, 1, 0]),
        ("id", "numeric", []),
        ("colour", "categorical", ["blue", "green", "red"]),
    ]
    assert version["classes"] == [True, False]
    assert ("constant", "same") in warnings_of(version)


def test_a_declared_level_is_not_a_missing_marker(train):
    frame = TABLE.with_columns(y=pl.Series(["NA" if y else "EU" for y in TABLE["y"]]))
    version = train(frame, columns={"y": {"levels": ["NA", "EU"]}})
    assert version["report"]["rows"]["used"] == 60


def test_rows_that_are_left_out_are_counted_and_change_nothing(train):
    clean = TABLE.select("x", "colour", "y", w=1)
    extra = [(1.0, "pink", None, 1), (2.0, "grey", True, 0), (None, None, True, 1)]
    version = train(pl.concat([pl.DataFrame(extra, clean.schema, orient="row"), clean]), weight="w")
    assert version["report"]["rows"] == {
        "used": 60,
        "held_out": 0,
        "without_target": 1,
        "without_weight": 1,
        "without_features": 1,
    }
    assert version["sha256"] == train(clean)["sha256"]


def test_stray_cells_can_be_read_as_missing(client, train):
    version = train(TABLE.with_columns(x=STRAYS), columns={"x": {"invalid": "missing"}})
    assert ("invalid_cells", "x") in warnings_of(version)
    blanked = TABLE.with_columns(x=STRAYS.cast(pl.Float64, strict=False))
    clean = train(blanked)
    documents = [
        client.get(f"/v1/models/{each['model']}@{each['version']}/document").json()
        for each in (version, clean)
    ]
    (stray,) = (feature for feature in documents[0]["features"] if feature["name"] == "x")
    assert stray.pop("notation")["invalid"] == "missing"
    assert documents[0] == documents[1]


@pytest.mark.parametrize(
    ("validation", "method", "scored", "used"),
    [
        ({"folds": 3}, "folds", 60, 60),
        ({"folds": "leave_one_out"}, "leave_one_out", 60, 60),
        ({"fold_column": "colour"}, "fold_column", 60, 60),
        ({"holdout": 0.25}, "holdout", 15, 45),
        ("none", "none", None, 60),
    ],
)
def test_forms_of_validation(train, validation, method, scored, used):
    version = train(validation=validation)
    score = version["report"]["validation"]
    assert (score["method"], score["metrics"] and score["metrics"]["rows"]) == (method, scored)
    assert version["report"]["rows"]["used"] == used
    assert ("colour" in version["request"]["features"]) == (method != "fold_column")


def test_a_test_dataset_is_read_with_the_training_spec(train, submit, upload):
    test = TABLE.tail(10).with_columns(colour=pl.lit("pink")).rename({"x": "X"})
    version = train(validation={"dataset": upload(test)})
    metrics = version["report"]["validation"]["metrics"]
    assert metrics["confusion_matrix"] == [[0, 0], [0, 10]]
    assert ("unknown_category", "colour") in warnings_of(version)
    for unfit in (test.drop("X"), test.with_columns(y=pl.lit("maybe"))):
        reply = submit(validation={"dataset": upload(unfit)})
        assert reply.json()["errors"][0]["pointer"] == "/validation/dataset"


@pytest.mark.parametrize(
    ("frame", "fields", "pointer", "words"),
    [
        (TABLE, {"dataset": "nowhere"}, "/dataset", "nowhere"),
        (TABLE, {"featurs": []}, "/featurs", "not a known field"),
        (TABLE, {"features": ["color"]}, "/features/0", '"colour"'),
        (TABLE, {"features": ["x", "x"]}, "/features", "once"),
        (TABLE, {"features": ["x", "y"]}, "/features/1", "already the target"),
        (TABLE, {"features": ["same"]}, "/features", "constant"),
        (TABLE, {"features": ["x"], "exclude": ["id"]}, "", "not both"),
        (TABLE, {"target": "grade"}, "/task", "classes or amounts"),
        (TABLE, {"target": "same"}, "/target", "only one class"),
        (TABLE, {"target": "day"}, "/target", "date"),
        (TABLE, {"target": "colour", "task": "regression"}, "/task", "holds labels"),
        (TABLE, {"columns": {"grade": {"levels": [1, 2]}}}, "/columns/grade", "holds 0"),
        (TABLE, {"columns": {"x": {"kind": "date"}}}, "/columns/x", "not a date"),
        (TABLE, {"weight": "colour"}, "/weight", "numeric"),
        (TABLE.with_columns(w=pl.col("id") - 1), {"weight": "w"}, "/weight", "negative"),
        (TABLE.with_columns(w=0), {"weight": "w"}, "/weight", "positive"),
        (TABLE.with_columns(x=STRAYS), {}, "/columns/x", '"about 3" in row 3'),
        (TABLE, {"validation": {"folds": 61}}, "/validation/folds", "60"),
        (TABLE, {"validation": {"folds": True}}, "/validation/folds", "integer"),
        (TABLE, {"validation": {"folds": 5, "holdout": 0.5}}, "/validation/holdout", "known"),
        (TABLE, {"validation": {"holdout": 0.001}}, "/validation/holdout", "empty"),
        (TABLE, {"validation": {"fold_column": "x"}}, "/validation/fold_column", "missing"),
        (TABLE, {"validation": "cv"}, "/validation", "fold_column"),
        (TABLE, {"seed": -1}, "/seed", "0"),
        (
            pl.DataFrame({"x": range(3000), "y": [f"c{row}" for row in range(3000)]}),
            {},
            "/target",
            "3,000 classes",
        ),
    ],
)
def test_what_the_profile_shows_is_refused_at_submission(submit, frame, fields, pointer, words):
    reply = submit(frame, **fields)
    assert reply.status_code == 422
    error = reply.json()["errors"][0]
    assert error["pointer"] == pointer
    assert words in error["detail"]
