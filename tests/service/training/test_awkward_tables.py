"""Tables that are awkward to train on, with every learner."""

import numpy as np
import polars as pl
import pytest

ROWS = 200
SIDE = np.arange(ROWS) % 2
NOISE = np.random.default_rng(0).random(ROWS)
TABLE = pl.DataFrame({"x": SIDE + NOISE / 2, "y": np.array(["no", "yes"])[SIDE]})
LEARNERS = {
    "cart": {"method": "cart"},
    "forest": {"method": "forest", "trees": 20, "features_per_split": "all"},
    "boosting": {"method": "boosting", "trees": 60, "learning_rate": 0.3},
}


class Trainer:
    def __init__(self, client, name, learner):
        self.client, self.name, self.learner = client, name, learner
        self.url = f"/v1/models/{name}@latest"

    def submit(self, frame, **fields):
        dataset = self.client.post("/v1/datasets", content=frame.write_csv()).json()["id"]
        job = {"model": self.name, "dataset": dataset, "target": "y", "learner": self.learner}
        return self.client.post("/v1/jobs?wait=170", json=job | fields)

    def train(self, frame, **fields):
        job = self.submit(frame, **fields).json()
        assert job.get("state") == "succeeded", job
        return self.client.get(self.url).json()

    def predict(self, frame):
        reply = self.client.post(f"{self.url}/predict", json={"rows": frame.to_dicts()})
        return [each["prediction"] for each in reply.json()["predictions"]]


@pytest.fixture(params=LEARNERS)
def trainer(request, client, name):
    return Trainer(client, name, LEARNERS[request.param])


def warnings_of(version):
    return {(each["code"], each.get("column")) for each in version["report"]["warnings"]}


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (3, 7), (0.5, 1.5)])
def test_text_boolean_and_two_valued_targets_are_classes(trainer, labels):
    frame = TABLE.with_columns(y=np.array(labels)[SIDE])
    assert trainer.train(frame)["task"] == "classification"
    assert repr(trainer.predict(frame.head(2))) == repr([*labels])


@pytest.mark.parametrize(
    ("frame", "fields", "words"),
    [
        (TABLE.with_columns(y=np.arange(ROWS) % 3), {}, '"task"'),
        (TABLE.with_columns(y=np.arange(ROWS) % 20), {}, '"task"'),
        (TABLE.with_columns(y=pl.lit("no")), {}, "one class"),
        (TABLE.head(4), {"validation": {"folds": 5}}, "folds"),
        (TABLE.with_columns(w=NOISE - 0.5), {"weight": "w"}, "negative"),
        (pl.DataFrame({"x": 0.5, "y": [f"c{n}" for n in range(3000)]}), {}, "3,000 classes"),
    ],
)
def test_what_cannot_be_trained_is_refused(trainer, frame, fields, words):
    reply = trainer.submit(frame, **fields)
    assert reply.status_code == 422
    assert words in reply.json()["detail"]


def test_rows_without_a_target_and_useless_columns_are_left_out(trainer):
    frame = TABLE.with_columns(y=pl.when(pl.row_index() >= 3).then("y"), same=1, empty=None)
    version = trainer.train(frame)
    assert version["report"]["rows"]["without_target"] == 3
    assert version["sha256"] == trainer.train(TABLE[3:])["sha256"]
    assert warnings_of(version) >= {("constant", "same"), ("empty", "empty"), ("leak", "x")}


@pytest.mark.parametrize("validation", [{}, {"validation": {"folds": 5}}])
def test_a_class_and_a_level_of_one_row_shift_no_label(trainer, validation):
    common = TABLE.with_columns(level=np.where(NOISE > 0.5, "p", "q"))
    rare = pl.DataFrame({"x": 9.0, "y": "a rare one", "level": "a"})
    version = trainer.train(pl.concat([rare, common]), **validation)
    assert version["classes"] == ["a rare one", "no", "yes"]
    assert trainer.predict(common.head(20)) == common["y"].head(20).to_list()
    matrix = np.array(version["report"]["validation"]["metrics"]["confusion_matrix"])
    assert matrix[1, 1] + matrix[2, 2] >= 0.9 * matrix.sum()
    assert ("imbalance", "y") in warnings_of(version)


def test_hundreds_of_levels_with_many_classes(trainer):
    levels = np.arange(9000) % 300  # boosting needs ten rows of a level in each sample
    frame = pl.DataFrame({"x": [f"l{n}" for n in levels], "y": [f"c{n % 12}" for n in levels]})
    assert trainer.train(frame)["report"]["validation"]["metrics"]["error"] < 0.1


def test_values_that_differ_only_beyond_float32(trainer):
    frame = pl.DataFrame({"x": 1 + SIDE * 1e-12, "y": 1e12 + SIDE})
    version = trainer.train(frame, task="regression")
    assert trainer.predict(frame.head(2)) == pytest.approx([1e12, 1e12 + 1], abs=0.01, rel=0)
    assert version["report"]["validation"]["metrics"]["r2"] > 0.99


def test_any_name_survives_training_export_and_prediction(trainer, client):
    names = ["größe (m²) 🌳", "^a.*$", "*", 'say "a,b"; c', "a/b~c\\d", "{0} %s <b>'", "目标"]
    frame = TABLE.select(*(pl.col("x").alias(name) for name in names[:-1]), 目标="y")
    version = trainer.train(frame, target=names[-1])
    assert [feature["name"] for feature in version["features"]] == names[:-1]
    document = client.get(f"{trainer.url}/document").content
    assert client.post(f"/v1/models/{trainer.name}/versions", content=document).status_code == 201
    assert trainer.predict(frame.head(2)) == ["no", "yes"]


@pytest.mark.parametrize("features", [["x", "copy"], ["copy", "x"]])
def test_equal_splits_go_to_the_earlier_feature_then_the_lower_threshold(trainer, features):
    """Cutting off x = 0 and cutting off x = 2 gain exactly the same."""
    x = np.arange(300) % 3
    frame = pl.DataFrame({"x": x, "copy": x, "y": x - 1})
    trainer.learner = (
        trainer.learner
        | {"max_depth": 1}
        | {
            "cart": {"prune": "none"},
            "forest": {"replace": False, "sample_fraction": 1},
            "boosting": {"trees": 1, "subsample": 1, "early_stopping": False},
        }[trainer.learner["method"]]
    )
    trainer.train(frame, features=features, task="regression")
    probes = pl.DataFrame({features[0]: [0, 1, 2], features[1]: 1})
    low, middle, high = trainer.predict(probes)
    assert low < middle == high
