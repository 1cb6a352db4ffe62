import json
import socket
import subprocess

import pytest

from tests.processes import TREESERVE, environment


@pytest.fixture
def treeserve(tmp_path):
    def run(*arguments, url="sqlite:///treeserve.db", **settings):
        return subprocess.run(
            [TREESERVE, *arguments],
            env=environment(url, **settings),
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=60,
        )

    return run


def refusal(result):
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    return line


def test_a_host_that_is_no_address_is_refused(treeserve):
    assert "IP address" in refusal(treeserve("serve", "--host", "no address", "--port", "0"))


def test_a_port_in_use_is_named(treeserve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert port in refusal(treeserve("serve", "--port", port))


def test_an_unreachable_database_is_named_without_its_password(treeserve):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        line = refusal(treeserve("worker", url=f"postgresql://user:secret@{address}/trees"))
    assert address in line
    assert "secret" not in line


@pytest.mark.parametrize("setting", [{"threads": 0}, {"url": "sqlite://"}])
def test_a_bad_setting_is_named(treeserve, setting):
    assert "TREESERVE_" in refusal(treeserve("migrate", **setting))


def test_processes_may_migrate_at_the_same_time(empty_database_url):
    env = environment(empty_database_url)
    processes = [subprocess.Popen([TREESERVE, "migrate"], env=env) for _ in range(3)]
    assert [process.wait(60) for process in processes] == [0, 0, 0]


def test_openapi_needs_no_database_and_describes_every_call(treeserve, tmp_path):
    paths = json.loads(treeserve("openapi").stdout)["paths"]
    operations = [operation for path in paths.values() for operation in path.values()]
    assert len({operation["operationId"] for operation in operations}) == len(operations)
    for operation in operations:
        assert operation["tags"]
        assert operation["description"]
        assert list(operation["responses"]["4XX"]["content"]) == ["application/problem+json"]
    assert list(tmp_path.iterdir()) == []
