import json
import logging
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from service.monitoring.logs import JsonFormatter
from tests.conftest import new_database
from tests.processes import Command, eventually

PREDICT = "/v1/models/{ref}/predict"
JOB = {"model": "m", "dataset": "d", "target": "y"}


@pytest.fixture(scope="module")
def served(backend, tmp_path_factory):
    """Two API processes, and a model that a separate worker trained once its job had waited."""
    folder = tmp_path_factory.mktemp("monitored")
    with new_database(backend, folder) as url:
        commands = [
            Command(["serve", "--port=0", "--processes=2", "--no-worker"], url, folder / "a")
        ]
        try:
            with closing(commands[0].connect()) as client:
                client.post("/v1/datasets?name=d", content="c,y\n" + "red,a\nblue,b\n" * 30)
                job = client.post("/v1/jobs", json=JOB).json()
                client.while_queued, client.server = scrape(client), commands[0]
                commands.append(Command(["worker"], url, folder / "b"))
                assert client.get(f"/v1/jobs/{job['id']}?wait=170").json()["state"] == "succeeded"
                yield client
        finally:
            for command in commands:
                command.process.terminate()
                command.process.wait(30)


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    samples = [sample for family in families for sample in family.samples]

    def total(name, **labels):
        return sum(
            each.value
            for each in samples
            if each.name == f"treeserve_{name}" and labels.items() <= each.labels.items()
        )

    return total


def test_the_queue_and_a_separate_workers_jobs_are_measured(served):
    before, after = served.while_queued, scrape(served)
    assert (before("queue_depth"), after("queue_depth")) == (1, 0)
    assert 0 < before("queue_age_seconds") < 60
    assert after("queue_age_seconds") == after("jobs_running") == 0
    assert after("job_duration_seconds_count", kind="training", state="succeeded") == 1
    assert after("job_duration_seconds_bucket", le="900.0") == after("database_up") == 1
    assert 0 < after("job_duration_seconds_sum") < 170


def test_the_counts_of_all_processes_add_up(served):
    before = scrape(served)
    close = {"Connection": "close"}  # so that the calls are spread over the processes
    for _ in range(20):
        rows = {"rows": [{"c": "red"}, {"c": "mauve"}]}
        served.post("/v1/models/m/predict", json=rows, headers=close).raise_for_status()
    tensor = {"name": "c", "datatype": "BYTES", "shape": [1], "data": ["red"]}
    served.post("/v2/models/m/infer", json={"inputs": [tensor]}).raise_for_status()

    def rise(name, **labels):
        return scrape(served)(name, model="m", **labels) - before(name, model="m", **labels)

    eventually(lambda: rise("rows_scored_total") == 41, seconds=5)
    assert rise("requests_total", route=PREDICT, status="200") == 20
    assert rise("request_duration_seconds_count", route=PREDICT) == 20
    assert rise("unknown_categories_total") == 20


def test_what_a_caller_types_reaches_neither_metrics_nor_log(served):
    served.get("/private")
    served.get("/v1/models?cursor=private", headers={"Authorization": "Bearer private"})
    served.post("/v1/models/private/predict", json={"rows": [{"c": "red"}]})
    served.post(
        "/v1/models/m/predict", json={"rows": [{"c": "red"}]}, headers={"X-Request-ID": "fine"}
    )
    refused = served.post("/v1/models/m/predict?strict=true", json={"rows": [{"c": "private"}]})
    assert "private" in refused.text
    request_id = refused.headers["X-Request-ID"]
    served.server.logged(f'"{request_id}"')
    assert "private" not in served.server.log + served.get("/metrics").text
    lines = {
        line.get("request_id"): line for line in map(json.loads, served.server.log.splitlines())
    }
    assert {"route": PREDICT, "status": 422, "model": "m"}.items() <= lines[request_id].items()
    assert "fine" not in lines


@pytest.mark.parametrize(("sent", "kept"), [("a-1.b", True), ("a b", False), ("a" * 129, False)])
def test_a_sane_request_id_is_echoed_and_another_replaced(served, sent, kept):
    echoed = served.get("/health/live", headers={"X-Request-ID": sent}).headers["X-Request-ID"]
    assert (echoed == sent) == kept


def test_an_exception_is_logged_without_its_message():
    cell = "private"
    with pytest.raises(ValueError, match=cell) as caught:
        float(cell)
    record = logging.makeLogRecord(
        {"exc_info": (caught.type, caught.value, caught.tb), "levelname": "ERROR"}
    )
    trace = json.loads(JsonFormatter().format(record))["exception"]
    assert "float(cell)" in trace
    assert trace.endswith("ValueError")
    assert cell not in trace
