import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest

from service.datasets import store
from service.errors import Conflict
from service.records import JobRecord, JobState
from service.tables.reading import ReadOptions

CSV = b"^a.*$,*,code\n9223372036854775807,x,007\nNA,y,12\n3,x,12\n"


def test_upload_get_page_and_delete(client, name):
    first = client.post("/v1/datasets", params={"name": name}, content=CSV)
    second = client.post("/v1/datasets", params={"name": name}, files={"file": ("t.csv", CSV)})
    assert (first.status_code, second.status_code) == (201, 201)
    assert first.json()["columns"] == second.json()["columns"]
    assert [
        (c["name"], c["kind"], c["missing"], c["distinct"]) for c in first.json()["columns"]
    ] == [
        ("^a.*$", "numeric", 1, 2),
        ("*", "categorical", 0, 2),
        ("code", "categorical", 0, 2),
    ]
    assert client.get(f"/v1/datasets/{name}").json() == second.json()
    listed = client.get("/v1/datasets", params={"name": name}).json()
    assert listed["items"] == [second.json(), first.json()]

    page = client.get(f"/v1/datasets/{name}/rows", params={"limit": 2}).json()
    assert page["items"] == [
        {"^a.*$": 2**63 - 1, "*": "x", "code": "007"},
        {"^a.*$": None, "*": "y", "code": "12"},
    ]
    rest = client.get(f"/v1/datasets/{name}/rows", params={"cursor": page["next"]}).json()
    assert rest == {"items": [{"^a.*$": 3, "*": "x", "code": "12"}], "next": None}

    assert client.delete(f"/v1/datasets/{name}").status_code == 422
    assert client.delete(second.headers["location"]).status_code == 204
    assert client.get(second.headers["location"]).status_code == 404
    assert client.get(f"/v1/datasets/{name}").json() == first.json()


def test_parquet_types(client):
    frame = pl.DataFrame(
        {
            "day": [date(2024, 1, 31), None],
            "at": [datetime(2024, 1, 31, 12, tzinfo=UTC), None],
            "size": pl.Series(["small", "large"], dtype=pl.Enum(["small", "large"])),
            "price": [Decimal("0.10"), Decimal("2.50")],
            "took": [timedelta(seconds=1.5), None],
            "ratio": [float("inf"), float("nan")],
        }
    ).with_columns(pl.col("at").dt.convert_time_zone("Asia/Tokyo"))
    frame.write_parquet(file := io.BytesIO())
    dataset = client.post("/v1/datasets", content=file.getvalue()).json()
    kinds = [column["kind"] for column in dataset["columns"]]
    assert kinds == ["date", "date", "ordered", "numeric", "numeric", "numeric"]
    first, second = client.get(f"/v1/datasets/{dataset['id']}/rows").json()["items"]
    assert [*first.values()] == ["2024-01-31", "2024-01-31T12:00:00Z", "small", 0.1, 1.5, "inf"]
    assert second["ratio"] is None


@pytest.mark.parametrize(
    "request_parts",
    [
        {"content": b"a,b\n1\n"},
        {
            "content": b"--x\r\nbroken",
            "headers": {"content-type": "multipart/form-data; boundary=x"},
        },
        {"content": CSV, "headers": {"content-type": "multipart/form-data"}},
        {"files": {"one": ("a", CSV), "two": ("b", CSV)}},
    ],
)
def test_a_refused_upload_stores_nothing(client, name, request_parts):
    reply = client.post("/v1/datasets", params={"name": name}, **request_parts)
    assert reply.status_code == 422
    assert client.get(f"/v1/datasets/{name}").status_code == 404


def test_the_format_can_be_given(client):
    body = b"{x},y\n1,2\n"
    assert client.post("/v1/datasets", content=body).status_code == 422
    assert client.post("/v1/datasets?format=csv", content=body).status_code == 201


@pytest.mark.parametrize("as_test_dataset", [False, True])
def test_an_unfinished_job_holds_its_datasets(database, as_test_dataset):
    dataset = store.create(database, None, io.BytesIO(CSV), ReadOptions())
    request = {"dataset": dataset.id}
    with database.write() as session:
        request = {"validation": request} if as_test_dataset else request
        session.add(job := JobRecord(kind="training", request=request, fingerprint=""))
        session.flush()
        with pytest.raises(Conflict, match=job.id):
            store.delete(session, dataset.id)
        job.state = JobState.CANCELLED
        store.delete(session, dataset.id)
