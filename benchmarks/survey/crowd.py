"""Lists, with thousands of models, versions and jobs in the database."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from benchmarks.server import Server
from benchmarks.survey.calls import Call
from benchmarks.tables import titanic


def crowded(server: Server, count: int) -> Iterator[Call]:
    """One job is real. The other jobs, versions and models are copies of it, made in SQL."""
    server.upload(titanic())
    server.train(titanic())
    with closing(sqlite3.connect(server.database)) as database, database:
        database.execute(
            "CREATE TEMP TABLE copies AS WITH RECURSIVE numbers(n) AS "
            "(SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?) SELECT n FROM numbers",
            [count],
        )
        copy = partial(_copy, database)
        copy("jobs", "", number="NULL", id="'job-' || n")
        copy("models", "", name="'model-' || n")
        copy("versions", "", version="n", job_id="NULL")
        copy("versions", "WHERE version = 1", model="'model-' || n", job_id="NULL")
        database.execute("UPDATE models SET last_version = ?", [count])
    for name, path in {
        "list models": "/v1/models",
        "list versions": f"/v1/models/titanic/versions?cursor={count // 2}",
        "list jobs": f"/v1/jobs?cursor={count // 2}",
        "list failed jobs": "/v1/jobs?state=failed",
        "latest version": "/v1/models/titanic@latest",
        "/v2 metadata": "/v2/models/titanic",
        "metrics": "/metrics",
    }.items():
        yield Call(name, partial(server.send, "GET", path))
    yield Call("train cart", partial(server.train, titanic()))


def _copy(database: sqlite3.Connection, table: str, condition: str, **changed: str) -> None:
    names = [name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")]
    values = ", ".join(changed.get(name, name) for name in names)
    database.execute(f"INSERT INTO {table} SELECT {values} FROM {table}, copies {condition}")
