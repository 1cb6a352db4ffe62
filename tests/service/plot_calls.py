"""Short ways to read a version's plots, and what they are checked against."""

from functools import cache
from uuid import uuid4
from xml.etree import ElementTree

import numpy as np
import polars as pl

from tests.service.model_calls import TITANIC, ok, train

PEOPLE = pl.read_csv(TITANIC).select("survived", "pclass", "sex", "age")[::4]
SVG = "{http://www.w3.org/2000/svg}"


@cache
def model_of(client, *, method, **learner):
    """The name of a model of PEOPLE, and of its dataset. Tests share it, so none may change it."""
    name = f"p{uuid4().hex[:12]}"
    if method in ("forest", "boosting", "rulefit"):
        learner["trees"] = 20
    train(client, name, PEOPLE.write_csv(), target="survived", learner={"method": method} | learner)
    return name


def view(client, model, plot, **query):
    return ok(client.get(f"/v1/models/{model}/plots/{plot}.json", params=query))


def numbers(client, model, plot, **query):
    return view(client, model, plot, **query)["data"]


def words(client, model, plot, **query):
    """All the text of a picture, which must be well formed and inert."""
    response = client.get(f"/v1/models/{model}/plots/{plot}.svg", params=query)
    assert response.status_code == 200, response.text
    assert response.headers["content-type"] == "image/svg+xml"
    assert response.headers["content-security-policy"].startswith("default-src 'none'")
    assert response.headers["x-content-type-options"] == "nosniff"
    assert len(response.content) < 1_000_000
    root = ElementTree.fromstring(response.content)
    assert not [*root.iter(f"{SVG}script"), *root.iter(f"{SVG}b")]
    return " ".join("".join(each.itertext()) for each in root.iter(f"{SVG}text"))


def plots(client, model):
    return {each["name"]: each for each in ok(client.get(f"/v1/models/{model}/plots"))["items"]}


def predict(client, model, rows):
    return ok(client.post(f"/v1/models/{model}/predict", json={"rows": rows}))["predictions"]


def chances(client, model, rows, label="lived"):
    return np.array([each["probabilities"][label] for each in predict(client, model, rows)])


def report(client, model):
    return ok(client.get(f"/v1/models/{model}"))["report"]
