"""Deleting gives the disk's space back."""

import random
from contextlib import closing

import polars as pl
import pytest
from sqlalchemy import func, select

from service.records import ChunkRecord
from tests.processes import Command, eventually
from tests.service.model_calls import ok, parquet, train

pytestmark = pytest.mark.long


def bytes_on_disk(database, folder):
    if database.is_sqlite:
        return sum(path.stat().st_size for path in folder.glob("treeserve.db*"))
    with database.read() as session:
        return session.scalar(select(func.pg_total_relation_size(ChunkRecord.__tablename__)))


def test_a_dataset_versions_and_a_batch_file_are_freed(database, empty_database_url, tmp_path):
    numbers = random.Random(0)
    table = pl.DataFrame({name: [numbers.random() for _ in range(400_000)] for name in "xyz"})
    server = Command(["serve", "--port", "0"], empty_database_url, tmp_path / "log")
    try:
        with closing(server.connect()) as client:
            train(client, "m", parquet(table.head(100)), target="y")
            ok(client.post("/v1/models/m/prune", json={"cp": 0.5}), 201)
            ok(client.post("/v1/datasets?name=large", content=parquet(table)), 201)
            batch = client.post("/v1/models/m/batch-predictions?wait=99", json={"dataset": "large"})
            assert bytes_on_disk(database, tmp_path) > 8e6

            ok(client.delete(ok(batch, 202)["result"]["url"]), 204)
            ok(client.delete("/v1/models/m@2"), 204)
            ok(client.delete("/v1/models/m?all_versions=true"), 204)
            for dataset in ok(client.get("/v1/datasets"))["items"]:
                ok(client.delete(f"/v1/datasets/{dataset['id']}"), 204)

            def is_freed():
                with database.read() as session:
                    chunks = session.scalar(select(func.count()).select_from(ChunkRecord))
                return chunks == 0 and bytes_on_disk(database, tmp_path) < 5e5

            eventually(is_freed, seconds=30)
    finally:
        server.kill()
