"""A real `treeserve serve` on a scratch database, and the memory that it uses."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.tables import BenchmarkTable

READY_TIMEOUT_SECONDS = 120
SAMPLE_SECONDS = 0.02
_SAMPLES_PER_SEARCH = 15


class Refused(Exception):
    """A call was answered with an error, or its job did not succeed in time."""


class Server:
    """Listens on a free loopback port. `environment` adds to this process's variables."""

    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._log, self.database = folder / "server.log", folder / "treeserve.db"
        self.job_seconds = 600
        database = {"TREESERVE_DATABASE_URL": f"sqlite:///{self.database}"}
        self._environment = os.environ | database | environment
        self.client = httpx.Client(base_url=f"http://127.0.0.1:{self._port}", timeout=None)

    def start(self, *options: str) -> float:
        """Return the seconds until the server is ready."""
        command = [Path(sys.executable).with_name("treeserve"), "serve", f"--port={self._port}"]
        started = time.perf_counter()
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [*command, *options], env=self._environment, stdout=log, stderr=log
            )
        while self.process.poll() is None and time.perf_counter() - started < READY_TIMEOUT_SECONDS:
            with suppress(httpx.TransportError):
                if self.client.get("/health/ready").is_success:
                    return time.perf_counter() - started
            time.sleep(SAMPLE_SECONDS)
        raise RuntimeError(f"The server did not become ready:\n{self._log.read_text()}")

    def require_keys(self) -> None:
        """Make a key, which `client` sends from then on."""
        admin = self.call("POST", "/v1/keys", json={"name": "benchmark", "role": "admin"})["key"]
        self.client.headers["Authorization"] = f"Bearer {admin}"

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        response = self.client.request(method, path, **options)
        if response.is_error:
            raise Refused(
                f"{response.status_code}: {response.json().get('detail') or response.text}"
            )
        return response

    def call(self, method: str, path: str, **options: Any) -> Any:
        return self.send(method, path, **options).json()

    def job(self, path: str, request: dict[str, Any]) -> None:
        job = self.call("POST", path, params={"wait": self.job_seconds}, json=request)
        if job["state"] in ("queued", "running"):
            self.call("POST", f"/v1/jobs/{job['id']}/cancel")
            raise Refused(f"not done after {self.job_seconds} s")
        if job["state"] != "succeeded":
            raise Refused(f"{job['state']}: {job['error']}")

    def upload(self, table: BenchmarkTable) -> None:
        with table.parquet().open("rb") as file:
            self.call("POST", "/v1/datasets", params={"name": table.name}, content=file)

    def train(self, table: BenchmarkTable, **request: Any) -> float:
        """Return the seconds from submission to stored version. The model has the table's name."""
        request |= {"model": table.name, "dataset": table.name, "target": table.target}
        started = time.perf_counter()
        self.job("/v1/jobs", request)
        return time.perf_counter() - started

    def report(self, table: BenchmarkTable) -> Any:
        return self.call("GET", f"/v1/models/{table.name}@latest")["report"]


@contextmanager
def running_server(*options: str, **environment: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), environment)
        try:
            server.start(*options)
            yield server
        finally:
            server.stop()


@dataclass
class PeakMemory:
    """Resident bytes of a process and its descendants, sampled every 20 ms."""

    root: psutil.Process
    total: int = 0
    _samples: int = 0
    _family: list[psutil.Process] = field(default_factory=list)
    _peaks: dict[int, int] = field(default_factory=dict)
    _first_cpu: dict[int, float] = field(default_factory=dict)
    _cpu_used: dict[int, float] = field(default_factory=dict)

    @property
    def busiest(self) -> int:
        """The peak of the process that used most CPU time: during a job, the one that trains."""
        return self._peaks[max(self._cpu_used, key=self._cpu_used.__getitem__)]

    def sample(self) -> None:
        if self._samples % _SAMPLES_PER_SEARCH == 0:  # which would take time from the server
            self._family = [self.root, *self.root.children(recursive=True)]
        total, self._samples = 0, self._samples + 1
        for process in self._family:
            with suppress(psutil.NoSuchProcess):
                pid, size, cpu = process.pid, process.memory_info().rss, process.cpu_times().user
                total += size
                self._peaks[pid] = max(size, self._peaks.get(pid, 0))
                self._cpu_used[pid] = cpu - self._first_cpu.setdefault(pid, cpu)
        self.total = max(self.total, total)


@contextmanager
def peak_memory(server: Server) -> Iterator[PeakMemory]:
    peak = PeakMemory(psutil.Process(server.process.pid))
    done = threading.Event()

    def watch() -> None:
        while not done.wait(SAMPLE_SECONDS):
            peak.sample()

    peak.sample()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
