"""Score a treeserve model document with the standard library alone, as docs/model-format.md says.

    python examples/score.py model.json rows.csv

Rows are a CSV file or a JSON list of objects, with plain numbers, exact levels and ISO 8601 dates.
Each prediction is printed as a line of JSON.
"""

import csv
import json
import math
import sys
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from statistics import fmean, pvariance
from typing import Any

Json = dict[str, Any]
Values = list[float | None]

MISSING = {"?", "NA", "N/A", "NaN", "nan", "null", "NULL"}
BOUND = 1e250


class Scorer:
    def __init__(self, document: Json) -> None:
        if document["format_version"] != 1:
            raise ValueError("This scorer reads format version 1.")
        self.document, self.classes = document, document["target"].get("classes", [])
        self.trees = [unpack(tree, document) for tree in document["trees"]]
        self.features = [
            feature | {"codes": {text(v): at for at, v in enumerate(feature.get("levels", []))}}
            for feature in document["features"]
        ]

    def predict(self, row: Json, interval: float | None = None) -> Json:
        values = [value_of(row[feature["name"]], feature) for feature in self.features]
        leaves = [find_leaf(root, values) for root in self.trees]
        if self.classes:
            shares = self.probabilities(values, leaves)
            by_class = dict(zip(map(text, self.classes), shares, strict=True))
            return {"prediction": self.choose(shares), "probabilities": by_class}
        if self.document["method"] not in ("cart", "ctree", "forest"):
            return {"prediction": self.scores(values, leaves)[0]}
        mean = fmean(leaf["value"] for leaf in leaves)
        if interval is None:
            return {"prediction": mean}
        lower, upper = reach(self.document["intervals"], leaves, interval)
        return {"prediction": mean, "lower": mean + lower, "upper": mean + upper}

    def scores(self, values: Values, leaves: list[Json]) -> list[float]:
        scores = list(self.document.get("baseline") or [0.0])
        for index, leaf in enumerate(leaves):
            scores[index % len(scores)] += leaf["value"]
        if linear := self.document.get("linear"):
            scores[0] += linear["intercept"] + sum(map(effect_of, values, linear["effects"]))
        return scores

    def probabilities(self, values: Values, leaves: list[Json]) -> list[float]:
        if self.document["method"] in ("cart", "ctree", "forest"):
            by_tree = [self.shares(leaf["counts"]) for leaf in leaves]
            return [fmean(shares) for shares in zip(*by_tree, strict=True)]
        scores = self.scores(values, leaves)
        link = (self.document.get("linear") or {}).get("link")
        if link == "identity":
            return [1 - clip(scores[0], 0, 1), clip(scores[0], 0, 1)]
        if link == "probit":
            return [math.erfc(sign * scores[0] / math.sqrt(2)) / 2 for sign in (1, -1)]
        scores = [0.0, *scores] if len(self.classes) == 2 else scores
        return normalized([math.exp(score - max(scores)) for score in scores])

    def shares(self, counts: list[float]) -> list[float]:
        if self.document.get("combine") == "majority":
            winner = counts.index(max(counts))
            return [float(index == winner) for index in range(len(counts))]
        weights = self.document.get("class_weights") or [1] * len(counts)
        return normalized([count * weight for count, weight in zip(counts, weights, strict=True)])

    def choose(self, shares: list[float]) -> Any:
        merits = shares
        if costs := self.document.get("costs"):
            largest = max(map(max, costs))
            merits = [
                -sum(share * cost / largest for share, cost in zip(shares, column, strict=True))
                for column in zip(*costs, strict=True)
            ]
        least = max(merits) - 1e-12
        return next(self.classes[at] for at, merit in enumerate(merits) if merit >= least)


def unpack(tree: Json, document: Json) -> Json:
    """Turn a tree's flat lists into linked nodes, and return the root."""
    rules = []
    flipped = set(tree.get("flipped", []))
    listed = zip(tree.get("levels", []), tree.get("sides", ""), strict=True)
    for index, (feature, cut) in enumerate(zip(tree["feature"], tree["cut"], strict=True)):
        if document["features"][feature]["kind"] == "categorical":
            rules.append({"feature": feature, "sides": dict(islice(listed, cut))})
        else:
            threshold = float(document["thresholds"][feature][cut])
            sides = "RL" if index in flipped else "LR"
            rules.append({"feature": feature, "threshold": threshold, "sides": sides})

    classes = len(document["target"].get("classes", []))
    counts = (x for n in tree.get("counts", []) for x in ([0] * int(-n) if n < 0 else [n]))
    values, spreads, surrogates = (
        iter(tree.get(key, [])) for key in ("values", "spreads", "surrogates")
    )
    unused, top = iter(rules), dict[str, Any]()
    vacancies = [(top, "root")]
    for mark in tree["shape"]:
        parent, side = vacancies.pop()
        if mark == ".":
            node = {"value": next(values, None), "spread": next(spreads, 0)}
            node["counts"] = list(islice(counts, classes))
        else:
            node = {"rules": list(islice(unused, 1 + next(surrogates, 0))), "otherwise": mark}
            vacancies += [(node, "R"), (node, "L")]
        parent[side] = node
    return top["root"]


def find_leaf(node: Json, values: Values) -> Json:
    while "rules" in node:
        sides = (side_of(rule, values[rule["feature"]]) for rule in node["rules"])
        node = node[next(filter(None, sides), node["otherwise"])]
    return node


def side_of(rule: Json, value: float | None) -> str | None:
    if "threshold" not in rule:
        return rule["sides"].get(-1 if value is None else value)
    return None if value is None else rule["sides"][value >= rule["threshold"]]


def value_of(cell: Any, feature: Json) -> float | None:
    if feature["codes"]:
        return None if cell is None else feature["codes"].get(text(cell))
    markers = feature.get("notation", {}).get("missing")
    if (
        cell in (None, "")
        or cell != cell
        or text(cell) in (MISSING if markers is None else markers)
    ):
        return None
    if feature["kind"] == "numeric":
        return float(cell)
    moment = datetime.fromisoformat(cell)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def effect_of(value: float | None, effect: Json) -> float:
    if value is None:
        return effect.get("missing", 0)
    if effect.get("levels"):
        return effect["levels"][value]
    held = clip(value, effect.get("low", -BOUND), effect.get("high", BOUND))
    return clip(effect.get("slope", 0) * (held - effect.get("centre", 0)), -BOUND, BOUND)


def reach(intervals: Json, leaves: list[Json], level: float) -> list[float]:
    """How far each end of an interval lies from the prediction."""
    within = fmean((leaf["spread"] * intervals["unit"]) ** 2 for leaf in leaves)
    scale = intervals["floor"] + math.sqrt(pvariance(leaf["value"] for leaf in leaves) + within)
    errors, ends = intervals["errors"], []
    for tail in ((1 - level) / 2, (1 + level) / 2):
        place = tail * (len(errors) - 1)
        below, above = errors[math.floor(place)], errors[math.ceil(place)]
        ends.append(scale * (below + place % 1 * (above - below)))
    return ends


def text(label: Any) -> str:
    """A label as JSON spells it, with 1.0 the same as 1."""
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return label if isinstance(label, str) else json.dumps(label)


def normalized(weights: list[float]) -> list[float]:
    total = sum(weights)
    return [weight / total for weight in weights]


def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    model_path, rows_path = map(Path, sys.argv[1:])
    scorer = Scorer(json.loads(model_path.read_bytes()))
    with rows_path.open(encoding="utf-8-sig", newline="") as file:
        for row in json.load(file) if rows_path.suffix == ".json" else csv.DictReader(file):
            print(json.dumps(scorer.predict(row)))
