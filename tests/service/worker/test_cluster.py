"""Jobs on a real Dask cluster, against the same jobs on threads."""

import socket
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from service.worker.cluster import DaskCluster
from service.worker.messages import ClusterFailure
from tests.conftest import new_database
from tests.dask_cluster import DaskProcesses
from tests.processes import Command, eventually

pytestmark = pytest.mark.long

on_one_database = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
LEARNERS = [
    {"method": "cart"},
    {"method": "ctree"},
    {"method": "forest", "trees": 12},
    {"method": "boosting", "trees": 10},
    {"method": "linear"},
    {"method": "elastic_net"},
    {"method": "rulefit", "trees": 5},
]


def upload(client):
    random = np.random.default_rng(0)
    for name, rows in ("dask-small", 300), ("dask-large", 10_000):
        table = pl.DataFrame(random.normal(size=(rows, 6)), schema=list("abcdey")).with_columns(
            y=pl.col("y") + pl.col("a") * pl.col("b").abs(),
            level=pl.Series(random.choice(list("pqr"), rows)),
        )
        client.post(f"/v1/datasets?name={name}", content=table.write_csv()).raise_for_status()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with DaskProcesses(tmp_path_factory.mktemp("dask")) as processes:
        processes.workers = processes.add_workers(2)
        yield processes


@pytest.fixture(scope="module")
def remote(dask, tmp_path_factory):
    folder = tmp_path_factory.mktemp("remote")
    with new_database("sqlite", folder) as url:
        server = Command(["serve", "--port", "0"], url, folder / "log", dask_scheduler=dask.address)
        try:
            with closing(server.connect()) as client:
                upload(client)
                yield client
        finally:
            server.kill()


@pytest.fixture(scope="module")
def local(client):
    upload(client)
    return client


def submit(client, path="/v1/jobs", **body):
    reply = client.post(path, json={"dataset": "dask-small", "target": "y"} | body)
    assert reply.status_code == 202, reply.text
    return reply.headers["Location"]


def result(client, path):
    job = client.get(path, params={"wait": 170}).json()
    assert (job["state"], job["attempts"]) == ("succeeded", 1), job["error"]
    return job["result"]


def made(client, path):
    model = f"/v1/models/{result(client, path)['model']}@1"
    document = client.get(f"{model}/document").raise_for_status().content
    return document, client.get(model).json()["report"]


def await_progress(client, path):
    eventually(lambda: (job := client.get(path).json())["progress"]["done"] or job["error"])


def tasks_run(dask):
    return dask.client.run(lambda dask_worker: dask_worker.state.executed_count)


def tasks_held(dask):
    return sum(dask.client.run(lambda dask_worker: len(dask_worker.state.tasks)).values())


@on_one_database
@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: learner["method"])
def test_every_method_gives_the_same_bytes(dask, local, remote, name, learner):
    body, before = {"model": name, "learner": learner, "validation": {"folds": 3}}, tasks_run(dask)
    assert made(local, submit(local, **body)) == made(remote, submit(remote, **body))
    assert all(count > before[worker] for worker, count in tasks_run(dask).items())


@on_one_database
@pytest.mark.parametrize("validation", [{"folds": 2}, {"holdout": 0.3}])
def test_a_comparison_gives_the_same_ranking(local, remote, validation):
    body = {"candidates": [{"learner": each} for each in LEARNERS[:5]], "validation": validation}
    here, there = (
        result(each, submit(each, "/v1/comparisons", **body)) for each in (local, remote)
    )
    assert here == there


@on_one_database
def test_a_killed_dask_worker_changes_nothing(dask, local, remote, name):
    learner = {"method": "forest", "trees": 150, "min_leaf": 20}
    body = {"model": name, "dataset": "dask-large", "learner": learner}
    path = submit(remote, **body)
    await_progress(remote, path)
    dask.workers.pop(0).kill()
    assert remote.get(path).json()["progress"]["done"] < 150
    assert made(remote, path) == made(local, submit(local, **body))


def test_cancelling_frees_the_cluster(dask, remote, name):
    path = submit(remote, model=name, dataset="dask-large", validation={"folds": 10_000})
    await_progress(remote, path)
    assert tasks_held(dask)
    remote.post(f"{path}/cancel").raise_for_status()
    eventually(lambda: not tasks_held(dask), seconds=15)


def test_cancelling_stops_a_fold_in_the_middle(dask, remote):
    learner = {"method": "boosting", "trees": 10_000, "early_stopping": False, "max_leaves": 255}
    body = {"candidates": [{"learner": learner}, {"learner": {}}], "validation": {"folds": 2}}
    path = submit(remote, "/v1/comparisons", dataset="dask-large", **body)
    eventually(lambda: "treeserve-" in str(dask.client.call_stack()))
    remote.post(f"{path}/cancel").raise_for_status()
    eventually(lambda: not tasks_held(dask), seconds=5)


def test_a_table_is_sent_once_and_a_task_keeps_its_error(dask):
    table = np.arange(100_000.0)
    with closing(DaskCluster(dask.address, 30)) as cluster:
        assert [*cluster.map(np.take, table, range(20))] == [*range(20)]
        with pytest.raises(IndexError):
            [*cluster.map(np.take, table, [len(table)])]
        assert table.nbytes < cluster.traffic["shared_bytes"] < 1.1 * table.nbytes


def failure(address, timeout=1):
    with closing(DaskCluster(address, timeout)) as cluster, pytest.raises(ClusterFailure) as raised:
        [*cluster.map(np.add, 1, [2])]
    assert address in str(raised.value)
    return str(raised.value)


def test_an_unreachable_scheduler_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "could not be reached" in failure(f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_no_workers_another_version_and_a_lost_scheduler_are_named(tmp_path):
    other = tmp_path / "treeserve-99.0.dist-info"
    other.mkdir()
    (other / "METADATA").write_text("Name: treeserve\nVersion: 99.0\n")
    with DaskProcesses(tmp_path) as dask:
        assert "no workers" in failure(dask.address, timeout=2)
        dask.add_workers(1, PYTHONPATH=str(tmp_path))
        assert "runs treeserve 99.0" in failure(dask.address, timeout=30)
        with closing(DaskCluster(dask.address, 2)) as cluster:
            assert cluster.threads() == 1
            dask.client.close()
            dask.scheduler.kill()
            with pytest.raises(ClusterFailure, match="could not be reached"):
                [*cluster.map(np.add, 1, [2])]
