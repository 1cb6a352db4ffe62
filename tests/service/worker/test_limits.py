"""The stated limits, on a server that has low ones."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import polars as pl
import psycopg
import pytest
from sqlalchemy.exc import OperationalError

from service.worker.messages import Crashed, outcome_of
from tests.conftest import POSTGRES_URL
from tests.processes import Command, eventually
from tests.service.model_calls import stump

pytestmark = pytest.mark.long

on_one_database = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
BLOCKED_WRITERS = (
    "FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database() "
    "AND query LIKE 'INSERT INTO blobs%'"
)
QUICK = {"model": "m", "dataset": "noise", "target": "y", "validation": "none"}


@pytest.fixture
def serve(empty_database_url, tmp_path):
    def start(*arguments, **settings):
        command = ["serve", "--port", "0", *arguments]
        server = Command(command, empty_database_url, tmp_path / "log", **settings)
        stack.callback(lambda: print(server.log))
        stack.callback(server.kill)
        client = stack.enter_context(closing(server.connect()))
        noise = pl.DataFrame(np.random.default_rng(0).normal(size=(10_000, 4)), list("abcy"))
        client.post("/v1/datasets?name=noise", content=noise.write_csv()).raise_for_status()
        return client

    with ExitStack() as stack:
        yield start


def ending(client, **body):
    job = client.post("/v1/jobs?wait=170", json=QUICK | body).raise_for_status().json()
    return job["state"], job["attempts"], job["error"] and job["error"]["code"]


@on_one_database
def test_a_full_queue_refuses_all_but_a_retry(serve):
    client = serve("--no-worker", max_queued_jobs=1)
    first = client.post("/v1/jobs", json=QUICK, headers={"Idempotency-Key": "a"})
    refused = client.post("/v1/jobs", json=QUICK)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "10")
    again = client.post("/v1/jobs", json=QUICK, headers={"Idempotency-Key": "a"})
    assert (again.status_code, again.json()["id"]) == (202, first.json()["id"])
    client.post(f"{first.headers['Location']}/cancel")
    assert client.post("/v1/jobs", json=QUICK).status_code == 202


@on_one_database
def test_a_job_past_a_limit_fails_once_and_the_next_runs(serve):
    client = serve(max_job_seconds=4, max_job_memory_bytes=600 * 2**20)
    assert ending(client, validation={"folds": 10_000}) == ("failed", 1, "timed_out")
    random, rows = np.random.default_rng(0), 200_000
    levels = {name: np.char.add("l", random.integers(150, size=rows).astype(str)) for name in "abc"}
    table = pl.DataFrame(levels | {"y": random.normal(size=rows)})
    client.post("/v1/datasets?name=levels", content=table.write_csv()).raise_for_status()
    hungry = {"dataset": "levels", "learner": {"method": "elastic_net"}}
    assert ending(client, **hungry) == ("failed", 1, "out_of_memory")
    assert ending(client) == ("succeeded", 1, None)


@pytest.mark.skipif(not POSTGRES_URL, reason="needs TREESERVE_TEST_POSTGRES_URL")
@pytest.mark.parametrize("backend", ["postgresql"], indirect=True)
def test_a_job_that_loses_the_database_keeps_its_attempt(serve, empty_database_url):
    client = serve()
    end_writer = f"SELECT pg_terminate_backend(pid) {BLOCKED_WRITERS}"
    with (
        psycopg.connect(empty_database_url) as holder,
        psycopg.connect(empty_database_url, autocommit=True) as admin,
    ):
        holder.execute("LOCK blobs IN SHARE MODE")
        path = client.post("/v1/jobs", json=QUICK).headers["Location"]
        eventually(lambda: admin.execute(end_writer).fetchall())
    job = client.get(path, params={"wait": 60}).json()
    assert (job["state"], job["attempts"]) == ("succeeded", 1)


@pytest.mark.skipif(not POSTGRES_URL, reason="needs TREESERVE_TEST_POSTGRES_URL")
@pytest.mark.parametrize("backend", ["postgresql"], indirect=True)
def test_imports_take_turns(serve, empty_database_url):
    client = serve("--no-worker", max_imports=1)
    with (
        ThreadPoolExecutor() as pool,
        psycopg.connect(empty_database_url) as holder,
        psycopg.connect(empty_database_url, autocommit=True) as admin,
    ):
        holder.execute("LOCK blobs IN SHARE MODE")
        replies = [pool.submit(client.post, "/v1/models/m/versions", json=stump()) for _ in "abc"]
        eventually(lambda: admin.execute(f"SELECT pid {BLOCKED_WRITERS}").fetchall())
        time.sleep(0.5)
        assert len(admin.execute(f"SELECT pid {BLOCKED_WRITERS}").fetchall()) == 1
    assert sorted(each.result().json()["version"] for each in replies) == [1, 2, 3]


def test_a_full_disk_is_no_outage_to_wait_out(tmp_path):
    with closing(sqlite3.connect(tmp_path / "full.db")) as connection:
        connection.execute("PRAGMA max_page_count = 1")
        with pytest.raises(sqlite3.OperationalError) as raised:
            connection.execute("CREATE TABLE t (x)")
    outcome = outcome_of(OperationalError(None, None, raised.value))
    assert outcome == Crashed("the database said: database or disk is full")
