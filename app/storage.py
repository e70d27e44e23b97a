"""The one door to stored files: a folder, or an S3-compatible bucket behind a local cache.

A key names a folder of files that is written once, in scratch space, and then put in whole.
"""

import errno
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import fsspec
from filelock import FileLock, Timeout
from fsspec.implementations.local import LocalFileSystem

from app.errors import Unavailable
from app.settings import Settings

_RECENT_SECONDS = 30  # a cache entry this fresh may be about to be opened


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
                if time.time() - holder.stat().st_mtime > _RECENT_SECONDS:
                    with FileLock(holder / "lock", timeout=0):
                        shutil.rmtree(holder, ignore_errors=True)


class Cache:
    """Folders that can be made again. The least recently used go when the cache is full, but never the last."""

    def __init__(self, root: Path, scratch: Scratch, max_bytes: int) -> None:
        self.root, self._scratch, self._max_bytes = root, scratch, max_bytes

    def get(self, name: str, build: Callable[[Path], object]) -> Path:
        entry = self.root / name
        with suppress(FileNotFoundError):
            os.utime(entry)
            return entry
        with self._scratch.folder() as folder:
            build(folder)
            os.utime(folder)
            try:
                _move_durably(folder, entry)
                os.utime(entry)  # again, since flushing a large one takes long
            except OSError:
                if not entry.exists():  # otherwise another process built it first
                    raise
        self.trim()
        return entry

    def remove(self, name: str) -> None:
        # By way of a rename, so that nobody finds half an entry.
        with self._scratch.folder() as folder, suppress(FileNotFoundError):
            (self.root / name).rename(folder / "removed")

    def trim(self) -> None:
        with suppress(FileNotFoundError):  # another process is trimming too
            entries = sorted((e.stat().st_mtime, e.name, _size(e)) for e in self.root.glob("*"))
            excess = sum(size for _, _, size in entries) - self._max_bytes
            for used_at, name, size in entries[:-1]:
                if excess > 0 and time.time() - used_at > _RECENT_SECONDS:
                    self.remove(name)
                    excess -= size


class Storage:
    def __init__(self, settings: Settings, patience_seconds: float = 0) -> None:
        """`patience_seconds` is how long to wait for a bucket that does not answer."""
        self._patience = patience_seconds
        local = settings.data_dir.resolve()
        self.scratch = Scratch(local / "scratch")
        self.cache = Cache(local / "cache", self.scratch, settings.cache_bytes)
        if settings.storage_url:
            self._files, self._root = fsspec.url_to_fs(settings.storage_url, use_listings_cache=False)
        else:
            self._files, self._root = LocalFileSystem(), str(local / "store")
        self._is_folder = isinstance(self._files, LocalFileSystem)
        # Staging on the store's own disk makes `put` a rename.
        self.staging = Scratch(Path(self._root) / "staging") if self._is_folder else self.scratch

    def put(self, folder: Path, key: str) -> None:
        """Store a staging folder's files. They are durable when this returns."""
        if self._is_folder:
            _move_durably(folder, Path(self._root) / key)
        else:
            paths = [path for path in folder.rglob("*") if path.is_file()]
            targets = [f"{self._root}/{key}/{path.relative_to(folder).as_posix()}" for path in paths]
            self._remotely(self._files.put, list(map(str, paths)), targets)

    def local(self, key: str) -> Path:
        """The key's files on this machine, to read or map. Raises FileNotFoundError."""
        if self._is_folder:
            return (Path(self._root) / key).resolve(strict=True)
        return self.cache.get(_cache_name(key), lambda folder: self._download(key, folder))

    @contextmanager
    def borrowed(self, key: str) -> Iterator[Path]:
        """Like `local`, but past the cache, which may drop a large entry while it is being read."""
        with self.scratch.folder() as folder:
            yield self.local(key) if self._is_folder else self._download(key, folder)

    def _download(self, key: str, folder: Path) -> Path:
        prefix = f"{self._root}/{key}/"
        found = self._remotely(self._files.find, prefix)
        if not found:
            raise FileNotFoundError(key)
        self._remotely(self._files.get, found, [str(folder / name.removeprefix(prefix)) for name in found])
        return folder

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._remotely(self._files.rm, f"{self._root}/{key}", recursive=True)
        if not self._is_folder:
            self.cache.remove(_cache_name(key))

    def _remotely(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                return call(*arguments, **options)
            except Exception as error:  # each driver has its own kinds
                if isinstance(error, FileNotFoundError) or getattr(error, "errno", None) == errno.ENOSPC:
                    raise
                if time.monotonic() >= deadline:
                    cause = type(error).__name__
                    raise Unavailable(f"The storage cannot be used ({cause}). Check it, and try again.") from error
            time.sleep(2)

    def prepare(self) -> None:
        """Raises if the store cannot be reached."""
        if self._is_folder:
            Path(self._root).mkdir(parents=True, exist_ok=True)
        self.check()

    def check(self) -> None:
        self._remotely(self._files.info, self._root if self._is_folder else self._root.partition("/")[0])


def _cache_name(key: str) -> str:
    return key.replace("/", ".")


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*"))


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _move_durably(folder: Path, target: Path) -> None:
    for path in [*folder.rglob("*"), folder]:
        flush(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(target)
    flush(target.parent)
    flush(target.parent.parent)
