"""What the first release stored must still open, and give the same answers."""

import json
import shutil
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, func, select

from service.database import Database
from service.settings import Settings
from tests.conftest import new_database
from tests.processes import Command
from tests.service.model_calls import ROOT, ok

FOLDER = ROOT / "tests/fixtures/format-1"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
MODELS = ANSWERS["models"]


def copy_to_postgres(file, url):
    """Into the tables of the fixture's own revision, so that the server has to migrate them."""
    with (
        closing(Database(f"sqlite:///{file}")) as sqlite,
        closing(Database(Settings(database_url=url).database_url)) as postgres,
        sqlite.engine.connect() as source,
        postgres.engine.begin() as target,
    ):
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", "migrations:.")
        command.upgrade(config, source.exec_driver_sql("SELECT * FROM alembic_version").scalar())
        old, new = MetaData(), MetaData()
        old.reflect(source)
        new.reflect(target)
        for table in new.sorted_tables:
            rows = source.execute(old.tables[table.name].select()).mappings()
            for row in rows if table.name != "alembic_version" else ():
                target.execute(table.insert(), {k: v for k, v in row.items() if v is not None})
            if (serial := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, serial.name)
                target.execute(select(func.setval(sequence, func.max(serial))))


@pytest.fixture(scope="module")
def old(backend, tmp_path_factory):
    """A server on a copy of the fixture's database, called with the key that it holds."""
    folder = tmp_path_factory.mktemp("format-1")
    shutil.copy(FOLDER / "database.sqlite", folder / "treeserve.db")
    with new_database(backend, folder) as url:
        if backend == "postgresql":
            copy_to_postgres(folder / "treeserve.db", url)
        server = Command(["serve", "--port", "0", "--no-worker"], url, folder / "log")
        try:
            with closing(server.connect()) as client:
                assert client.get("/v1/models").status_code == 401
                client.headers["Authorization"] = f"Bearer {ANSWERS['key']}"
                yield client
        finally:
            server.kill()


def assert_predicts(client, ref, expected):
    reply = ok(client.post(f"/v1/models/{ref}/predict", json={"rows": ANSWERS["rows"]}))
    for found, wanted in zip(reply["predictions"], expected, strict=True):
        for field, value in wanted.items():
            is_label = isinstance(value, str | bool)
            assert found[field] == (value if is_label else pytest.approx(value, rel=1e-12))


@pytest.mark.parametrize("model", MODELS)
def test_a_stored_version_is_unchanged(old, model):
    assert_predicts(old, model, MODELS[model]["predictions"])
    assert ok(old.get(f"/v1/models/{model}"))["report"]["validation"]["metrics"]
    assert ok(old.get(f"/v1/jobs/{MODELS[model]['job']}"))["result"]["model"] == model
    document = old.get(f"/v1/models/{model}/document").content
    assert document == (FOLDER / f"{model}.json").read_bytes()


@pytest.mark.parametrize("model", MODELS)
def test_a_document_can_be_imported(old, model, name):
    document = (FOLDER / f"{model}.json").read_bytes()
    ok(old.post(f"/v1/models/{name}/versions", content=document), 201)
    assert_predicts(old, name, MODELS[model]["predictions"])


@pytest.mark.parametrize("model", ["cart-regression", "cart-classes"])
def test_a_tree_is_pruned_again_from_its_stored_sequence(old, model):
    pruned = MODELS[model]["pruned"]
    assert pruned != MODELS[model]["predictions"]
    assert_predicts(old, f"{model}@pruned", pruned)
    assert ok(old.post(f"/v1/models/{model}/prune", json=ANSWERS["pruning"]), 201)["version"] == 3
    assert_predicts(old, f"{model}@3", pruned)


@pytest.mark.parametrize("model", [model for model in MODELS if "auc" in MODELS[model]])
def test_the_predictions_of_a_validation_are_still_drawn(old, model):
    curves = ok(old.get(f"/v1/models/{model}/plots/roc.json"))["data"]["curves"]
    assert curves[0]["auc"] == pytest.approx(MODELS[model]["auc"])


def test_the_dataset_can_be_read_and_scored(old):
    assert ok(old.get("/v1/datasets/generated/rows?limit=5"))["items"] == ANSWERS["dataset_rows"]
    scored = ok(old.post("/v1/models/cart-regression/evaluate", json={"dataset": "generated"}))
    trained = ok(old.get("/v1/models/cart-regression"))["report"]["training"]
    assert scored["metrics"]["rmse"] == pytest.approx(trained["metrics"]["rmse"])
