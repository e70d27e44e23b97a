"""Commands that work on the server's catalog and storage directly."""

import os
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any

from app.catalog import keys
from app.catalog.database import Database, database_url, wait_for_caches
from app.catalog.workers import live_workers
from app.cli.output import shown, table
from app.cli.server import read_settings
from app.errors import Damaged
from app.storage import Storage
from app.storage.disk import flush
from nearword.errors import BadInput, ServerUnavailable


def _open(options: dict[str, Any], may_create: bool = False) -> tuple[Database, Storage]:
    settings = read_settings(**options)
    if not settings.database_url and not Path(catalog := database_url(settings).database or "").exists():
        if not may_create:
            raise BadInput(f"There is no catalog at {catalog}. Give the server's --data-dir or NEARWORD_DATABASE_URL.")
        print(f"Starting a new catalog at {catalog}.", file=sys.stderr)
    database = Database(settings)
    storage = Storage(settings)
    database.migrate()
    storage.prepare()
    return database, storage


def make_secrets(folder: str, **_: Any) -> None:
    for name in ("database_password", "api_key"):
        path = Path(folder, name)
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:  # for its owner alone
                print(keys.new_secret(), file=file)
            flush(Path(file.name))
            os.replace(file.name, path)
    print(f"The secrets are in {folder}.")


def create_key(name: str, read_only: bool = False, **options: Any) -> None:
    secret = keys.new_secret()
    with _open(options, may_create=True)[0].write() as session:
        keys.add(session, name, secret, read_only)
    wait_for_caches()
    print(secret)


def list_keys(**options: Any) -> None:
    with _open(options)[0].read() as session:
        made = keys.every_key(session)
    kinds = ["revoked" if key.revoked_at else "read-only" if key.read_only else "read-write" for key in made]
    print(table([key.id, key.name, kind, f"{key.created_at:%Y-%m-%d}"] for key, kind in zip(made, kinds, strict=True)))


def revoke_key(id: str, **options: Any) -> None:
    with _open(options)[0].write() as session:
        keys.revoke(session, id)
    wait_for_caches()
    print(f"{id} is revoked.")


def backup(path: str, **options: Any) -> None:
    from app.catalog import backups  # slow to import, as are the others that open models

    print(f"Saved {backups.save(*_open(options), Path(path))} to {path}.")


def restore(path: str, **options: Any) -> None:
    from app.catalog import backups

    print(f"Restored {backups.restore(*_open(options, may_create=True), Path(path))}.")


def verify(**options: Any) -> None:
    from app.catalog import backups, verification

    database, storage = _open(options)
    database.check_integrity()
    with database.read() as session:
        items = verification.stored_items(session)
    damaged = 0
    for finding in verification.verify(storage, items):
        print(shown(finding), flush=True)
        damaged += isinstance(finding, Damaged)
    if damaged:
        raise Damaged(f"Of {backups.summary(items)}, {damaged:,} cannot be used.")
    print(f"Checked {backups.summary(items)}.")


def check_worker(**options: Any) -> None:
    settings = read_settings(**options)
    with Database(settings, answer_seconds=3).read() as session:
        if not live_workers(session, settings, socket.gethostname()):
            raise ServerUnavailable("No worker of this machine has been heard from lately. See its log.")
