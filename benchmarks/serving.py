"""Predictions over HTTP, beside FastAPI with onnxruntime. Needs wrk; all traffic is on loopback.

Both serve a forest of 100 trees on the credit scoring table, from one process. treeserve checks
a key and counts its metrics on every request; the peer does neither.
"""

import io
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import orjson
import polars as pl
import psutil
import typer

from benchmarks import tables
from benchmarks.markdown import heading, row
from benchmarks.server import Server, running_server
from core.model.document import load
from core.predict.predictor import Predictor
from service.tables.encoding import Encoder

app = typer.Typer(add_completion=False, help=__doc__)

CREDIT = tables.from_reference("credit_scoring", "status")
FOREST = {"method": "forest", "trees": 100, "min_leaf": 1}
PATH = f"/v1/models/{CREDIT.name}/predict"
_MILLISECONDS = {"us": 1e-3, "ms": 1.0, "s": 1e3}


@app.command()
def rate(seconds: int = 2) -> None:
    """Requests per second and p99, for one row and for 1,000."""
    heading("Rows", "treeserve", "Usual peer", "Ratio", "Lean peer", "Ratio")
    with _serving() as server, _peer() as peer:
        sizes = [psutil.Process(server.process.pid).memory_info().rss / 1e6]
        server.stop()
        server.start()
        server.call("POST", PATH, content=_records(1))
        sizes.append(psutil.Process(server.process.pid).memory_info().rss / 1e6)
        urls = _url(server), f"{peer}usual", f"{peer}lean"
        for rows, connections in ((1, 16), (1000, 4)):
            # Taking turns, and keeping each one's best, evens out a noisy machine.
            runs = [
                [_load(server, url, _records(rows), seconds, connections) for url in urls]
                for _ in range(3)
            ]
            ours, usual, lean = (max(each) for each in zip(*runs, strict=True))
            cells = [f"{rate:,.0f}/s, p99 {p99:.1f} ms" for rate, p99 in (ours, usual, lean)]
            ratios = [f"{ours[0] / theirs[0]:.1f}x" for theirs in (usual, lean)]
            row(rows, cells[0], cells[1], ratios[0], cells[2], ratios[1])
    print("\nThe API process: {:.0f} MB after an upload, {:.0f} MB after a restart.".format(*sizes))


@app.command()
def processes(most: int = 2, seconds: int = 3) -> None:
    """Requests per second as API processes are added. wrk takes a share of the cores too."""
    heading("Processes", "1 row", "100 rows")
    with _serving() as server:
        for count in range(1, most + 1):
            server.stop()
            server.start(f"--processes={count}")
            time.sleep(3)  # the first process is ready before the others
            _load(server, _url(server), _records(1), seconds, 32)  # each loads the model
            rates = (
                _load(server, _url(server), _records(rows), seconds, 32)[0] for rows in (1, 100)
            )
            row(count, *(f"{each:,.0f}/s" for each in rates))


@app.command()
def disturbed(seconds: int = 4) -> None:
    """The p99 of single rows while the service does something large."""
    heading("Meanwhile", "Requests", "p99")
    large = tables.flights()
    with _serving(TREESERVE_MODEL_CACHE_BYTES=str(150 * 2**20)) as server:
        server.upload(large)
        for _ in range(2):  # they do not fit in the cache together, so each call loads one
            server.train(large, learner=FOREST | {"trees": 50, "importance": "impurity"})
        parquet, records = _parquet(1_000_000), _records(100_000)
        one_flight = orjson.dumps(pl.read_parquet(large.parquet()).head(1).to_dicts())

        def load_models() -> None:
            for version in (1, 2):
                server.call(
                    "POST", f"/v1/models/{large.name}@{version}/predict", content=one_flight
                )

        for name, work in {
            "1M rows as Parquet": lambda: _score_parquet(server, parquet),
            "100k rows as JSON": lambda: server.client.post(
                PATH, content=records
            ).raise_for_status(),
            "Loading 5M nodes": load_models,
            "Training a forest": lambda: server.train(large, learner=FOREST | {"trees": 30}),
        }.items():
            with _repeating(work):
                requests, p99 = _load(server, _url(server), _records(1), seconds, 4)
            row(name, f"{requests:,.0f}/s", f"{p99:.1f} ms")


@app.command()
def batch(rows: int = 1_000_000) -> None:
    """A whole Parquet call, beside the scoring kernel with a Parquet read and write."""
    body = _parquet(rows)
    with _serving() as server:
        whole = _best(lambda: _score_parquet(server, body))
        reply = pl.read_parquet(_score_parquet(server, body))
        predictor = Predictor(load(server.client.get(PATH.replace("predict", "document")).content))
    values = Encoder(predictor.features).frame(pl.read_parquet(body)).values
    with ThreadPoolExecutor(os.cpu_count()) as executor:
        kernel = _best(lambda: predictor.predict(values, executor))
    files = _best(lambda: (pl.read_parquet(body), reply.write_parquet(io.BytesIO())))
    heading("Rows", "Whole call", "Kernel", "Parquet", "Ratio")
    times = (f"{each:.2f} s" for each in (whole, kernel, files))
    row(f"{rows:,}", *times, f"{whole / (kernel + files):.2f}")


@contextmanager
def _serving(**environment: str) -> Iterator[Server]:
    with running_server(**environment) as server:
        server.require_keys()
        server.upload(CREDIT)
        server.train(CREDIT, learner=FOREST)
        server.call("POST", PATH, content=_records(1))
        yield server


@contextmanager
def _peer() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "uvicorn", "benchmarks.onnx_peer:app", f"--port={port}"]
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    process = subprocess.Popen([*command, "--log-level=error"], env=environment)
    url = f"http://127.0.0.1:{port}/"
    try:
        for _ in range(600):
            with suppress(httpx.TransportError):
                httpx.post(f"{url}lean", content=_records(1)).raise_for_status()
                break
            time.sleep(0.1)
        yield url
    finally:
        process.terminate()
        process.wait()


@contextmanager
def _repeating(work: Callable[[], object]) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        while not done.is_set():
            work()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _load(
    server: Server, url: str, body: bytes, seconds: int, connections: int
) -> tuple[float, float]:
    """Requests per second, and the p99 in milliseconds. The peer is sent the same headers."""
    with tempfile.TemporaryDirectory() as folder:
        body_file, script = Path(folder, "body.json"), Path(folder, "post.lua")
        body_file.write_bytes(body)
        script.write_text(
            'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\n'
            f'wrk.body = io.open("{body_file}"):read("*a")\n'
        )
        options = [
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            f"-HAuthorization: {server.client.headers['Authorization']}",
            "--latency",
            "--timeout=30s",
            f"-s{script}",
        ]
        output = subprocess.check_output(["wrk", *options, url], text=True)
    p99 = re.search(r"99%\s+([\d.]+)(\w+)", output)
    if "Non-2xx" in output or "Socket errors" in output or p99 is None:
        raise RuntimeError(f"Some requests failed:\n{output}")
    return float(output.split("Requests/sec:")[1].split()[0]), float(p99[1]) * _MILLISECONDS[p99[2]]


def _url(server: Server) -> str:
    return str(server.client.base_url.join(PATH))


def _sample(rows: int) -> pl.DataFrame:
    table = pl.read_parquet(CREDIT.parquet()).drop(CREDIT.target)
    return table[np.random.default_rng(0).integers(table.height, size=rows)]


def _records(rows: int) -> bytes:
    return orjson.dumps({"rows": _sample(rows).to_dicts()})


def _parquet(rows: int) -> bytes:
    _sample(rows).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def _score_parquet(server: Server, body: bytes) -> bytes:
    headers = {"Accept": "application/vnd.apache.parquet"}
    return server.client.post(PATH, content=body, headers=headers).raise_for_status().content


def _best(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


if __name__ == "__main__":
    app()
