"""A conditional inference tree, from a job to an imported copy."""

import polars as pl
import pytest

from tests.service.model_calls import TITANIC, ok, refused, train


def test_titanic_figure_4(client, name):
    table = pl.read_csv(TITANIC).drop_nulls("age").write_csv()
    features = ["pclass", "sex", "age", "sibsp"]
    train(client, name, table, target="survived", features=features, learner={"method": "ctree"})
    report = ok(client.get(f"/v1/models/{name}"))["report"]
    assert (report["leaves"], report["importance"][0]["feature"]) == (7, "sex")
    assert report["validation"]["metrics"]["error"] == pytest.approx(0.2, abs=0.025)

    nodes = ok(client.get(f"/v1/models/{name}/tree"))["nodes"]
    sizes = sorted(node["rows"] for node in nodes if not node["split"])
    assert sizes == [16, 24, 28, 123, 152, 236, 467]
    splits = {node["split"]["left"]["text"]: node["split"] for node in nodes if node["split"]}
    assert splits["age <= 9"]["right"]["text"] == "age > 9"
    assert all(0 <= split["p_value"] < 0.05 < split["statistic"] for split in splits.values())
    assert "age <= 9 and sibsp <= 2" in client.get(f"/v1/models/{name}/rules?format=text").text

    document = client.get(f"/v1/models/{name}/document").content
    ok(client.post(f"/v1/models/{name}-copy/versions", content=document), 201)
    assert ok(client.get(f"/v1/models/{name}-copy/tree"))["nodes"] == nodes
    rows = [{"pclass": 3, "sex": "male", "age": age, "sibsp": 0} for age in (9, 9.0001, None)]
    for model in (name, f"{name}-copy"):
        reply = ok(client.post(f"/v1/models/{model}/predict", json={"rows": rows}))
        assert [row["prediction"] for row in reply["predictions"]] == ["lived", "died", "died"]
    refused(client.post(f"/v1/models/{name}/prune", json={"cp": 0.01}))

    job = {"model": name, "dataset": name, "target": "survived"}
    learner = {"method": "ctree", "alpha": 0}
    assert "alpha" in refused(client.post("/v1/jobs", json=job | {"learner": learner}))
