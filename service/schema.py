"""Brings a database's tables up to date."""

from functools import cache

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, select

from service.database import Database

_MIGRATION_LOCK = int.from_bytes(b"treesrv")


def migrate(database: Database) -> None:
    """One transaction under a lock, so that processes may start together."""
    with database.write() as session:
        if not database.is_sqlite:
            session.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config = _config()
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "head")


def is_migrated(database: Database) -> bool:
    """Revisions are numbered. A later one passes, so old replicas serve on during an upgrade."""
    with database.read() as session:
        revision = MigrationContext.configure(session.connection()).get_current_revision()
    return revision is not None and revision >= _newest_revision()


@cache
def _newest_revision() -> str:
    return ScriptDirectory.from_config(_config()).get_heads()[0]


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "migrations:.")
    return config
