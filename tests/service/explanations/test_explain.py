import pytest

from tests.service.model_calls import ROOT, TITANIC, import_stump, ok, refused, train
from tests.service.plot_calls import model_of

PENGUINS = (ROOT / "examples/data/penguins.csv").read_bytes()


def explanations(client, name, query="", **body):
    return ok(client.post(f"/v1/models/{name}/explain?{query}", **body))["explanations"]


def test_a_stump_is_explained_in_full(client, name):
    import_stump(client, name)
    rows = {"rows": [{"x": 12, "colour": "red"}, {"x": None, "colour": "red"}]}
    high, missing = explanations(client, name, json=rows)
    assert high == {
        "prediction": "high",
        "class": "high",
        "scale": "probability",
        "baseline": 0.5,
        "output": 0.75,
        "contributions": {"x": pytest.approx(0.25), "colour": 0},
        "path": ["x >= 10"],
    }
    assert missing["path"] == ["x is missing, so it goes with x < 10"]
    assert explanations(client, name, "class=low", json=rows)[0]["output"] == 0.25
    assert explanations(client, name, json={"rows": []}) == []
    for query in ("class=middle", "class="):
        assert '"low", "high"' in refused(
            client.post(f"/v1/models/{name}/explain?{query}", json=rows)
        )
    assert "lacks" in refused(client.post(f"/v1/models/{name}/explain", json={"rows": [{"x": 1}]}))


def test_a_path_names_the_surrogate_that_stood_in(client, name):
    train(client, name, PENGUINS, target="species")
    row = {"bill_length_mm": 39, "bill_depth_mm": 18.7}
    (found,) = explanations(client, name, "absent=missing", json={"rows": [row]})
    assert found["path"][0] == (
        "flipper_length_mm is missing, so bill_depth_mm >= 16.35 stands in for "
        "flipper_length_mm < 206.5"
    )
    assert found["class"] == found["prediction"] == "Adelie"


@pytest.mark.parametrize(
    ("learner", "scale"),
    [
        ({"method": "ctree"}, "probability"),
        ({"method": "forest"}, "probability"),
        ({"method": "boosting"}, "log_odds"),
        ({"method": "elastic_net"}, "log_odds"),
        ({"method": "rulefit"}, "log_odds"),
        ({"method": "linear", "link": "probit"}, "probit"),
    ],
)
def test_a_table_is_explained_as_its_rows_are(client, learner, scale):
    name = model_of(client, **learner)
    found = explanations(client, name, content=TITANIC.read_bytes())
    assert (len(found), found[0]["scale"], found[0]["class"]) == (1309, scale, "lived")
    for each in found:
        total = each["baseline"] + sum(each["contributions"].values())
        assert total == pytest.approx(each["output"], abs=1e-8)
    row = {"pclass": 1, "sex": "female", "age": 29, "sibsp": 0, "parch": 0}
    assert explanations(client, name, json={"rows": [row]}) == found[:1]
    (second_class,) = explanations(client, name, json={"rows": [row | {"pclass": 2}]})
    assert max(second_class["contributions"].values()) == second_class["contributions"]["sex"]
