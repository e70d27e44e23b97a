"""The one door to stored files: a folder, or an S3-compatible bucket behind a local cache.

A key names a folder of files that is written once, in scratch space, and then put in whole.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from app.errors import Damaged
from app.settings import Settings
from app.storage.bucket import Bucket
from app.storage.cache import Cache
from app.storage.checksums import Checker, Checksums
from app.storage.disk import Reserve, Scratch, is_full, move_durably
from nearword.errors import BadInput, ServerUnavailable, quoted

_REQUEST_PATIENCE_SECONDS = 2
_REFETCH_SECONDS = 300


class Stored(NamedTuple):
    folder: Path
    damaged: list[str]  # files that are missing, or differ from their checksums


class Storage:
    def __init__(self, settings: Settings, patience_seconds: float = _REQUEST_PATIENCE_SECONDS) -> None:
        """Open the storage. `patience_seconds` is how long to wait for a bucket that does not answer."""
        self._local = settings.data_dir.resolve()
        self.scratch = Scratch(self._local / "scratch")
        self.checker = Checker(self._local / "checked")
        self.cache = Cache(self._local / "cache", self.scratch, self.checker, settings.cache_bytes)
        self.reserve = Reserve(self._local)
        self._refetch_after: dict[str, float] = {}
        url = settings.storage_url or str(self._local / "store")
        self._bucket = Bucket(url, patience_seconds) if url.startswith("s3://") else None
        self._root = Path(url.removeprefix("file://")).expanduser().resolve()
        if not self._bucket and "://" in url.removeprefix("file://"):
            raise BadInput("NEARWORD_STORAGE_URL is neither a folder nor s3://bucket/prefix. Give one of those.")
        # Staging on the store's own disk makes `put` a rename.
        self.staging = self.scratch if self._bucket else Scratch(self._root / "staging")

    def put(self, folder: Path, key: str) -> None:
        """Store a staging folder's files. They are durable when this returns."""
        if self._bucket:
            self._bucket.upload(folder, key)
        else:
            move_durably(folder, self._root / key)

    def put_sealed(self, folder: Path, key: str) -> None:
        """Store the files together with their checksums."""
        self.checker.seal(folder)
        self.put(folder, key)

    def local(self, key: str, expected: Checksums | None = None) -> Stored:
        """Fetch the key's files to this machine, and check them against `expected` or their own checksums.

        Raises FileNotFoundError if there are none.
        """
        if not (bucket := self._bucket):
            folder = (self._root / key).resolve(strict=True)
            return Stored(folder, self.checker.damaged(folder, expected))
        if copy := self.cache.find(_cache_name(key)):
            damaged = self.checker.damaged(copy, expected)
            if not (damaged and self.drop_copy(key)):
                return Stored(copy, damaged)
        copy = self.cache.add(_cache_name(key), lambda folder: bucket.download(key, folder))
        return Stored(copy, self.checker.damaged(copy, expected))

    def drop_copy(self, key: str) -> bool:
        """Remove a damaged copy, since the bucket's may be whole. False if that was tried just now."""
        if not self._bucket or time.monotonic() < self._refetch_after.get(key, 0):
            return False
        self._refetch_after[key] = time.monotonic() + _REFETCH_SECONDS
        self.cache.remove(_cache_name(key))
        return True

    def dataset_folder(self, key: str, expected: Checksums, name: str) -> Path:
        """Like `local`, but it refuses a dataset that is not whole."""
        with suppress(FileNotFoundError):
            folder, damaged = self.local(key, expected)
            if not damaged:
                return folder
        raise Damaged.dataset(f"{Path(key).name} ({quoted(name)})")

    @contextmanager
    def borrowed(self, key: str, expected: Checksums | None = None) -> Iterator[Stored]:
        """Like `local`, but it reads every byte anew, and past the cache."""
        with self.scratch.folder() as folder:
            if self._bucket:
                self._bucket.download(key, folder)
            else:
                folder = (self._root / key).resolve(strict=True)
            yield Stored(folder, self.checker.damaged(folder, expected, reread=True))

    def delete(self, key: str) -> None:
        if self._bucket:
            self.cache.remove(_cache_name(key))
            self._bucket.delete(key)
            return
        self.checker.forget(self._root / key)
        with suppress(FileNotFoundError):
            shutil.rmtree(self._root / key)

    def prepare(self) -> None:
        """Make the folders, and raise if the store cannot be reached."""
        # The data folder may have been made by someone else, for all to read.
        for name in ("store", "cache", "scratch", "checked"):
            with suppress(OSError):
                (self._local / name).mkdir(parents=True, exist_ok=True)
                (self._local / name).chmod(0o700)
        if not self._bucket:
            self._root.mkdir(parents=True, exist_ok=True)
        self.reserve.refill()
        self.check()

    def check(self) -> None:
        if self._bucket:
            self._bucket.check()
        elif not self._root.is_dir():
            raise ServerUnavailable("The storage's folder is missing. Check NEARWORD_STORAGE_URL and the store.")

    def is_full(self) -> bool:
        return is_full(self._local) or (not self._bucket and is_full(self._root))


def _cache_name(key: str) -> str:
    return key.replace("/", ".")
