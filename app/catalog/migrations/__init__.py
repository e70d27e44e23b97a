"""Alembic migrations. A new one also raises SCHEMA_REVISION in database.py.

An upgrade of DBOS that changes its tables needs one too, even if empty: it is what triggers theirs.
"""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from app.errors import Conflict


def upgrade(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise Conflict(f"The catalog was written by a newer nearword ({error}). Upgrade this one.") from error
