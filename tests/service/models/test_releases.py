"""Releases and outages, as callers of two API processes see them."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import psycopg
import pytest
from sqlalchemy import make_url

from tests.conftest import POSTGRES_URL
from tests.processes import Command, eventually
from tests.service.model_calls import TITANIC, import_stump, ok, refused, train

ROW = {"rows": [{"x": 15, "colour": "red"}]}
ANSWERS = {1: "high", 2: "low"}


@pytest.fixture(scope="module")
def other(client, database_url, tmp_path_factory):
    """Another API process on the same database."""
    log = tmp_path_factory.mktemp("other") / "log"
    server = Command(["serve", "--port", "0", "--no-worker"], database_url, log)
    try:
        with closing(server.connect()) as connected:
            yield connected
    finally:
        server.kill()


def two_versions(client, name):
    import_stump(client, name, threshold=10.0)
    import_stump(client, name, threshold=20.0)


def scored_by(client, ref):
    """The version that answers, which must also be the one that scored."""
    reply = ok(client.post(f"/v1/models/{ref}/predict", json=ROW))
    assert reply["predictions"][0]["prediction"] == ANSWERS[reply["version"]]
    return reply["version"]


def release(client, name, version):
    ok(client.put(f"/v1/models/{name}/aliases/live", json={"version": version}))


def test_under_load_a_move_holds_at_once_here_and_soon_elsewhere(client, other, name):
    two_versions(client, name)
    done = Event()

    def ask(api):
        versions = set()
        while not done.is_set():
            versions.add(scored_by(api, name))
        return versions

    with ThreadPoolExecutor(4) as callers:
        seen = [callers.submit(ask, api) for api in (client, client, other, other)]
        try:
            for version in (2, 1, 2, 1):
                release(client, name, version)
                assert scored_by(client, name) == version
                eventually(lambda wanted=version: scored_by(other, name) == wanted, seconds=5)
                assert scored_by(client, name) == version
        finally:
            done.set()
    assert set().union(*(each.result() for each in seen)) == {1, 2}


def test_a_deleted_version_stops_answering(client, other, name):
    two_versions(client, name)
    assert [scored_by(api, f"{name}@2") for api in (client, other)] == [2, 2]
    ok(client.delete(f"/v1/models/{name}@2"), 204)
    path = f"/v1/models/{name}@2/predict"
    refused(client.post(path, json=ROW), 404)
    eventually(lambda: other.post(path, json=ROW).status_code == 404, seconds=5)


def test_a_job_that_is_seen_to_succeed_has_released(client, name):
    for version in (1, 2, 3):
        train(client, name, TITANIC.read_bytes(), target="survived", features=["age"], release=True)
        reply = ok(client.post(f"/v1/models/{name}/predict", json={"rows": [{"age": 3}]}))
        assert reply["version"] == version


def test_an_alias_keeps_its_history(client, name):
    two_versions(client, name)
    for version in (2, 2, 1):
        release(client, name, version)
    ok(client.delete(f"/v1/models/{name}?all_versions=true"), 204)
    path = f"/v1/models/{name}/aliases/live/history"
    first = ok(client.get(path, params={"limit": 3}))
    moves = first["items"] + ok(client.get(path, params={"cursor": first["next"]}))["items"]
    assert [(move["previous"], move["version"]) for move in moves] == [
        (1, None),
        (2, 1),
        (1, 2),
        (None, 1),
    ]
    refused(client.get(f"/v1/models/{name}/aliases/staging/history"), 404)


@pytest.mark.skipif(not POSTGRES_URL, reason="needs PostgreSQL")
@pytest.mark.parametrize("backend", ["postgresql"], indirect=True)
def test_loaded_versions_outlast_an_outage(empty_database_url, tmp_path):
    server = Command(["serve", "--port", "0", "--no-worker"], empty_database_url, tmp_path / "log")
    database = make_url(empty_database_url).database
    try:
        with (
            closing(server.connect()) as api,
            psycopg.connect(POSTGRES_URL, autocommit=True) as admin,
        ):
            two_versions(api, "m")
            assert scored_by(api, "m") == 1
            admin.execute(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
            ended = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
            admin.execute(ended, [database])
            time.sleep(1)  # several looks for changes fail meanwhile
            assert [scored_by(api, ref) for ref in ("m", "m@1")] == [1, 1]
            refused(api.post("/v1/models/m@2/predict", json=ROW), 503)
            admin.execute(f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")
            assert scored_by(api, "m@2") == 2
    finally:
        server.kill()
