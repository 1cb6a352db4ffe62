"""Steady uploads, jobs, releases, deletions and predictions, while memory is watched.

python -m benchmarks.faults.soak [--minutes 10]

It exits with 1 on any error or wrong prediction, or if memory in the last fifth of the run is over
5% above that in the second fifth.
"""

import argparse
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil

from benchmarks.faults.deployment import Deployment, Member
from benchmarks.faults.workload import LEARNERS, MODELS, Workload

_GROWTH = 1.05


def megabytes(member: Member) -> float:
    root, total = psutil.Process(member.process.pid), 0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


def one_round(workload: Workload, number: int) -> tuple[str, int]:
    """Without retries, so that any error ends the run. Gives the new version."""
    (client,) = workload.clients
    dataset = client.post("/v1/datasets", json=workload.rows).raise_for_status().json()
    client.delete(f"/v1/datasets/{dataset['id']}").raise_for_status()
    client.get("/metrics").raise_for_status()
    job = workload.finished(workload.submit(number, "soak"))
    if (job["state"], job["attempts"]) != ("succeeded", 1):
        raise RuntimeError(f"A job went wrong: {job}")
    model, version = job["result"]["model"], job["result"]["version"]
    if number >= 2 * len(MODELS):
        client.delete(f"/v1/models/{model}@{version - 2}").raise_for_status()
    return model, version


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    seconds, done = 60 * parser.parse_args().minutes, threading.Event()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Deployment(f"sqlite:///{folder}/db", 1, 1, Path(folder, "log"))) as deployment,
        ThreadPoolExecutor() as threads,
    ):
        workload, expected = Workload(deployment.clients), {}
        members = {"API": deployment.apis[0], "worker": deployment.workers[0]}
        sizes: dict[str, list[float]] = {name: [] for name in members}
        load, end = threads.submit(workload.predict_until, done), time.monotonic() + seconds
        try:
            while time.monotonic() < end:
                right = workload.predictions[workload.hashes[len(expected) % len(LEARNERS)]]
                version = one_round(workload, len(expected))
                expected[version] = right
                for name, member in members.items():
                    sizes[name].append(megabytes(member))
                time.sleep(1)
        finally:
            done.set()
        load.result()
    wrong = sum(text != expected.get((model, at), text) for model, at, text in workload.answers)
    print(f"{len(expected)} jobs; predictions {dict(workload.replies)}; {wrong} wrong")
    has_grown = False
    for name, samples in sizes.items():
        fifth = len(samples) // 5
        early, late = map(statistics.median, (samples[fifth : 2 * fifth], samples[-fifth:]))
        print(f"{name}: {early:.0f} MB in the second fifth, {late:.0f} MB in the last")
        has_grown |= late > _GROWTH * early
    sys.exit(bool(wrong or has_grown or workload.replies.keys() != {200}))


if __name__ == "__main__":
    main()
