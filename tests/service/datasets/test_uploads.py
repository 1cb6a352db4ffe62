"""Uploads that are large, interrupted or short of memory or disk, against servers of their own."""

import gzip
import io
import socket
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import polars as pl
import psutil
import pytest

from service.tables.limits import MAX_COLUMNS, MAX_ROWS
from tests.processes import Command, eventually, is_gone

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and prlimit")

MIB = 2**20
UPLOAD_BYTES = 64 * MIB
SMALL = b"x,y\n1,a\n2,b\n"
LARGE = b"x,y\n" + b"".join(b"%d,a\n" % row for row in range(400_000))
FORM_START = b'--b\r\nContent-Disposition: form-data; name="file"; filename="t"\r\n\r\n'


class Server(Command):
    def __init__(self, folder, *arguments):
        self.database, self.temporary = folder / "treeserve.db", folder / "temporary"
        self.temporary.mkdir()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TMPDIR", str(self.temporary))
            patch.setenv("POLARS_MAX_THREADS", "2")  # each thread's stack counts towards a cap
            super().__init__(
                ["serve", "--port", "0", *arguments],
                f"sqlite:///{self.database}",
                folder / "log",
                max_upload_bytes=UPLOAD_BYTES,
            )
        self.client = self.connect()

    def close(self):
        self.client.close()
        self.kill()
        print(self.log)

    def upload(self, content, **params):
        return self.client.post("/v1/datasets", content=content, params=params)

    def send(self, body, length, content_type="text/csv"):
        connection = socket.create_connection(("127.0.0.1", self.client.base_url.port))
        head = f"Content-Type: {content_type}\r\nContent-Length: {length}\r\n\r\n".encode()
        connection.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\n" + head + body)
        return connection

    def parser(self):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                if "datasets.parsing" in " ".join(process.cmdline()):
                    return process
        return None

    def limit(self, resource, size):
        for process in self.family():
            process.rlimit(resource, (size, psutil.RLIM_INFINITY))

    def open_temporary_files(self):
        links = [
            link.resolve()
            for process in self.family()
            for link in Path(f"/proc/{process.pid}/fd").glob("*")
        ]
        return [link for link in links if link.parent == self.temporary]

    def assert_clean_and_alive(self):
        eventually(lambda: not self.parser() and not self.open_temporary_files(), 20)
        assert not [*self.temporary.iterdir()]
        with closing(sqlite3.connect(self.database)) as database:
            for table in ("datasets", "blobs", "chunks"):
                assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)
        assert self.client.get("/health/ready").status_code == 200
        assert "Traceback" not in self.log


@pytest.fixture(scope="module")
def refusing(tmp_path_factory):
    with closing(Server(tmp_path_factory.mktemp("uploads"), "--no-worker")) as server:
        yield server


@pytest.fixture
def server(refusing):
    """Under a memory cap. Whatever the test sends must leave nothing behind."""
    refusing.limit(psutil.RLIMIT_DATA, 1024 * MIB)
    refusing.limit(psutil.RLIMIT_CORE, 0)
    yield refusing
    refusing.limit(psutil.RLIMIT_FSIZE, psutil.RLIM_INFINITY)
    refusing.assert_clean_and_alive()


def parquet(rows, **values):
    cells = {name: pl.repeat(value, rows) for name, value in values.items()}
    pl.LazyFrame().select(**cells).sink_parquet(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("start", "content_type"), [(b"", "text/csv"), (FORM_START, "multipart/form-data; boundary=b")]
)
def test_a_connection_dropped_in_the_body(server, start, content_type):
    with server.send(start + LARGE, 2 * len(LARGE), content_type):
        assert eventually(server.open_temporary_files, 20)


def test_a_connection_dropped_during_parsing_ends_the_parser(server):
    with server.send(LARGE, len(LARGE)):
        parser = eventually(server.parser, 20)
        parser.suspend()
    assert eventually(lambda: is_gone(parser), 20)


def test_a_killed_parser_is_a_503(server):
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(server.upload, LARGE)
        eventually(server.parser, 20).kill()
    assert reply.result().status_code == 503
    assert "memory" in reply.result().json()["detail"]


def test_a_refusal_crosses_over_from_the_parser(server):
    small, large = (server.upload(b"x,x\n" + body[4:]) for body in (SMALL, LARGE))
    assert (large.status_code, large.json()) == (422, small.json())


@pytest.mark.parametrize("as_form", [False, True])
def test_a_full_disk_is_a_507(server, as_form):
    server.limit(psutil.RLIMIT_FSIZE, MIB)
    body = {"files": {"file": ("t", LARGE)}} if as_form else {"content": LARGE}
    reply = server.client.post("/v1/datasets", **body)
    assert (reply.status_code, "TMPDIR" in reply.json()["detail"]) == (507, True)


def test_a_disk_that_fills_under_the_parser_is_a_507(server):
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(server.upload, LARGE)
        eventually(server.parser, 20).rlimit(psutil.RLIMIT_FSIZE, (100, 100))
    assert reply.result().status_code == 507


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (lambda: (LARGE for _ in range(UPLOAD_BYTES // len(LARGE) + 1)), "bytes"),
        (lambda: b"a," * MAX_COLUMNS + b"a\n" + b"1," * MAX_COLUMNS + b"1\n", "columns"),
        (lambda: parquet(MAX_ROWS + 1, x=True), "rows"),
        (lambda: parquet(30_000_000, **dict.fromkeys("abcdefgh", 1.5)), "memory"),
        (lambda: gzip.compress(SMALL) + gzip.compress(b"1,a\n" * 4 * MIB) * 300, "bytes"),
    ],
    ids=["bytes", "columns", "parquet_rows", "memory", "gzip"],
)
def test_too_much_is_a_413_under_a_memory_cap(server, body, words):
    reply = server.upload(body())
    assert reply.status_code == 413, reply.text
    assert words in reply.json()["detail"]
    assert reply.elapsed.total_seconds() < 30


def test_a_parser_that_stays_small_takes_the_next_file_and_a_dead_one_is_replaced(tmp_path):
    with closing(Server(tmp_path, "--no-worker")) as server:
        parsers = []
        for rows in (5, 6, 7):
            assert server.upload(parquet(rows, x=1.5)).json()["rows"] == rows
            assert not server.open_temporary_files()
            parsers.append(server.parser())
            if rows == 6:
                parsers[-1].kill()
                eventually(lambda: is_gone(parsers[-1]), 20)
        assert parsers[0] == parsers[1] != parsers[2]


def predict(server):
    reply = server.client.post("/v1/models/m/predict", json={"rows": [{"x": 2}]})
    assert reply.status_code == 200, reply.text
    return reply.json()["predictions"][0]["prediction"]


def test_predictions_go_on_during_a_large_json_upload_and_the_parser_ends_with_the_api(tmp_path):
    records = b"[" + b",".join(b'{"x":%d,"y":"a"}' % row for row in range(1_000_000)) + b"]"
    with closing(Server(tmp_path)) as server, ThreadPoolExecutor() as pool:
        server.upload(b"x,y\n" + b"1,a\n2,b\n" * 20, name="small")
        job = {"model": "m", "dataset": "small", "target": "y"}
        assert server.client.post("/v1/jobs?wait=170", json=job).json()["state"] == "succeeded"
        assert predict(server) == "b"
        reply = pool.submit(server.upload, records)
        parser = eventually(server.parser, 20)
        api, answered = parser.parent(), 0
        idle = api.memory_info().rss
        while not reply.done():
            answered += predict(server) == "b"
        assert answered > 20
        assert reply.result().json()["rows"] == 1_000_000
        assert api.memory_info().rss < idle + 50 * MIB

        assert eventually(lambda: is_gone(parser) or parser.memory_info().rss < 300 * MIB, 20)

        with server.send(records, len(records)):
            parser = eventually(server.parser, 20)
            api.kill()
            assert eventually(lambda: is_gone(parser), 20)
