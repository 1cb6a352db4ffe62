import io
import random

import pytest
from sqlalchemy import func, select, update

from service import blobs
from service.errors import NotFound
from service.records import ChunkRecord, DatasetRecord

SIZES = [0, 1, blobs.CHUNK_BYTES, 2 * blobs.CHUNK_BYTES + 1]


def store(database, data=b"data", compress=False):
    return blobs.store(database, io.BytesIO(data), compress)


@pytest.mark.parametrize("compress", [False, True])
def test_bytes_come_back_in_bounded_chunks(database, compress):
    for size in SIZES:
        data = random.Random(size).randbytes(size)
        chunks = list(blobs.chunks(database, store(database, data, compress)))
        assert b"".join(chunks) == data
        assert all(len(chunk) <= blobs.CHUNK_BYTES for chunk in chunks)


def test_compression_saves_space(database):
    store(database, b"a" * 100_000, compress=True)
    with database.read() as session:
        assert session.scalar(select(func.length(ChunkRecord.data))) < 1000


def test_corruption_is_noticed(database):
    blob_id = store(database)
    with database.write() as session:
        session.execute(update(ChunkRecord).values(data=b"date"))
    with pytest.raises(blobs.CorruptBlob):
        blobs.read(database, blob_id)


def test_the_sweep_takes_only_old_orphans(database):
    used, orphan = store(database), store(database)
    with database.write() as session:
        session.add(DatasetRecord(rows=1, profile={}, blob_id=used))
    assert blobs.sweep(database) == 0
    assert blobs.sweep(database, grace_seconds=0) == 1
    assert blobs.read(database, used) == b"data"
    with database.read() as session:
        assert session.scalars(select(ChunkRecord.blob_id)).all() == [used]
    assert store(database) > orphan


def test_a_blob_swept_while_it_is_read_is_not_cut_short_in_silence(database):
    chunks = blobs.chunks(database, store(database, bytes(blobs.CHUNK_BYTES + 1)))
    next(chunks)
    blobs.sweep(database, grace_seconds=0)
    with pytest.raises(NotFound):
        next(chunks)
