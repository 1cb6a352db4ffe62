"""Short ways to get a model into a server, by training or from a written document."""

import io
from pathlib import Path

ROOT = Path(__file__).parents[2]
TITANIC = ROOT / "examples/data/titanic.csv"


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status=422):
    """The problem's detail."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    return ok(response, status)["detail"]


def parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def train(client, name, table, **request):
    """Upload a table under the model's name and train on it; give the job's result."""
    ok(client.post(f"/v1/datasets?name={name}", content=table), 201)
    request |= {"model": name, "dataset": name}
    job = ok(client.post("/v1/jobs?wait=170", json=request), 202)
    assert job["state"] == "succeeded", job
    return job["result"]


def stump(classes=("low", "high"), threshold=10.0):
    """A document: x below the threshold, or missing, gives 3 to 1 for the first class."""
    target = {"name": "y", "task": "classification", "classes": list(classes)}
    leaves = {"counts": [3, 1, 1, 3]}
    if not classes:
        target["task"], leaves = "regression", {"values": [0.1 + 0.2, 1e40], "weights": [4, 4]}
    return {
        "format_version": 1,
        "method": "cart",
        "target": target,
        "features": [
            {"name": "x", "kind": "numeric"},
            {"name": "colour", "kind": "categorical", "levels": ["red", "blue"]},
        ],
        "thresholds": [[threshold], []],
        "trees": [{"shape": "L..", "feature": [0], "cut": [0], **leaves}],
    }


def import_stump(client, name, query="", **options):
    return ok(client.post(f"/v1/models/{name}/versions{query}", json=stump(**options)), 201)
