"""Alembic's entry point: `service.schema` lends a connection; the `alembic` command has none."""

from alembic import context
from sqlalchemy import Connection

from service.database import Database
from service.records import Record
from service.settings import Settings


def run_on(connection: Connection) -> None:
    context.configure(connection, target_metadata=Record.metadata, render_as_batch=True)
    context.run_migrations()


if lent := context.config.attributes.get("connection"):
    run_on(lent)
else:
    with Database(Settings().database_url).write() as session:
        run_on(session.connection())
