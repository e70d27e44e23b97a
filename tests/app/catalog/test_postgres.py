from concurrent.futures import ThreadPoolExecutor

from app.catalog.database import Database
from app.catalog.postgres import migration_lock
from app.settings import Settings


def test_those_who_wait_to_migrate_never_hold_up_a_concurrent_index(tmp_path, postgres, monkeypatch):
    """Such an index waits for every transaction that it catches in a statement, until that transaction ends."""
    engine = Database(Settings(data_dir=tmp_path, database_url=postgres.new_database())).engine
    monkeypatch.setattr("app.catalog.postgres._POLL_SECONDS", 0)

    def migrate():
        with migration_lock(engine):
            return True

    with (
        ThreadPoolExecutor(4) as pool,
        migration_lock(engine),
        engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection,
    ):
        waiters = [pool.submit(migrate) for _ in range(4)]
        connection.exec_driver_sql("SET lock_timeout = '20s'; CREATE TABLE entries (id int)")
        for _ in range(30):
            connection.exec_driver_sql("CREATE INDEX CONCURRENTLY ON entries (id)")
        assert not any(waiter.done() for waiter in waiters)
    assert all(waiter.result() for waiter in waiters)
    engine.dispose()
