"""Brings a database's tables up to date."""

from alembic import command
from alembic.config import Config
from sqlalchemy import func, select

from service.database import Database

_MIGRATION_LOCK = int.from_bytes(b"treesrv")


def migrate(database: Database) -> None:
    """One transaction under a lock, so that processes may start together."""
    with database.write() as session:
        if not database.is_sqlite:
            session.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config = Config(attributes={"connection": session.connection()})
        config.set_main_option("script_location", "migrations:.")
        command.upgrade(config, "head")
