import io
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sqlalchemy import delete, update

from service import blobs
from service.datasets import parts, store
from service.errors import NotFound
from service.paging import PageQuery
from service.records import ChunkRecord, DatasetRecord
from service.tables.reading import ReadOptions

FRAME = pl.DataFrame({"x": np.random.default_rng(0).random(4500).round(6), "n": range(4500)})


@pytest.fixture
def dataset(database, monkeypatch):
    """Five parts, each in several chunks."""
    monkeypatch.setattr(parts, "PART_BYTES", 1)
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 1500)
    return store.create(database, None, io.BytesIO(FRAME.write_csv().encode()), ReadOptions())


def test_any_run_of_rows_comes_back(database, dataset):
    assert store.load_frame(database, dataset, ["n", "x"]).equals(FRAME.select("n", "x"))
    for start, count in [(0, 1), (999, 2), (1000, 1000), (500, 3000), (4499, 9), (4500, 9)]:
        rows = store.load_rows(database, dataset, start, count)
        assert rows == FRAME.slice(start, count).to_dicts()


def test_a_page_reads_and_verifies_only_its_own_parts(database, dataset):
    with database.write() as session:
        session.execute(delete(ChunkRecord).where(ChunkRecord.position == 1))
    assert store.load_rows(database, dataset, 2000, 5) == FRAME.slice(2000, 5).to_dicts()
    with pytest.raises(NotFound):
        store.load_rows(database, dataset, 0, 5)
    with database.write() as session:
        session.execute(update(ChunkRecord).values(data=bytes(1500)))
    with pytest.raises(blobs.CorruptBlob):
        store.load_rows(database, dataset, 2000, 5)


def test_wide_datasets_end_a_page_early(database, dataset):
    wide = {"rows": 1, "profile": {"columns": [{}] * 5000}, "blob_id": dataset.blob_id}
    with database.write() as session:
        session.add_all(DatasetRecord(**wide) for _ in range(3))
    with database.read() as session:
        first, cursor = store.page_of(session, None, PageQuery())
        second, end = store.page_of(session, None, PageQuery(cursor=cursor))
    assert [[each.number for each in page] for page in (first, second)] == [[4, 3], [2, 1]]
    assert end is None


def test_the_parser_starts_without_the_compiler():
    code = "import sys, service.datasets.parsing; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
