"""Connections and transactions, the same on SQLite and PostgreSQL."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event, exc, inspect, make_url, text
from sqlalchemy.orm import Session

from app.errors import DiskFull, Unavailable
from app.settings import Settings

SCHEMA_REVISION = "2"
LEASE_SECONDS = 0.2
"""How long an API process may trust what it read of live versions and keys. Whoever changes them
waits this long before saying so, which makes the change visible everywhere at once."""

_WRITE_LOCK, _MIGRATION_LOCK = 0x6E656172, 0x776F7264
_BUSY_SECONDS = 120


def wait_out_leases() -> None:
    time.sleep(LEASE_SECONDS)


def database_url(settings: Settings) -> URL:
    if not settings.database_url:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / "catalog.sqlite"))
    url = make_url(settings.database_url)
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    if settings.database_password_file:
        url = url.set(password=settings.database_password_file.read_text().strip())
    return url


def make_engine(url: URL) -> Engine:
    if url.get_backend_name() != "sqlite":
        # The time-out frees the locks of a worker that froze inside a transaction.
        options = {"connect_timeout": 5, "options": "-c idle_in_transaction_session_timeout=10000"}
        return create_engine(url, pool_pre_ping=True, connect_args=options)
    engine = create_engine(
        url, max_overflow=-1, connect_args={"timeout": _BUSY_SECONDS, "isolation_level": "IMMEDIATE"}
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: Any) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = FULL")

    return engine


class Database:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.url = database_url(settings)
        self.engine = make_engine(self.url)
        self._is_sqlite = self.engine.dialect.name == "sqlite"

    @contextmanager
    def read(self) -> Iterator[Session]:
        try:
            with Session(self.engine, expire_on_commit=False) as session:
                yield session
        except (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError) as error:
            cause = getattr(error, "orig", None)
            if getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL" or getattr(cause, "sqlstate", "") == "53100":
                raise DiskFull from error
            raise Unavailable("The database cannot be reached. Try again shortly.") from error

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. Writers take turns, on both databases: they are few and brief, and what
        one has read then stays true until it commits."""
        with self.read() as session:
            turn = "BEGIN IMMEDIATE" if self._is_sqlite else f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
            session.execute(text(turn))
            yield session
            session.commit()

    def migrate(self) -> None:
        """Bring the schema up to date. Any number of processes may do this at once."""
        if self._revision() == SCHEMA_REVISION:
            return
        from app.catalog import migrations, queue  # slow to import, and seldom needed

        with self._migration_lock():
            if self._is_sqlite:
                with self.engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            queue.migrate(self)
            with self.write() as session:
                migrations.upgrade(session.connection())

    def _revision(self) -> str | None:
        with self.read() as session:
            if not inspect(session.connection()).has_table("alembic_version"):
                return None
            return session.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]

    @contextmanager
    def _migration_lock(self) -> Iterator[None]:
        if self._is_sqlite:
            with FileLock(f"{self.url.database}.lock"):
                yield
            return
        # Polled, since a waiting statement would hold up the queue's CREATE INDEX CONCURRENTLY.
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            while not connection.scalar(text(f"SELECT pg_try_advisory_lock({_MIGRATION_LOCK})")):
                time.sleep(0.1)
            try:
                yield
            finally:
                connection.execute(text(f"SELECT pg_advisory_unlock({_MIGRATION_LOCK})"))
