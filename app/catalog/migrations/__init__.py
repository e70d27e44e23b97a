"""Alembic migrations. A new one also raises SCHEMA_REVISION in tables.py.

An upgrade of DBOS that changes its tables needs one too, even if empty: it is what triggers theirs.
"""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, inspect

from app.catalog.tables import VERSION_TABLE
from nearword.errors import Conflict


def upgrade(connection: Connection) -> None:
    tables = set(inspect(connection).get_table_names())
    if VERSION_TABLE not in tables and tables >= {"alembic_version", "litter", "model_versions"}:  # schema 1
        connection.exec_driver_sql(f"ALTER TABLE alembic_version RENAME TO {VERSION_TABLE}")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise Conflict(f"The catalog was written by a newer nearword ({error}). Upgrade this one.") from error
