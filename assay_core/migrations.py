"""Brings a database to the schema of this release, with Alembic.

A migration is named `NNNN_subject.py` and its revision is `NNNN`. That lets the usual start-up, on a new or a
current database, go without importing Alembic.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Engine, MetaData, inspect
from sqlalchemy.exc import DatabaseError

from assay_core.errors import Unavailable

if TYPE_CHECKING:
    from alembic.config import Config


def migrate(engine: Engine, path: Path, metadata: MetaData, migrations: Path) -> None:
    revisions = sorted(script.name[:4] for script in migrations.glob("[0-9]*.py"))
    try:
        with engine.begin() as connection:
            # The driver opens no transaction for DDL by itself, and half a schema would never open again.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            if not inspect(connection).has_table("alembic_version"):
                _create(connection, metadata, revisions[-1])
                return
            current = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
            if current not in revisions:
                raise Unavailable(
                    f"{path} was written by a newer Assay (schema {current}; this one knows up to {revisions[-1]}). "
                    "Upgrade Assay to open it. Nothing was changed."
                )
            if current != revisions[-1]:
                copy_database(path, path.with_name(f"{path.name}.schema-{current}.backup"))
                _upgrade(connection, migrations)
    except DatabaseError as error:
        raise Unavailable(f"Cannot open the database {path}: {error.orig}.") from None


def _create(connection: Connection, metadata: MetaData, head: str) -> None:
    metadata.create_all(connection)
    connection.exec_driver_sql("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
    connection.exec_driver_sql("INSERT INTO alembic_version VALUES (?)", (head,))


def copy_database(path: Path, copy: Path) -> None:
    """As of one moment, even while it is being written."""
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)


def _upgrade(connection: Connection, migrations: Path) -> None:
    from alembic import command

    command.upgrade(alembic_config(connection, migrations), "head")


def alembic_config(connection: Connection, migrations: Path, metadata: MetaData | None = None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "metadata": metadata})
    # Alembic reads its options with %-interpolation.
    config.set_main_option("script_location", str(Path(__file__).with_name("alembic")).replace("%", "%%"))
    config.set_main_option("path_separator", "newline")
    config.set_main_option("version_locations", str(migrations).replace("%", "%%"))
    return config
