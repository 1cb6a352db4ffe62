import math
import random
import sqlite3
import struct
from contextlib import closing

import psycopg
import pytest

from core.data.spec import label_text
from core.export.sql_literals import double, number
from tests.conftest import POSTGRES_URL
from tests.service.export_cases import (
    EXTREMES,
    FEATURES,
    WORDS,
    exported,
    imported,
    probes,
    random_shape,
    seconds,
    served,
    trained,
)
from tests.service.model_calls import import_stump, ok, refused, stump

TYPES = {str: "TEXT", int: "BIGINT", float: "DOUBLE PRECISION", bool: "BOOLEAN"}


@pytest.fixture
def engine(backend):
    if backend == "sqlite":
        connection = sqlite3.connect(":memory:")
    else:
        connection = psycopg.connect(POSTGRES_URL, options="-c jit=off -c TimeZone=Asia/Tokyo")
    with closing(connection):
        yield connection


def fill(engine, rows, date_type="TIMESTAMP", features=FEATURES):
    columns = ["place INTEGER"]
    for feature in features:
        kind = TYPES[type(feature.get("levels", [0.0])[0])]
        name = feature["name"].replace('"', '""')
        columns.append(f'"{name}" {date_type if feature["kind"] == "date" else kind}')
    engine.execute(f"CREATE TEMPORARY TABLE t ({', '.join(columns)})")
    marks = ", ".join(["?" if isinstance(engine, sqlite3.Connection) else "%s"] * len(columns))
    cells = [(place, *row.values()) for place, row in enumerate(rows)]
    engine.cursor().executemany(f"INSERT INTO t VALUES ({marks})", cells)


def run(engine, client, name, **query):
    sql = exported(client, name, format="sql", **query).text
    found = engine.execute(f"SELECT y FROM (SELECT place, ({sql}) AS y FROM t) AS s ORDER BY place")
    return [value for (value,) in found]


def check(engine, client, name, document, count=400):
    rows = probes(document, random.Random(0), count)
    fill(engine, rows)
    expected = served(client, name, rows)
    assert run(engine, client, name) == [each["prediction"] for each in expected]
    for label in map(label_text, document["target"]["classes"]):
        shares = [each["probabilities"][label] for each in expected]
        assert run(engine, client, name, probability=label) == shares


@pytest.mark.parametrize(
    ("classes", "learner"),
    [
        ([], {"method": "cart", "prune": "none", "min_leaf": 2}),
        (WORDS[:4], {"method": "ctree", "surrogates": 3, "alpha": 0.5}),
    ],
)
def test_a_trained_tree_matches_the_service(engine, client, name, classes, learner):
    document = trained(client, name, classes, learner)
    assert any(document["trees"][0]["surrogates"])
    check(engine, client, name, document)


@pytest.mark.parametrize(
    ("seed", "classes"), list(enumerate([[], [], WORDS[:3], [False, True], [7, -1], [0.1, 2]]))
)
def test_a_random_tree_matches_the_service(engine, client, name, seed, classes):
    rng = random.Random(seed)
    decision = {"class_weights": [1, 3], "costs": [[0, 5], [1, 0]]} if len(classes) == 2 else {}
    document = imported(client, name, rng, classes, [random_shape(rng, 80)], 3, **decision)
    check(engine, client, name, document)


def full_shape(depth):
    return "L" + 2 * full_shape(depth - 1) if depth else "."


@pytest.mark.parametrize(
    "shape", [".", "L" * 1000 + "." * 1001, "R." * 1000 + ".", full_shape(11)], ids=len
)
def test_no_shape_nests_too_deeply(engine, client, name, shape):
    check(engine, client, name, imported(client, name, random.Random(1), [], [shape], 1), 200)


@pytest.mark.parametrize(
    ("date_type", "spell"),
    [
        ("DATE", lambda cell: cell[:10]),
        ("TIMESTAMP", lambda cell: cell.replace("T", " ")),
        ("TIMESTAMPTZ", lambda cell: f"{cell}+00:00"),
        ("DOUBLE PRECISION", seconds),
    ],
)
def test_dates_may_be_stored_in_several_ways(engine, client, name, date_type, spell):
    rng = random.Random(2)
    document = imported(client, name, rng, [], [random_shape(rng, 200)], 2)
    rows = probes(document, rng)
    stored = [row | {"when": row["when"] and spell(row["when"])} for row in rows]
    fill(engine, stored, date_type)
    dates, given = ("seconds", rows) if spell is seconds else ("timestamps", stored)
    expected = [each["prediction"] for each in served(client, name, given)]
    assert run(engine, client, name, dates=dates) == expected


def test_every_double_is_read_exactly(engine):
    rng = random.Random(3)
    values = [x for x in struct.unpack("3000d", rng.randbytes(24_000)) if math.isfinite(x)]
    values += EXTREMES + [round(rng.uniform(-999, 999), rng.randrange(17)) for _ in range(3000)]
    for low in range(0, len(values), 500):
        part = values[low : low + 500]
        assert list(engine.execute(f"SELECT {', '.join(map(double, part))}").fetchone()) == part
        tests = ", ".join(f"{number(value)} = {double(value)}" for value in part)
        assert all(engine.execute(f"SELECT {tests}").fetchone())


def test_nan_is_missing(engine, client, name):
    import_stump(client, name)
    fill(engine, [{"x": math.nan}, {"x": 10.0}], features=stump()["features"][:1])
    assert run(engine, client, name) == ["low", "high"]


def test_nul_is_refused(client, name):
    import_stump(client, name, classes=("a\0b", "c"))
    assert "NUL" in refused(client.get(f"/v1/models/{name}/export?format=sql"))


def test_too_much_text_is_refused(client, name):
    document = stump(classes=())
    document["features"][0]["name"] = "x" * 100_000
    document["trees"][0] = {"shape": "L." * 400 + ".", "feature": [0] * 400, "cut": [0] * 400}
    document["trees"][0] |= {"values": [1] * 401, "weights": [1] * 401}
    ok(client.post(f"/v1/models/{name}/versions", json=document), 201)
    assert "too large" in refused(client.get(f"/v1/models/{name}/export?format=sql"))
