"""Connections and transactions, on SQLite and PostgreSQL alike."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, create_engine, event, exc, make_url
from sqlalchemy.orm import Session

OUTAGES = (exc.OperationalError, exc.InterfaceError)

_SQLITE_OPTIONS = {"timeout": 30, "isolation_level": None}  # we send BEGIN ourselves
_POSTGRES_OPTIONS = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 10}


class Database:
    def __init__(self, url: str) -> None:
        self.is_sqlite = make_url(url).drivername == "sqlite"
        self.engine = create_engine(
            url,
            connect_args=_SQLITE_OPTIONS if self.is_sqlite else _POSTGRES_OPTIONS,
            pool_pre_ping=not self.is_sqlite,
            max_overflow=-1,  # the threads bound it; a lower bound could deadlock nested reads
            hide_parameters=True,
            json_serializer=lambda value: to_json(value, inf_nan_mode="null").decode(),
            json_deserializer=from_json,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        self._writer = self.engine.execution_options(writes=True)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, committed at exit. Keep it short: SQLite has one writer at a time."""
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def give_back_space(self, table: str) -> None:
        """After deletions. It waits for nobody, so a long reader leaves some for the next call."""
        if self.is_sqlite:  # the file shrinks as the log is written into it
            with self._open_sqlite() as sqlite:
                sqlite.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        else:
            with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as postgres:
                postgres.exec_driver_sql(f"VACUUM (SKIP_LOCKED) {table}")

    def copy_sqlite_to(self, target: Path) -> None:
        """One moment's state, in a new file. Writers go on meanwhile."""
        with self._open_sqlite(timeout=30) as sqlite:
            sqlite.execute("VACUUM INTO ?", [str(target)])

    def _open_sqlite(self, timeout: float = 0) -> closing[sqlite3.Connection]:
        """The existing file, outside any transaction."""
        uri = Path(self.engine.url.database or "").absolute().as_uri()
        return closing(sqlite3.connect(f"{uri}?mode=rw", uri=True, timeout=timeout))

    def close(self) -> None:
        self.engine.dispose()


def reason_for(error: Exception) -> str:
    """The driver's own words, without the statement."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # Only a new file can be made to shrink on deletion; on another, this would wait to write.
    if connection.execute("PRAGMA page_count").fetchone() == (0,):
        connection.execute("PRAGMA auto_vacuum = FULL")
    try:
        connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        # Two processes switched a new file at once. The mode is the file's, so one is enough.
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
    connection.execute("PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads first and locks later fails at once if another has written between.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
