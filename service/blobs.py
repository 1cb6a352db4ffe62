"""Large values, kept in the database in chunks so that neither side holds one whole.

A blob is written chunk by chunk, and counts once a record refers to it. The rest are swept.
"""

import hashlib
import logging
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import IO

import zstandard
from sqlalchemy import delete, exists, insert, select, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from service.clock import now
from service.database import Database, reason_for
from service.errors import NotFound
from service.records import BlobRecord, ChunkRecord, Record

CHUNK_BYTES = 4 * 2**20
GRACE_SECONDS = 600  # how long a writer has between its last chunk and its record
SWEEP_SECONDS = 5
_DELETED = "The data was deleted while it was being read."

log = logging.getLogger(__name__)


class CorruptBlob(Exception):
    """What was read is not what was stored."""


def store(database: Database, source: IO[bytes], compress: bool) -> int:
    """A transaction per chunk, so that other writers get a turn."""
    blob_id, digest, position = None, hashlib.sha256(), 0
    while (data := source.read(CHUNK_BYTES)) or blob_id is None:
        digest.update(data)
        stored = zstandard.compress(data) if compress else data
        position += 1
        with database.write() as session:
            if blob_id is None:
                created = insert(BlobRecord).values(compressed=compress).returning(BlobRecord.id)
                blob_id = session.execute(created).scalar_one()
            session.add(ChunkRecord(blob_id=blob_id, position=position, data=stored))
            progress = {"chunks": position, "sha256": digest.hexdigest(), "written_at": now()}
            session.execute(update(BlobRecord).filter_by(id=blob_id).values(progress))
    return blob_id


def chunks(database: Database, blob_id: int) -> Iterator[bytes]:
    """The stored bytes in order. No connection is held between chunks."""
    with database.read() as session:
        blob = session.get(BlobRecord, blob_id)
    if blob is None:
        raise NotFound(_DELETED)
    digest = hashlib.sha256()
    for position in range(1, blob.chunks + 1):
        stored = _chunk(database, blob_id, position)
        data = zstandard.decompress(stored) if blob.compressed else stored
        digest.update(data)
        # Before the last chunk leaves, so that a corrupt download is also a short one.
        if position == blob.chunks and digest.hexdigest() != blob.sha256:
            raise CorruptBlob(f"Blob {blob_id} does not match its SHA-256.")
        yield data


def read(database: Database, blob_id: int) -> bytes:
    return b"".join(chunks(database, blob_id))


def read_spans(
    database: Database, blob_id: int, spans: Iterable[tuple[int, int]]
) -> Iterator[bytes]:
    """The bytes at each (offset, size) of an uncompressed blob, for the caller to verify."""
    chunk = lru_cache(1)(lambda index: memoryview(_chunk(database, blob_id, index + 1)))
    for offset, size in spans:
        end = offset + size
        yield b"".join(
            chunk(start // CHUNK_BYTES)[max(offset - start, 0) : end - start]
            for start in range(offset - offset % CHUNK_BYTES, end, CHUNK_BYTES)
        )


def _chunk(database: Database, blob_id: int, position: int) -> bytes:
    with database.read() as session:
        chunk = session.get(ChunkRecord, (blob_id, position))
    if chunk is None:
        raise NotFound(_DELETED)
    return chunk.data


def release(session: Session, *blob_ids: int | None) -> None:
    """Their record is going, and nobody is writing them: the next sweep need not wait."""
    released = update(BlobRecord).where(BlobRecord.id.in_(blob_ids))
    session.execute(released.values(written_at=now(-GRACE_SECONDS)))


def sweep(database: Database, grace_seconds: float = GRACE_SECONDS) -> int:
    """Delete the blobs that no record refers to and nobody is writing; return how many."""
    orphaned = [BlobRecord.written_at <= now(-grace_seconds)] + [
        ~exists().where(key.parent == BlobRecord.id)
        for table in Record.metadata.tables.values()
        for key in table.foreign_keys
        if key.column.table is BlobRecord.__table__ and table is not ChunkRecord.__table__
    ]
    with database.read() as session:
        orphans = session.execute(select(BlobRecord.id, BlobRecord.chunks).where(*orphaned)).all()
    for blob_id, count in orphans:
        still_orphaned = select(BlobRecord.id).where(BlobRecord.id == blob_id, *orphaned)
        its_chunks = delete(ChunkRecord).where(ChunkRecord.blob_id.in_(still_orphaned))
        for position in range(count, 1, -1):  # one at a time, so that other writers get a turn
            with database.write() as session:
                session.execute(its_chunks.where(ChunkRecord.position == position))
        with database.write() as session:
            session.execute(delete(BlobRecord).where(BlobRecord.id == blob_id, *orphaned))
    return len(orphans)


@contextmanager
def kept_swept(database: Database) -> Iterator[None]:
    """Sweep on a thread, since a large blob can take longer than a job's lease."""
    leaving = threading.Event()

    def keep_sweeping() -> None:
        while not leaving.wait(SWEEP_SECONDS):
            try:
                if sweep(database) or database.is_sqlite:  # whose log a reader may have held
                    database.give_back_space(ChunkRecord.__tablename__)
            except (DBAPIError, sqlite3.Error) as error:
                log.warning("Could not free deleted data yet: %s", reason_for(error))

    threading.Thread(target=keep_sweeping, daemon=True).start()
    try:
        yield
    finally:
        leaving.set()
