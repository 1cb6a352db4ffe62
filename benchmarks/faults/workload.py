"""Jobs and predictions whose right results are known from a run without faults."""

import itertools
import threading
import time
from collections import Counter
from contextlib import suppress
from typing import Any

import httpx
import numpy as np
import polars as pl

LEARNERS = [
    {"method": "cart"},
    {"method": "ctree"},
    {"method": "forest", "trees": 20, "min_leaf": 20},
    {"method": "boosting", "trees": 40, "early_stopping": False},
    {"method": "linear"},
    {"method": "elastic_net", "lambdas": 10},
]
MODELS = [f"model-{number}" for number in range(5)]
_PATIENCE_SECONDS = 240


def _table(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(rows, 6)).round(3), [*"abcdef"])
    signal = pl.col("a") * pl.col("b") + pl.col("c") + random.normal(size=rows)
    return table.with_columns(y=signal > 0)


class Workload:
    def __init__(self, clients: list[httpx.Client]) -> None:
        self.clients, self._turn = clients, itertools.count()
        self.rows = {"rows": _table(8).to_dicts()}
        self.replies: Counter[int | str] = Counter()
        self.answers: set[tuple[str, int, str]] = set()  # model, version, predictions
        self.call("POST", "/v1/datasets?name=table", content=_table(100_000).write_csv())
        self.hashes, self.predictions = [], {}
        for number in range(len(LEARNERS)):
            job = self.finished(self.submit(number, "calm"))
            ref = "/v1/models/{model}@{version}".format(**job["result"])
            self.hashes.append(self.call("GET", ref)["sha256"])
            reply = self.call("POST", f"{ref}/predict", json=self.rows)
            self.predictions[self.hashes[-1]] = str(reply["predictions"])

    def _client(self) -> httpx.Client:
        return self.clients[next(self._turn) % len(self.clients)]

    def call(self, method: str, path: str, **options: Any) -> Any:
        """Tries each API in turn for as long as they are away."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                reply = self._client().request(method, path, **options)
                if reply.status_code not in (503, 507):
                    return reply.raise_for_status().json() if reply.content else None
            time.sleep(0.05)
        raise TimeoutError(f"{method} {path} was never answered")

    def submit(self, number: int, series: str) -> str:
        body = {"dataset": "table", "target": "y", "release": True, "validation": {"folds": 3}}
        body |= {"model": MODELS[number % len(MODELS)], "learner": LEARNERS[number % len(LEARNERS)]}
        key = {"Idempotency-Key": f"{series}-{number}"}
        return self.call("POST", "/v1/jobs", json=body, headers=key)["id"]

    def finished(self, job_id: str) -> Any:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (job := self.call("GET", f"/v1/jobs/{job_id}?wait=3"))["state"] in (
            "queued",
            "running",
        ):
            if time.monotonic() > deadline:
                raise TimeoutError(f"Job {job_id} is still {job['state']}")
        return job

    def listed(self, path: str) -> list[Any]:
        items, cursor = [], ""
        while cursor is not None:
            page = self.call("GET", path, params={"cursor": cursor} if cursor else None)
            items, cursor = items + page["items"], page["next"]
        return items

    def predict_until(self, done: threading.Event) -> None:
        for model in itertools.cycle(MODELS):
            if done.wait(0.005):
                return
            try:
                reply = self._client().post(
                    f"/v1/models/{model}/predict", json=self.rows, timeout=1
                )
            except httpx.TransportError:
                self.replies["no answer"] += 1
                continue
            self.replies[reply.status_code] += 1
            if reply.is_success:
                body = reply.json()
                self.answers.add((model, body["version"], str(body["predictions"])))
