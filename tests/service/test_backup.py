"""The backup and restore commands of docs/deployment.md, as they are written there."""

import os
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event

import pytest

from tests.conftest import new_database
from tests.processes import TREESERVE, Command, environment, eventually
from tests.service.model_calls import ROOT, ok, train

pytestmark = pytest.mark.long

BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)
STARTS = {"sqlite": ("treeserve backup", "rm -f"), "postgresql": ("pg_dump", "pg_restore")}
TABLE = "x,y\n" + "".join(f"{x},{'ab'[x > 30]}\n" for x in range(60))


def run_documented(start, database_url, folder):
    (block,) = (block for block in BLOCKS if block.startswith(start))
    env = environment(database_url) | {"PATH": f"{Path(TREESERVE).parent}:{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", block], cwd=folder, env=env, check=True)


def test_a_backup_taken_during_writes_restores_whole(backend, client, database_url, name, tmp_path):
    train(client, name, TABLE, target="y", features=["x"])
    rows = {"rows": [{"x": 3}, {"x": 50}]}
    predictions = ok(client.post(f"/v1/models/{name}/predict", json=rows))
    written, done = {}, Event()

    def keep_writing():
        while not done.is_set():
            cell = random.Random(len(written)).randbytes(500).hex()
            reply = client.post(f"/v1/datasets?name={name}-more", content=f"a,b\n1,x{cell}\n")
            written[ok(reply, 201)["id"]] = [{"a": 1, "b": f"x{cell}"}]

    back_up, restore = STARTS[backend]
    with ThreadPoolExecutor(1) as writer:
        writing = writer.submit(keep_writing)
        try:
            eventually(lambda: written or writing.done())
            before = set(written)
            run_documented(back_up, database_url, tmp_path)
        finally:
            done.set()
        writing.result()
    assert len(written) > len(before)

    with new_database(backend, tmp_path) as url:
        run_documented(restore, url, tmp_path)
        server = Command(["serve", "--port", "0", "--no-worker"], url, tmp_path / "log")
        try:
            with closing(server.connect()) as restored:
                assert ok(restored.post(f"/v1/models/{name}/predict", json=rows)) == predictions
                for dataset, cells in written.items():
                    whole = restored.get(f"/v1/datasets/{dataset}/rows")
                    if dataset in before or restored.get(f"/v1/datasets/{dataset}").is_success:
                        assert ok(whole)["items"] == cells
                ok(restored.post("/v1/datasets", content=TABLE), 201)  # the counters came along
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("url", "file", "message"),
    [
        ("sqlite:///absent.db", "copy.db", "cannot copy absent.db"),
        ("sqlite:///absent.db", "kept.db", "exists already"),
        ("postgresql:///unused", "copy.db", "pg_dump"),
    ],
)
def test_a_refused_backup_changes_no_file(tmp_path, url, file, message):
    (tmp_path / "kept.db").write_text("kept")
    command = [TREESERVE, "backup", file]
    ran = subprocess.run(command, cwd=tmp_path, env=environment(url), capture_output=True)
    assert ran.returncode == 1
    assert message in ran.stderr.decode()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept.db": "kept"}
