import csv
import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest

from service.predictions.replies import CSV, PARQUET
from tests.service.model_calls import import_stump, ok, parquet, refused

ROW = {"x": 1, "colour": "red"}


@pytest.fixture
def predict(client, name):
    import_stump(client, name, classes=["prediction", '%b,{"prediction":'])

    def post(body, *keep, accept="*/*"):
        content = {"json" if isinstance(body, list) else "content": body}
        path = f"/v1/models/{name}/predict"
        return client.post(path, params={"keep": keep}, headers={"Accept": accept}, **content)

    return post


def test_json_values_come_back_as_they_were_sent(predict):
    ids = [1, 1.0, "007", None, True, 2**63 + 1, "%b é", {"a": [1]}] * 4000
    rows = [ROW | {"id": each, "x": at % 20} for at, each in enumerate(ids)]
    predictions = ok(predict(rows, "id", "x"))["predictions"]
    inputs = [each.pop("input") for each in predictions]
    assert repr(inputs) == repr([{"id": row["id"], "x": row["x"]} for row in rows])
    assert predictions == ok(predict(rows))["predictions"]
    assert ok(predict([], "id"))["predictions"] == []


def test_parquet_columns_keep_their_types(predict):
    kept = pl.DataFrame(
        {
            "^id.*$": [2**62 + 1, None],
            "at": [datetime(2024, 1, 31, tzinfo=UTC), None],
            "day": [date(2024, 1, 31), None],
            "took": [timedelta(seconds=-90), None],
            "price": [Decimal("-1.50"), None],
            "*": pl.Series(["=a", None], dtype=pl.Categorical),
        }
    )
    body = parquet(pl.DataFrame([ROW, ROW]).hstack(kept))
    table = pl.read_parquet(predict(body, *kept.columns, accept=PARQUET).content)
    assert table.columns[:7] == [*kept.columns, "prediction"]
    assert (table.dtypes[:6], table.row(0)[:6]) == (kept.dtypes, kept.row(0))
    _, first, _ = csv.reader(io.StringIO(predict(body, *kept.columns, accept=CSV).text))
    assert first[2:6] == ["2024-01-31", "-90.0", "-1.50", "'=a"]
    first = ok(predict(body, *kept.columns))["predictions"][0]["input"]
    assert (first["^id.*$"], first["at"]) == (2**62 + 1, "2024-01-31T00:00:00+00:00")
    assert first["took"] == -90


def test_kept_text_is_never_a_formula_and_numbers_stay(predict):
    cells = ["=1+1", "-1+1", "@a", "a;+b", "-5", "-1.5e-3", "007"]
    expected = ["'=id", "'=1+1", "'-1+1", "'@a", "a;'+b", "-5", "-1.5e-3", "007"]
    rows = [ROW | {"=id": cell} for cell in cells]
    for body in (rows, pl.DataFrame(rows).write_csv()):
        table = csv.reader(io.StringIO(predict(body, "=id", accept=CSV).text))
        assert [row[0] for row in table] == expected
        assert (
            pl.read_parquet(predict(body, "=id", accept=PARQUET).content)["=id"].to_list() == cells
        )


def test_what_cannot_be_kept_is_refused(predict):
    rows = [ROW | {"id": [1], "prediction": 1}, ROW | {"idd": 2, "prediction": 1}]
    assert 'Row 1 lacks "id"' in refused(predict(rows, "id"))
    assert 'nearest name is "idd"' in refused(predict("x,colour,idd\n1,red,2\n", "id"))
    assert "output has a column" in refused(predict(rows, "prediction", accept=CSV))
    assert "once" in refused(predict(rows, "x", "x"))
    assert "lists" in refused(predict(rows[:1], "id", accept=CSV))
    long = pl.select(x=pl.repeat(1, 10_000), colour=pl.lit("red"), id=pl.lit("a" * 60_000))
    assert "fewer columns" in refused(
        predict(parquet(long.cast({"id": pl.Categorical})), "id"), 413
    )
