import json
from datetime import datetime, timedelta
from pathlib import Path

import pytest

TITANIC = Path(__file__).parents[3] / "examples/data/titanic.csv"


@pytest.fixture(scope="module")
def titanic(client):
    return client.post("/v1/datasets", content=TITANIC.read_bytes()).json()["id"]


@pytest.fixture
def body(titanic, name):
    return {"model": name, "dataset": titanic, "target": "survived"}


def test_waiting_gives_the_finished_job(client, body):
    form = {"Content-Type": "application/x-www-form-urlencoded"}  # as curl -d sends it
    reply = client.post("/v1/jobs?wait=170", content=json.dumps(body), headers=form)
    job = reply.json()
    assert (reply.status_code, job["state"], job["attempts"]) == (202, "succeeded", 1)
    assert job["result"] == {"model": body["model"], "version": 1, "released": True}
    assert job["progress"]["done"] == job["progress"]["total"] > 0
    assert job["timings"]["run_seconds"] > 0
    assert datetime.fromisoformat(job["timings"]["finished_at"]).utcoffset() == timedelta(0)
    assert client.get(reply.headers["Location"]).json() == job
    assert client.post(f"/v1/jobs/{job['id']}/cancel").status_code == 409


def test_events_follow_a_job_to_its_end(client, body):
    reply = client.get(client.post("/v1/jobs", json=body).headers["Location"] + "/events")
    assert reply.headers["Content-Type"].startswith("text/event-stream")
    lines = [line for line in reply.text.splitlines() if line.startswith("data:")]
    jobs = [json.loads(line.removeprefix("data:")) for line in lines]
    assert jobs[-1]["state"] == "succeeded"
    assert len(set(lines)) == len(lines)


def test_an_idempotency_key_stands_for_one_body(client, body, name):
    key = {"Idempotency-Key": name}
    first = client.post("/v1/jobs", json=body, headers=key).json()
    reordered = dict(reversed(body.items()))
    again = client.post("/v1/jobs?wait=170", json=reordered, headers=key).json()
    assert (again["id"], again["result"]["version"]) == (first["id"], 1)
    other = client.post("/v1/jobs", json=body | {"seed": 1}, headers=key)
    assert other.status_code == 422
    assert first["id"] in other.json()["detail"]


def test_the_list_is_paged_newest_first(client, body):
    ids = [client.post("/v1/jobs?wait=170", json=body).json()["id"] for _ in range(3)]
    first = client.get("/v1/jobs?limit=2").json()
    second = client.get("/v1/jobs", params={"limit": 2, "cursor": first["next"]}).json()
    assert [job["id"] for job in first["items"] + second["items"]][:3] == ids[::-1]
    assert client.get("/v1/jobs?state=running").json() == {"items": [], "next": None}
    assert client.get(f"/v1/jobs?cursor={10**17}").status_code == 200


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({"modle": "x"}, "/modle"),
        ({"model": "a\0b"}, "/model"),
        ({"learner": {"min_split": "many"}}, "/learner/min_split"),
        ({"features": ["age", ["sex"]]}, "/features/1"),
    ],
)
def test_a_bad_field_is_pointed_at_and_nothing_is_stored(client, body, change, pointer):
    newest = [job["id"] for job in client.get("/v1/jobs?limit=1").json()["items"]]
    reply = client.post("/v1/jobs", json=body | change)
    assert (reply.status_code, reply.json()["errors"][0]["pointer"]) == (422, pointer)
    assert [job["id"] for job in client.get("/v1/jobs?limit=1").json()["items"]] == newest


BAD_BODIES = {
    "empty": b"",
    "cut short": b'{"model":',
    "a list": b"[]",
    "not text": b"\xff\xfe",
    "NaN": b'{"seed": NaN}',
    "half a character": b'{"model": "\\ud800"}',
    "deep": b"[" * 100_000,
    "huge number": b'{"model": ' + b"9" * 10_000 + b"}",
}


@pytest.mark.parametrize("case", BAD_BODIES)
def test_a_bad_body_is_a_problem(client, case):
    reply = client.post("/v1/jobs", content=BAD_BODIES[case])
    assert (reply.status_code, reply.headers["Content-Type"]) == (422, "application/problem+json")


def test_a_body_past_the_limit_is_refused_even_without_a_length(client):
    assert client.post("/v1/jobs", content=iter([b" " * 2**20] * 3)).status_code == 413


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/v1/jobs/nothing", 404),
        ("/v1/jobs/%00/events", 404),
        ("/v1/nothing", 404),
        ("/v1/jobs?cursor=%00", 422),
        (f"/v1/jobs?cursor={10**30}", 422),
        ("/v1/jobs?limit=0", 422),
        ("/v1/jobs?state=asleep", 422),
    ],
)
def test_a_bad_path_or_query_is_a_problem(client, path, status):
    reply = client.get(path)
    assert reply.status_code == reply.json()["status"] == status


@pytest.mark.parametrize("wait", ["nan", "601", "-1"])
def test_a_wait_out_of_range_is_refused(client, body, wait):
    assert client.post(f"/v1/jobs?wait={wait}", json=body).json()["errors"][0]["pointer"] == "/wait"
