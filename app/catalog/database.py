"""Connections and transactions, the same on SQLite and PostgreSQL."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event, exc, inspect, make_url, text
from sqlalchemy.orm import Session

from app.catalog.tables import SCHEMA_REVISION, VERSION_TABLE
from app.errors import Damaged, DiskFull
from app.settings import Settings
from nearword.errors import ServerUnavailable

CACHE_SECONDS = 0.2
"""How long an API process may trust what it read of live versions and keys. Whoever changes them
waits this long before saying so, which makes the change visible everywhere at once."""

_WRITE_LOCK = 0x6E656172
_BUSY_SECONDS = 120


def wait_for_caches() -> None:
    time.sleep(CACHE_SECONDS)


def database_url(settings: Settings) -> URL:
    if not settings.database_url:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / "catalog.sqlite"))
    url = make_url(settings.database_url)
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    if settings.database_password_file:
        url = url.set(password=settings.database_password_file.read_text().strip())
    return url


def make_engine(url: URL, answer_seconds: float | None = None) -> Engine:
    """Connect to a catalog. `answer_seconds` is how long a database server may take over a statement."""
    if url.get_backend_name() != "sqlite":
        from app.catalog import postgres  # its driver is slow to import

        return postgres.make_engine(url, answer_seconds)
    _keep_private(Path(url.database or ""))
    engine = create_engine(
        url, max_overflow=-1, connect_args={"timeout": _BUSY_SECONDS, "isolation_level": "IMMEDIATE"}
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: Any) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = FULL")

    return engine


def _keep_private(path: Path) -> None:
    """Make a SQLite catalog readable by its owner alone.

    SQLite would make the file readable by all. It gives its journals the file's own mode.
    """
    # Closing a descriptor of the file would drop this process's locks on it, so one that exists is not opened.
    with suppress(OSError):
        path.touch(0o600, exist_ok=False)
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):
            Path(f"{path}{suffix}").chmod(0o600)


class Database:
    def __init__(self, settings: Settings, answer_seconds: float | None = None) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.url = database_url(settings)
        self.engine = make_engine(self.url, answer_seconds)
        self._is_sqlite = self.engine.dialect.name == "sqlite"

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._explaining_errors(), Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = getattr(error, "orig", None)
            name = getattr(cause, "sqlite_errorname", "")
            if name == "SQLITE_FULL" or getattr(cause, "sqlstate", "") == "53100":
                raise DiskFull from error
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise Damaged.catalog(cause) from error
            if not self._is_sqlite:
                from app.catalog.postgres import refusal

                if remedy := refusal(cause):
                    raise ServerUnavailable(remedy, "database_refused") from error
            if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.InternalError | exc.TimeoutError):
                raise ServerUnavailable("The database cannot be reached. Try again shortly.") from error
            raise

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Open a transaction.

        Writers take turns, on both databases: they are few and brief, and what one has read then stays true until it
        commits.
        """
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

        with self._explaining_errors(), self._migration_lock():
            if self._is_sqlite:
                with self.engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            queue.migrate(self.url)
            with self.write() as session:
                migrations.upgrade(session.connection())

    def _revision(self) -> str | None:
        with self.read() as session:
            if not inspect(session.connection()).has_table(VERSION_TABLE):
                return None
            return session.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))  # type: ignore[no-any-return]

    def _migration_lock(self) -> AbstractContextManager[object]:
        if self._is_sqlite:
            return FileLock(f"{self.url.database}.lock")
        from app.catalog.postgres import migration_lock

        return migration_lock(self.engine)

    def check_integrity(self) -> None:
        """Have SQLite read its whole file. A database server looks after its own."""
        with self.read() as session:
            if self._is_sqlite and (problem := session.scalar(text("PRAGMA integrity_check(1)"))) != "ok":
                raise Damaged.catalog(problem)
