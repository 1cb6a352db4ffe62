"""Jobs and predictions while processes are killed or frozen and the database fails.

python -m benchmarks.faults [--database sqlite] [--jobs 200] [--seed 0]

It exits with 1 unless every job ends, each success has exactly one version, with the bytes of a run
without faults, and every prediction is that of the version which the reply names.
"""

import argparse
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.faults.deployment import (
    LEASE_SECONDS,
    Deployment,
    Member,
    Postgres,
    fill_for,
    small_disk,
)
from benchmarks.faults.workload import LEARNERS, MODELS, Workload

Faults = dict[str, Callable[[], None]]


def process_faults(deployment: Deployment, chance: random.Random) -> Faults:
    def freeze(members: list[Member]) -> None:
        (member := chance.choice(members)).send(signal.SIGSTOP)
        time.sleep(1.5 * LEASE_SECONDS)
        member.send(signal.SIGCONT)

    return {
        "worker killed": lambda: chance.choice(deployment.workers).kill(),
        "worker frozen": partial(freeze, deployment.workers),
        "API killed": lambda: chance.choice(deployment.apis).kill(),
        "API frozen": partial(freeze, deployment.apis),
    }


def inflict(
    faults: Faults, deployment: Deployment, chance: random.Random, done: threading.Event
) -> Counter[str]:
    """Each fault once in each round, in a random order."""
    counts: Counter[str] = Counter()
    while True:
        for name in chance.sample([*faults], len(faults)):
            if done.wait(chance.uniform(1, 3)):
                return counts
            faults[name]()
            deployment.revive()
            counts[name] += 1


def violations(workload: Workload, jobs: list[Any]) -> list[str]:
    hashes = {
        (model, version["version"]): version["sha256"]
        for model in MODELS
        for version in workload.listed(f"/v1/models/{model}/versions")
    }
    stored = workload.listed("/v1/jobs")
    made = [(job["result"]["model"], job["result"]["version"]) for job in stored if job["result"]]
    checks = {
        "a retry made a second job": len(stored) != len(jobs) + len(LEARNERS),
        "successes and versions do not pair off": sorted(made) != sorted(hashes),
        "a version differs from the one made without faults": any(
            hashes.get((result["model"], result["version"]))
            != workload.hashes[number % len(LEARNERS)]
            for number, job in enumerate(jobs)
            if (result := job["result"])
        ),
        "a job failed without three crashes": any(
            job["state"] != "succeeded" and job["attempts"] < 3 for job in jobs
        ),
        "a prediction was wrong": any(
            predictions != workload.predictions.get(hashes.get((model, version)))
            for model, version, predictions in workload.answers
        ),
        "no prediction was answered": not workload.answers,
        "a prediction got an error other than 503": bool(
            workload.replies.keys() - {200, 503, "no answer"}
        ),
    }
    return [name for name, is_broken in checks.items() if is_broken]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=["postgresql", "sqlite"], default="postgresql")
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--log", type=Path, default=Path(tempfile.gettempdir()) / "faults.log")
    options = parser.parse_args()
    chance, done = random.Random(options.seed), threading.Event()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        faults: Faults = {}
        if options.database == "sqlite":
            stack.enter_context(small_disk(folder))
            url, faults["disk full"] = f"sqlite:///{folder}/db", partial(fill_for, folder, 4)
        else:
            server = stack.enter_context(closing(Postgres(folder)))
            url, faults["database crashed"] = server.url, partial(server.crash_for, 2)
        deployment = stack.enter_context(closing(Deployment(url, 2, 3, options.log)))
        workload, started = Workload(deployment.clients), time.monotonic()
        faults |= process_faults(deployment, chance)
        with ThreadPoolExecutor() as threads:
            try:
                inflicted = threads.submit(inflict, faults, deployment, chance, done)
                load = [threads.submit(workload.predict_until, done) for _ in range(2)]
                ids = []
                for number in range(options.jobs):
                    ids.append(workload.submit(number, "faults"))
                    time.sleep(0.25)  # so that submissions meet faults too
                jobs = [*map(workload.finished, ids)]
            finally:
                done.set()
        for each in load:
            each.result()
        print(f"In {time.monotonic() - started:.0f} s, faults:", dict(inflicted.result()))
        print("Jobs:", dict(Counter(job["state"] for job in jobs)))
        print("Jobs by attempts:", dict(Counter(job["attempts"] for job in jobs)))
        print("Predictions:", dict(workload.replies), "from", len(workload.answers), "versions")
        broken = violations(workload, jobs)
    sys.exit(f"Broken: {'; '.join(broken)}. See {options.log}." if broken else 0)


main()
