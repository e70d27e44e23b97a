"""What is particular to PostgreSQL. It all works through PgBouncer too, so no setting outlives its transaction."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, Engine, create_engine, event

_MIGRATION_LOCK = 0x776F7264
_CONNECT_SECONDS = 3
_POOL_SECONDS = 2
_POLL_SECONDS = 0.1


def make_engine(url: URL, answer_seconds: float | None) -> Engine:
    class ConnectionWithTimeout(psycopg.Connection[Any]):
        """A server that hangs keeps its sockets open, so only the client can set a limit."""

        def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
            try:
                return super().wait(gen, interval, answer_seconds if timeout is None else timeout)
            except psycopg.OperationalError as error:
                if timeout is None and not error.sqlstate:
                    self.close()
                raise

    engine = create_engine(url, pool_pre_ping=True, pool_timeout=_POOL_SECONDS, max_overflow=15)

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, arguments: Any, options: dict[str, Any]) -> Any:
        return ConnectionWithTimeout.connect(
            *arguments, **{"connect_timeout": _CONNECT_SECONDS, **options}, prepare_threshold=None
        )

    @event.listens_for(engine, "begin")
    def limit_idling(connection: Connection) -> None:
        # This frees the locks of a worker that froze inside a transaction.
        if connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT":
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 10000")

    return engine


@contextmanager
def migration_lock(engine: Engine) -> Iterator[None]:
    """Wait for a turn to migrate.

    The queue's CREATE INDEX CONCURRENTLY waits for any transaction that it catches in a statement. So the lock is
    polled, in a new transaction each time, and with no parameters, since a bound statement lasts as long as that.
    """
    while True:
        with engine.connect() as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            if connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({_MIGRATION_LOCK})").scalar():
                yield
                return
        time.sleep(_POLL_SECONDS)


def refusal(cause: BaseException | None) -> str | None:
    """Say what to change, if the server answered and said no. A refused connection has only its text to go by."""
    said = str(cause)
    state = getattr(cause, "sqlstate", None)
    if "authentication failed" in said or "no password supplied" in said:
        return "The database refused the user or its password. Check NEARWORD_DATABASE_URL and the password's file."
    if not state and "does not exist" in said:
        return "The database or its user does not exist. Create it, or check NEARWORD_DATABASE_URL."
    if state in ("42501", "3F000"):  # no right; no schema
        return f"The database says: {said.splitlines()[0]}. Grant the user CREATE on the database and on its schema."
    if state == "42P07":
        return (
            f"The database holds another application's tables: {said.splitlines()[0]}. Give nearword a database of "
            "its own, or a schema, by ending NEARWORD_DATABASE_URL in ?options=-csearch_path%3DSCHEMA."
        )
    return None
