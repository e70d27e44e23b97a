"""Local files: temporary folders, durable moves, and space that is held back for a full disk."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

RECENT_SECONDS = 30  # a folder this fresh may be about to be opened
_RESERVE_BYTES = 4 << 20


class Scratch:
    """Temporary folders. Each is locked while in use, so those of dead processes can be told apart."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @contextmanager
    def folder(self) -> Iterator[Path]:
        holder = self.root / uuid.uuid4().hex
        (holder / "files").mkdir(parents=True)
        with FileLock(holder / "lock", thread_local=False):
            try:
                yield holder / "files"
            finally:
                shutil.rmtree(holder, ignore_errors=True)

    def sweep(self) -> None:
        for holder in self.root.glob("*"):
            with suppress(Timeout, FileNotFoundError):
                if time.time() - holder.stat().st_mtime > RECENT_SECONDS:
                    with FileLock(holder / "lock", timeout=0):
                        shutil.rmtree(holder, ignore_errors=True)


class Reserve:
    """A file that only takes up space. Removing it lets the catalog record a deletion on a full disk."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "reserve"

    def release(self) -> None:
        self._path.unlink(missing_ok=True)

    def refill(self) -> None:
        if not self._path.exists() and not is_full(self._path.parent):
            with suppress(OSError):
                self._path.write_bytes(os.urandom(_RESERVE_BYTES))  # zeros may be stored in no space at all


def is_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < 2 * _RESERVE_BYTES


def files_in(folder: Path) -> dict[str, Path]:
    """List every file below a folder, by its relative name."""
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if not path.is_dir()}


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move_durably(folder: Path, target: Path) -> None:
    for path in [*folder.rglob("*"), folder]:
        flush(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(target)
    flush(target.parent)
    flush(target.parent.parent)
