"""Seeded models with awkward names, and rows that probe their thresholds."""

import math
import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from tests.service.model_calls import ok, parquet, train

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
WORDS = ["it's", 'say "x"', "back\\", "'); DROP TABLE t; --", "<b>&amp;", "50%s", "日本", "/* \\N"]
FEATURES = [
    {"name": 'x "quoted"', "kind": "numeric"},
    {"name": "select'; -- %s \\", "kind": "numeric"},
    {"name": "when", "kind": "date"},
    {"name": "<i>é&lt;\\N", "kind": "categorical", "levels": WORDS},
    {"name": "size?", "kind": "ordered", "levels": ["small", "o'k", "big", "huge"]},
    {"name": "true", "kind": "categorical", "levels": [False, True]},
    {"name": "code", "kind": "categorical", "levels": list(range(-3, 70))},
    {"name": "dose", "kind": "categorical", "levels": [0.1, 1 / 3, 2.5]},
]
EXTREMES = [0.0, 9.5, 0.1, 5e-324, -1e-310, 2.0**53, 1e22, 1.5e300, -1.7976931348623157e308]


def trained(client, name, classes, learner, seed=0):
    """Train on a table whose columns all follow one hidden number; give the document."""
    rng = random.Random(seed)
    hidden = [rng.random() for _ in range(400)]

    def cell(feature, signal):
        signal = min(max(signal + rng.gauss(0, 0.2), 0), 0.999) + rng.random() / 1e4
        if levels := feature.get("levels"):
            return levels[int(signal * len(levels))]
        return EPOCH + timedelta(days=19_000 + 9 * signal) if feature["kind"] == "date" else signal

    table = {
        feature["name"]: [cell(feature, h) if rng.random() > 0.15 else None for h in hidden]
        for feature in FEATURES
    }
    table["y"] = [classes[int(h * len(classes))] if classes else h for h in hidden]
    columns = {f["name"]: {k: v for k, v in f.items() if k != "name"} for f in FEATURES}
    task = "classification" if classes else "regression"
    request = {"features": list(columns), "columns": columns, "learner": learner, "task": task}
    train(client, name, parquet(pl.DataFrame(table)), target="y", validation="none", **request)
    return ok(client.get(f"/v1/models/{name}/document"))


def random_shape(rng, leaves):
    if leaves == 1:
        return "."
    left = rng.randrange(1, leaves)
    return rng.choice("LR") + random_shape(rng, left) + random_shape(rng, leaves - left)


def imported(client, name, rng, classes, shapes, surrogates=0, **header):
    """Import random trees of these shapes, with all that a document allows; give the document."""
    thresholds = [_thresholds(rng, feature) for feature in FEATURES]
    task = "classification" if classes else "regression"
    counted = 0 if header.get("combine") == "sum" else len(classes)
    document = {
        "format_version": 1,
        "method": "cart",
        "target": {"name": "y", "task": task, "classes": classes},
        "features": [
            FEATURES[0] | {"notation": {"missing": ["-999", "n.a.", "0.3"]}},
            *FEATURES[1:],
        ],
        "thresholds": thresholds,
        "trees": [_tree(rng, shape, thresholds, counted, surrogates) for shape in shapes],
    } | header
    ok(client.post(f"/v1/models/{name}/versions", json=document), 201)
    return document


def _thresholds(rng, feature):
    if feature["kind"] == "numeric":
        scattered = [rng.uniform(-1, 1) * 10.0 ** rng.randint(-300, 300) for _ in range(6)]
        return sorted([*EXTREMES, *scattered, rng.random()])
    if feature["kind"] == "date":
        return [EXTREMES[-1], -86_400.5, 0.0, math.nextafter(1.7e9, 2e9), 1.7e9 + 0.25, 1e300]
    return [-1.0, 0.5, 1.0, 2.5, 9.0] if feature["kind"] == "ordered" else []


def _tree(rng, shape, thresholds, classes, most_surrogates):
    leaves = shape.count(".")
    tree = {"shape": shape, "feature": [], "cut": [], "flipped": [], "levels": [], "sides": ""}
    surrogates = [rng.randint(0, most_surrogates) for _ in range(leaves - 1)]
    for rank in (rank for count in surrogates for rank in range(count + 1)):
        index = rng.randrange(len(FEATURES))
        if FEATURES[index]["kind"] == "categorical":
            known = range(-1, len(FEATURES[index]["levels"]))
            cut = rng.randint(1, len(known))
            tree["levels"] += sorted(rng.sample(known, cut))
            tree["sides"] += "".join(rng.choices("LR", k=cut))
        else:
            cut = rng.randrange(len(thresholds[index]))
            if rank and rng.random() < 0.5:
                tree["flipped"].append(len(tree["cut"]))
        tree["feature"].append(index)
        tree["cut"].append(cut)
    if most_surrogates:
        tree["surrogates"] = surrogates
    if not classes:
        return tree | {"values": [rng.gauss(0, 1) for _ in range(leaves)], "weights": [1] * leaves}
    patterns = [[0] * (classes - 1) + [1], [2] * classes, list(range(classes))]
    return tree | {
        "counts": [n for _ in range(leaves) for n in rng.sample(rng.choice(patterns), classes)]
    }


def probes(document, rng, count=400):
    """Rows of missing values, known and unknown levels, thresholds and their neighbours."""
    choices = {
        feature["name"]: _cells(feature, thresholds)
        for feature, thresholds in zip(document["features"], document["thresholds"], strict=True)
    }
    return [
        {name: rng.choice(cells) if rng.random() > 0.2 else None for name, cells in choices.items()}
        for _ in range(count)
    ]


def _cells(feature, thresholds):
    if levels := feature.get("levels"):
        unknown = {str: ["unheard of"], int: [999], float: [0.7], bool: []}
        return levels + unknown[type(levels[0])]
    if feature["kind"] == "date":
        moments = [EPOCH + timedelta(seconds=t) for t in [0, *thresholds] if abs(t) < 1e10]
        near = [each + timedelta(microseconds=step) for each in moments for step in (-1, 0, 1)]
        return [moment.replace(tzinfo=None).isoformat() for moment in near]
    ways = (-math.inf, math.inf)
    near = [-999.0, 0.3, *thresholds, *(math.nextafter(t, way) for t in thresholds for way in ways)]
    return [value for value in near if math.isfinite(value)]


def seconds(cell):
    return datetime.fromisoformat(cell).replace(tzinfo=UTC).timestamp()


def served(client, name, rows, **query):
    answer = client.post(f"/v1/models/{name}/predict", params=query, json={"rows": rows})
    return ok(answer)["predictions"]


def exported(client, name, **query):
    answer = client.get(f"/v1/models/{name}/export", params=query)
    assert answer.status_code == 200, answer.text
    return answer


def assert_same(found, expected, tolerance=1e-12):
    """Lists of predictions as the service gives them, equal but for the order of additions."""
    for mine, theirs in zip(found, expected, strict=True):
        assert mine.keys() == {key for key, value in theirs.items() if value is not None}
        for key, value in mine.items():
            wanted = theirs[key]
            if isinstance(wanted, float | dict):
                wanted = pytest.approx(wanted, rel=tolerance, abs=tolerance)
            assert value == wanted
