import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from assay_core.database import Database
from assay_core.errors import Unavailable
from assay_core.migrations import alembic_config
from bench_server.store import tables as bench
from control_plane.store import tables as control


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("tables", [bench, control])
def test_the_history_builds_exactly_the_tables(tables):
    with create_engine("sqlite://").begin() as connection:
        command.upgrade(alembic_config(connection, tables.MIGRATIONS), "head")
        assert compare_metadata(MigrationContext.configure(connection), tables.Table.metadata) == []


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "100% data.db"
    Database(path, control.Table.metadata, control.MIGRATIONS).close()
    sql(path, "CREATE TABLE kept AS SELECT 'paid for' AS work")
    return path


def with_next_migration(tmp_path, body):
    history = shutil.copytree(control.MIGRATIONS, tmp_path / "history")
    head = max(path.name[:4] for path in history.glob("*.py"))
    script = f"from alembic import op\nrevision = '9000'\ndown_revision = {head!r}\ndef upgrade():\n    {body}\n"
    (history / "9000_next.py").write_text(script)
    return history


def test_an_older_database_is_backed_up_and_then_upgraded(database, tmp_path):
    history = with_next_migration(tmp_path, "op.execute('ALTER TABLE kept RENAME TO moved')")
    Database(database, control.Table.metadata, history).close()
    assert sql(database, "SELECT * FROM moved") == [("paid for",)]
    [backup] = tmp_path.glob("*.backup")
    assert sql(backup, "SELECT * FROM kept") == [("paid for",)]


def test_a_migration_that_fails_changes_nothing(database, tmp_path):
    history = with_next_migration(tmp_path, "op.execute('DROP TABLE kept'); op.execute('NONSENSE')")
    with pytest.raises(Unavailable):
        Database(database, control.Table.metadata, history)
    assert sql(database, "SELECT * FROM kept") == [("paid for",)]


def test_a_newer_database_is_refused(database):
    sql(database, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Unavailable, match="newer Assay"):
        Database(database, control.Table.metadata, control.MIGRATIONS)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "notes.db").write_text("not a database, and long enough to show it" * 9)
    with pytest.raises(Unavailable, match=r"notes\.db"):
        Database(tmp_path / "notes.db", control.Table.metadata, control.MIGRATIONS)
