"""A whole server in one zip file: the catalog as a SQLite database, and every dataset and model.

It is the same for every database and storage, so restoring is also how to move between them.
"""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copyfileobj
from typing import Any

from sqlalchemy import URL, delete, insert, select
from sqlalchemy.orm import Session

from app.catalog import attempts, migrations
from app.catalog.database import Database, make_engine
from app.catalog.tables import UNFINISHED, ApiKey, Dataset, JobInput, JobRecord, ModelName, ModelVersion
from app.catalog.verification import StoredItem, read_whole, stored_items
from app.errors import Damaged
from app.storage import Storage, Stored
from app.storage.disk import files_in, flush
from app.stored_models import lost_files
from nearword.errors import BadInput, Conflict

_TABLES: list[Any] = [t.__table__ for t in (Dataset, JobRecord, JobInput, ModelName, ModelVersion, ApiKey)]
_CATALOG = "catalog.sqlite"
_MEMBER = re.compile(r"((?:datasets|models)/[\w-]+)/((?:\w+/)*\w[\w.]*)")


@contextmanager
def _snapshot(path: Path) -> Iterator[Session]:
    """Open a backup's catalog. Migrated like any catalog, so that a backup from an earlier release opens."""
    engine = make_engine(URL.create("sqlite", database=str(path)))
    try:
        with Session(engine) as session, session.begin():
            migrations.upgrade(session.connection())
            yield session
    finally:
        engine.dispose()


def _copy_rows(source: Session, target: Session) -> None:
    for table in _TABLES:
        for rows in source.execute(select(table)).mappings().partitions(500):
            target.execute(insert(table), list(map(dict, rows)))


def summary(items: list[StoredItem]) -> str:
    datasets = sum(bool(item.checksums) for item in items)
    return f"{datasets:,} dataset(s) and {len(items) - datasets:,} model version(s)"


def save(database: Database, storage: Storage, path: Path) -> str:
    """Write a backup. Safe while the server runs: stored files never change. Anything damaged stops it."""
    partial = path.with_name(f"{path.name}.partial")
    partial.touch(0o600)
    try:
        database.check_integrity()
        with storage.scratch.folder() as scratch, zipfile.ZipFile(partial, "w") as archive:
            with _snapshot(scratch / _CATALOG) as snapshot:
                with database.write() as live:
                    _copy_rows(live, snapshot)
                items = stored_items(snapshot)
            archive.write(scratch / _CATALOG, _CATALOG)
            for item in items:
                _save_files(database, storage, item, archive)
        flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return summary(items)


def _save_files(database: Database, storage: Storage, item: StoredItem, archive: zipfile.ZipFile) -> None:
    try:
        with read_whole(storage, item) as (folder, damaged):
            for name, file in files_in(folder).items():
                if name not in damaged:  # an index, which whoever opens the model makes again
                    archive.write(file, f"{item.key}/{name}")
            folder.stat()  # or it was deleted while it was listed
    except Damaged as error:
        with database.read() as session:
            if item not in stored_items(session):
                raise Conflict(f"{item.name} was deleted during the backup. Run it again.") from error
        raise Damaged(f"Nothing was saved. {error} Or delete it, and run the backup again.") from error


def restore(database: Database, storage: Storage, path: Path) -> str:
    """Fill an empty server from a backup.

    The files go in first and the catalog last, so a restore that fails can be run again.
    """
    with database.read() as session:
        _require_empty(session)
    try:
        with (
            storage.scratch.folder() as scratch,
            zipfile.ZipFile(path) as archive,
            _snapshot(Path(archive.extract(_CATALOG, scratch))) as snapshot,
        ):
            items = stored_items(snapshot)
            _restore_files(archive, storage, items)
            with database.write() as live:
                _require_empty(live)
                # The keys that this server has stay, beside those of the backup.
                own_keys = live.scalars(select(ApiKey.sha256)).all()
                snapshot.execute(delete(ApiKey).where(ApiKey.sha256.in_(own_keys)))
                _copy_rows(snapshot, live)
                for job in live.scalars(select(JobRecord).where(JobRecord.state.in_(UNFINISHED))).all():
                    job.checkpoint_key = None
                    attempts.hand_back(live, job)
    except (zipfile.BadZipFile, KeyError, EOFError, zlib.error) as error:
        raise BadInput(f"{path} is not a whole nearword backup ({error}). Use another copy.") from error
    return summary(items)


def _require_empty(session: Session) -> None:
    if any(session.scalar(select(table).limit(1)) for table in (Dataset, JobRecord, ModelName)):
        raise Conflict("This server already has data. Restore into a new data folder or database.")


def _restore_files(archive: zipfile.ZipFile, storage: Storage, items: list[StoredItem]) -> None:
    members = defaultdict(list)
    for member in filter(None, map(_MEMBER.fullmatch, archive.namelist())):
        members[member[1]].append(member[2])
    for item in items:
        if item.key not in members:
            raise KeyError(item.key)
        with storage.staging.folder() as folder:
            for name in members[item.key]:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(f"{item.key}/{name}") as packed, (folder / name).open("wb") as file:
                    copyfileobj(packed, file)
            if lost := lost_files(Stored(folder, storage.checker.damaged(folder, item.checksums))):
                raise KeyError(f"{item.name} has a damaged {lost[0]}")
            storage.delete(item.key)
            storage.put(folder, item.key)
