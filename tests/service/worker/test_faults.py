"""Real processes, killed and frozen."""

import os
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import polars as pl
import psycopg
import pytest
from sqlalchemy import make_url

from tests.conftest import POSTGRES_URL, new_database
from tests.processes import Command, eventually, is_gone

pytestmark = pytest.mark.long

LEASE_SECONDS = 2
on_one_database = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
ENDLESS = {"validation": {"folds": 10_000}}


class Site:
    """One database, an API without a worker, and whatever else a test starts."""

    def __init__(self, url, folder):
        self.url, self.folder, self.commands = url, folder, []
        self.client = self.start("serve", "--port", "0", "--no-worker").connect()
        noise = np.random.default_rng(0).normal(size=(10_000, 8))
        table = pl.DataFrame(noise, schema=list("abcdefgy")).write_csv()
        self.client.post("/v1/datasets?name=noise", content=table).raise_for_status()

    def start(self, *arguments):
        log_path = self.folder / f"{len(self.commands)}.log"
        self.commands.append(Command(arguments, self.url, log_path, lease_seconds=LEASE_SECONDS))
        return self.commands[-1]

    def submit(self, model, client=None, **more):
        body = {"model": model, "dataset": "noise", "target": "y", "validation": {"folds": 40}}
        reply = (client or self.client).post("/v1/jobs", json=body | more)
        assert reply.status_code == 202, reply.text
        return reply.headers["Location"]

    def job(self, path, wait=0):
        return self.client.get(path, params={"wait": wait}).json()

    def reach(self, path, point, attempt=1):
        def reached():
            job = self.job(path)
            assert job["state"] in ("queued", "running"), job
            return job["attempts"] == attempt and job["state"] == "running" and POINTS[point](job)

        eventually(reached)

    def versions(self, model):
        return self.client.get(f"/v1/models/{model}/versions").json().get("items", [])

    def assert_one_version(self, path, attempts):
        job = self.job(path, wait=120)
        assert job["state"] == "succeeded", job
        assert job["attempts"] in attempts
        assert len(self.versions(job["result"]["model"])) == job["result"]["version"] == 1


POINTS = {
    "claimed": lambda job: True,
    "compiling": lambda job: job["progress"]["stage"] == "compiling",
    "training": lambda job: job["progress"]["done"] > 0,
}


@pytest.fixture(scope="module")
def shared_site(backend, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    with new_database(backend, folder) as url, ExitStack() as stack:
        site = Site(url, folder)
        stack.callback(site.commands[0].kill)
        with closing(site.client):
            yield site


@pytest.fixture
def site(shared_site):
    yield shared_site
    while len(shared_site.commands) > 1:
        command = shared_site.commands.pop()
        command.kill()
        print(command.log)
    for job in shared_site.client.get("/v1/jobs").json()["items"]:
        shared_site.client.post(f"/v1/jobs/{job['id']}/cancel")


def child_of(process, other_than=None):
    return eventually(lambda: [each for each in process.children() if each != other_than])[0]


def sqlite_is_locked(url):
    if not url.startswith("sqlite"):
        return False
    time.sleep(0.05)  # for the signal to land
    with closing(sqlite3.connect(make_url(url).database, timeout=1)) as connection:
        try:
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def assert_gone(processes):
    eventually(lambda: all(map(is_gone, processes)), seconds=15)


def test_a_job_outlives_two_killed_workers(site, name):
    path = site.submit(name)
    for attempt, point in enumerate(["claimed", "training"], start=1):
        worker = site.start("worker")
        site.reach(path, point, attempt)
        family = worker.family()
        worker.process.kill()
        assert_gone(family)
    site.start("worker")
    site.assert_one_version(path, attempts=[3])


def test_a_child_killed_late_makes_one_version(site, name):
    worker = site.start("worker").process
    path = site.submit(name)
    site.reach(path, "training")
    child = child_of(worker)
    eventually(lambda: (steps := site.job(path)["progress"])["done"] >= steps["total"] - 3)
    child.kill()
    site.assert_one_version(path, attempts=[1, 2])  # it may just have finished


def test_three_crashes_fail_a_job_but_not_its_worker(site, name):
    worker, child = site.start("worker").process, None
    path = site.submit(name, **ENDLESS)
    for attempt, point in enumerate(["claimed", "claimed", "training"], start=1):
        site.reach(path, point, attempt)
        child = child_of(worker, other_than=child)
        child.kill()
    job = site.job(path, wait=60)
    assert (job["state"], job["attempts"], job["error"]["code"]) == ("failed", 3, "crashed")
    assert site.versions(name) == []
    site.assert_one_version(site.submit(name, validation="none"), attempts=[1])


def test_a_frozen_worker_that_wakes_changes_nothing(site, name):
    frozen = site.start("worker")
    path = site.submit(name)
    site.reach(path, "training")
    frozen.process.suspend()  # its child goes on, and has a model ready for it
    while sqlite_is_locked(site.url):  # frozen in mid-write, it would hold up everyone
        frozen.process.resume()
        time.sleep(0.02)
        frozen.process.suspend()
    site.start("worker")
    site.assert_one_version(path, attempts=[2])
    finished = site.job(path)
    frozen.process.resume()
    frozen.logged("taken over")
    assert (site.job(path), len(site.versions(name))) == (finished, 1)


def test_cancel_stops_a_long_job_during_which_the_api_answers(site, name):
    worker = site.start("worker").process
    path = site.submit(name, **ENDLESS)
    site.reach(path, "training")
    child = child_of(worker)
    with ThreadPoolExecutor(60) as pool:  # more waiters than the API has threads
        waiters = [pool.submit(site.job, path, wait=120) for _ in range(60)]
        assert site.job(path, wait=1)["state"] == "running"
        assert site.client.get("/v1/datasets/noise", timeout=5).status_code == 200
        assert site.client.post(f"{path}/cancel").json()["state"] == "cancelled"
        assert {waiter.result()["state"] for waiter in waiters} == {"cancelled"}
    eventually(lambda: is_gone(child), seconds=3)
    assert site.versions(name) == []


@on_one_database
def test_a_fault_in_the_input_fails_the_job_at_once(site, name):
    # The profile cannot show that only three rows have any weight.
    table = "x,y,w\n" + "".join(f"{row % 7},{row / 3},{int(row < 3)}\n" for row in range(50))
    dataset = site.client.post("/v1/datasets", content=table).json()["id"]
    site.start("worker")
    job = site.job(site.submit(name, dataset=dataset, weight="w"), wait=120)
    assert (job["state"], job["attempts"], job["error"]["code"]) == ("failed", 1, "invalid_input")
    assert job["error"]["pointer"] == "/validation/folds"


@on_one_database
def test_a_new_install_says_that_it_compiles_and_keeps_its_lease(site, name, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    path = site.submit(name)
    worker = site.start("worker")
    site.reach(path, "compiling")
    assert "compiling" in worker.log
    site.start("worker")  # would take over a lease that ran out
    assert site.job(path, wait=2 * LEASE_SECONDS + 1)["attempts"] == 1


def test_a_job_outlives_ctrl_c_and_a_killed_server(site, name):
    server = site.start("serve", "--port", "0", "--processes", "2")
    with closing(server.connect()) as client, ThreadPoolExecutor() as pool:
        path = site.submit(name, client)
        waiter = pool.submit(client.get, path, params={"wait": 120})
        site.reach(path, "training")
        family = server.family()
        os.killpg(server.process.pid, signal.SIGINT)
        assert waiter.result().status_code == 200
    server.process.wait(30)
    assert len(family) == 4
    assert all(map(is_gone, family))
    assert "Traceback" not in server.log

    server = site.start("serve", "--port", "0", "--processes", "2")
    with closing(server.connect()) as client:
        second = site.submit(f"{name}-2", client)
        family = server.family()
        server.process.kill()
    assert_gone(family)

    site.start("worker")
    for each in (path, second):
        site.assert_one_version(each, attempts=[1])  # an orderly stop uses no attempt


@on_one_database
def test_serve_replaces_a_dead_worker_and_stops_on_sigterm(site, name):
    server = site.start("serve", "--port", "0")
    path = site.submit(name)
    site.reach(path, "claimed")
    child_of(server.process).kill()
    site.assert_one_version(path, attempts=[2])
    family = server.family()
    server.process.terminate()
    assert server.process.wait(30) == 0
    assert all(map(is_gone, family))


@pytest.mark.skipif(not POSTGRES_URL, reason="needs TREESERVE_TEST_POSTGRES_URL")
@pytest.mark.parametrize("backend", ["postgresql"], indirect=True)
def test_an_outage_is_a_503_and_costs_no_attempt(site, name):
    workers = [site.start("worker"), site.start("worker")]
    for worker in workers:
        worker.logged("is ready")
    path = site.submit(name, **ENDLESS)
    site.reach(path, "training")
    database = make_url(site.url).database
    with psycopg.connect(POSTGRES_URL, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
        try:
            admin.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s",
                [database],
            )
            time.sleep(LEASE_SECONDS + 0.5)
            statuses = [
                site.client.get(each).status_code
                for each in (path, "/health/ready", "/health/live")
            ]
        finally:
            admin.execute(f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")
    assert statuses == [503, 503, 200]
    job = site.job(path, wait=LEASE_SECONDS + 1)
    assert (job["state"], job["attempts"]) == ("running", 1)
