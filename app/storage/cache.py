"""Folders that can be made again: encoded corpora, rebuilt indexes and copies from a bucket."""

import os
import shutil
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from app.logs import log
from app.storage import checksums
from app.storage.checksums import Checker
from app.storage.disk import RECENT_SECONDS, Scratch, move_durably


class Cache:
    """The least recently used entries go when the cache is full, but never the last."""

    def __init__(self, root: Path, scratch: Scratch, checker: Checker, max_bytes: int) -> None:
        self.root = root
        self._scratch = scratch
        self._checker = checker
        self._max_bytes = max_bytes

    def get(self, name: str, build: Callable[[Path], object]) -> Path:
        """Return an entry that is whole, building it first if it is absent or damaged."""
        if entry := self.find(name):
            if self.is_whole(entry):
                return entry
            log("damaged cache entry dropped", entry=name)
            self.remove(name)

        def build_and_seal(folder: Path) -> None:
            build(folder)
            self._checker.seal(folder)

        return self.add(name, build_and_seal)

    def is_whole(self, entry: Path, reread: bool = False) -> bool:
        return (entry / checksums.FILE_NAME).exists() and not self._checker.damaged(entry, reread=reread)

    def find(self, name: str) -> Path | None:
        """Return an entry without checking it."""
        with suppress(FileNotFoundError):
            os.utime(self.root / name)
            return self.root / name
        return None

    def add(self, name: str, build: Callable[[Path], object]) -> Path:
        entry = self.root / name
        with self._scratch.folder() as folder:
            build(folder)
            os.utime(folder)
            try:
                move_durably(folder, entry)
                os.utime(entry)  # again, since flushing a large one takes long
            except OSError:
                if not entry.exists():  # otherwise another process built it first
                    raise
        self.trim()
        return entry

    def remove(self, name: str) -> None:
        # By way of a rename, so that nobody finds half an entry. It takes no space, which there may not be.
        removed = self._scratch.root / uuid.uuid4().hex
        with suppress(FileNotFoundError):
            self._checker.forget(self.root / name)
            self._scratch.root.mkdir(exist_ok=True)
            (self.root / name).rename(removed)
            shutil.rmtree(removed, ignore_errors=True)

    def trim(self) -> None:
        with suppress(FileNotFoundError):  # another process is trimming too
            entries = sorted((e.stat().st_mtime, e.name, _size(e)) for e in self.root.glob("*"))
            excess = sum(size for _, _, size in entries) - self._max_bytes
            for used_at, name, size in entries[:-1]:
                if excess > 0 and time.time() - used_at > RECENT_SECONDS:
                    self.remove(name)
                    excess -= size


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*"))
