from contextlib import closing

import numpy as np
import polars as pl
import pytest

from service import blobs
from service.batches import results
from service.batches.files import MEDIA_TYPES
from service.database import Database
from service.errors import NotFound
from service.settings import Settings
from tests.service.model_calls import import_stump, ok, parquet, refused, train

TABLE = "id,x,colour\n=a,1,red\nb,20,green\n"


@pytest.fixture
def submit(client, name):
    import_stump(client, name)

    def post(table=None, key=None, **body):
        if table is not None:
            ok(client.post(f"/v1/datasets?name={name}", content=table), 201)
        path = f"/v1/models/{name}/batch-predictions?wait=170"
        headers = {"Idempotency-Key": key} if key else {}
        return client.post(path, json={"dataset": name} | body, headers=headers)

    return post


@pytest.mark.parametrize("file_format", MEDIA_TYPES)
def test_the_file_holds_what_predict_answers(client, name, submit, file_format):
    rows = np.arange(70_000)
    colours = np.where(rows == 69_000, "green", "red")
    table = parquet(pl.DataFrame({"X": rows % 20, "colour": colours, "^id$": -rows}))
    job = ok(submit(table, format=file_format, keep=["^id$"]), 202)
    assert job["state"] == "succeeded", job
    assert (job["progress"]["done"], job["progress"]["total"]) == (70_000, 70_000)
    result = job["result"]
    assert (result["model"], result["version"], result["rows"]) == (name, 1, 70_000)
    assert [(each["code"], each["row"]) for each in result["warnings"]] == [
        ("unknown_category", 69_000)
    ]
    file, accept = client.get(result["url"]), {"Accept": MEDIA_TYPES[file_format]}
    reply = client.post(f"/v1/models/{name}/predict?keep=^id$", content=table, headers=accept)
    assert file.headers["content-type"] == reply.headers["content-type"]
    assert len(file.content) == result["size"]
    if file_format == "parquet":
        assert pl.read_parquet(file.content).equals(pl.read_parquet(reply.content))
    else:
        assert file.content == reply.content


def test_a_forest_gives_the_intervals_that_predict_does(client, name):
    table = pl.DataFrame({"x": np.arange(500) % 50, "y": np.sqrt(np.arange(500))}).write_csv()
    trained = train(client, name, table, target="y", learner={"method": "forest", "trees": 30})
    path, body = f"/v1/models/{name}@{trained['version']}", {"dataset": name, "interval": 0.9}
    job = ok(client.post(f"{path}/batch-predictions?wait=170", json=body), 202)
    accept = {"Accept": "text/csv"}
    reply = client.post(f"{path}/predict?interval=0.9", content=table, headers=accept)
    assert reply.text.startswith("prediction,lower,upper\n")
    assert client.get(job["result"]["url"]).text == reply.text


def test_a_job_is_pinned_and_a_retry_finds_it_after_a_release(client, name, submit):
    job = ok(submit(TABLE, key=name), 202)
    assert job["request"]["model"] == f"{name}@1"
    assert job["request"]["dataset"] == ok(client.get(f"/v1/datasets/{name}"))["id"]
    import_stump(client, name, "?release=true")
    assert ok(submit(TABLE, key=name), 202)["id"] == job["id"]
    assert "another body" in refused(submit(key=name, format="json"))
    assert ok(submit(), 202)["result"]["version"] == 2


def test_what_the_profile_shows_is_refused_at_submission(client, submit):
    assert "No dataset" in refused(submit())
    assert '"color"' in refused(submit("x,color\n1,red\n20,red\n"))
    assert ok(submit(absent="missing"), 202)["result"]["rows"] == 2
    assert "abc" in refused(submit("x,colour\n1,red\n2,red\nabc,red\n"))
    assert "green" in refused(submit(TABLE, strict=True))
    assert "intervals" in refused(submit(interval=0.9))
    assert '"idd"' in refused(submit(keep=["idd"]))
    assert "output has a column" in refused(submit(keep=["probability_low"]))
    refused(submit(format="xlsx"))
    refused(submit(other=1))


def test_a_cell_that_the_profile_does_not_show_fails_the_job(client, submit):
    job = ok(submit("x,colour\n1,5\n2,6\n", strict=True), 202)
    assert (job["state"], job["error"]["code"]) == ("failed", "invalid_input")
    assert "row 0" in job["error"]["detail"]
    assert "failed" in refused(client.get(f"/v1/jobs/{job['id']}/result"), 404)


def test_the_file_stays_until_it_is_deleted(client, database_url, name, submit):
    job = ok(submit(TABLE, keep=["id"]), 202)
    url = job["result"]["url"]
    ok(client.delete(f"/v1/models/{name}?all_versions=true"), 204)
    ok(client.delete(f"/v1/datasets/{job['request']['dataset']}"), 204)
    with closing(Database(Settings(database_url=database_url).database_url)) as database:
        blobs.sweep(database, grace_seconds=0)
        assert client.get(url).text.splitlines()[1:] == ["'=a,low,0.75,0.25", "b,high,0.25,0.75"]
        with database.read() as session:
            _, blob_id = results.find(session, job["id"])
        ok(client.delete(url), 204)
        blobs.sweep(database)
        with pytest.raises(NotFound):
            blobs.read(database, blob_id)
    assert "deleted" in refused(client.get(url), 404)
    assert ok(client.get(f"/v1/jobs/{job['id']}"))["result"]["url"] is None
