from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from service.records import Record


def test_the_migrations_make_the_tables_of_the_records(database):
    with database.read() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Record.metadata) == []
