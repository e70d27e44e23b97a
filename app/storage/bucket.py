"""Folders of files in an S3-compatible bucket. It needs no right outside its own prefix."""

import errno
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from app.storage.disk import files_in
from nearword.errors import ServerUnavailable

_CALLS_AT_ONCE = 32  # past this, a silent bucket would take the threads that other requests need
_FILES_AT_ONCE = 8
_PAUSE_SECONDS = 1
_LISTING_SECONDS = 5  # of silence
_TRANSFER_SECONDS = 20


def _connect(read_seconds: float, repeats: bool) -> Any:
    import s3fs  # slow to import

    config: dict[str, Any] = {
        "connect_timeout": 3,
        "read_timeout": read_seconds,
        "max_pool_connections": _CALLS_AT_ONCE * _FILES_AT_ONCE,  # no time-out covers the wait for one
        "retries": {"mode": "standard", "total_max_attempts": 3 if repeats else 1},
    }
    # Other providers refuse the headers that boto adds by default. Each folder has checksums of its own.
    for option in ("request_checksum_calculation", "response_checksum_validation"):
        if f"AWS_{option.upper()}" not in os.environ:
            config[option] = "when_required"
    files = s3fs.S3FileSystem(config_kwargs=config, use_listings_cache=False, skip_instance_cache=True)
    files.retries = 2 if repeats else 1  # s3fs's own, which also resume a download
    return files


class Bucket:
    def __init__(self, url: str, patience_seconds: float) -> None:
        """Connect to a bucket.

        Each task starts with a listing. With little patience, a silent bucket is then given up within 10 seconds.
        """
        self._patience = patience_seconds
        self._calls = threading.BoundedSemaphore(_CALLS_AT_ONCE)
        self._name, _, prefix = url.removeprefix("s3://").strip("/").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        self._listings = _connect(_LISTING_SECONDS, repeats=False)  # `_with_retries` does, to one deadline
        self._files = _connect(_TRANSFER_SECONDS, repeats=True)  # one part's failure must not end a long transfer

    def check(self) -> None:
        """Raise unless the bucket answers. A key that is limited to a prefix may not ask about the bucket itself."""
        try:
            self._call("list_objects_v2", Prefix=self._prefix, MaxKeys=1)
        except FileNotFoundError as error:
            raise ServerUnavailable(
                f"There is no bucket {self._name}. Create it, or check NEARWORD_STORAGE_URL."
            ) from error

    def upload(self, folder: Path, key: str) -> None:
        self.check()
        self._for_each(self._files.put_file, [(path, self._path(key, name)) for name, path in files_in(folder).items()])

    def download(self, key: str, folder: Path) -> None:
        if not (names := self._names(key)):
            raise FileNotFoundError(key)
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        self._for_each(self._files.get_file, [(self._path(key, name), folder / name) for name in names])

    def delete(self, key: str) -> None:
        # One by one, since s3fs passes over the errors that a bulk deletion reports for single keys.
        self._for_each(self._files.rm_file, [(self._path(key, name),) for name in self._names(key)])
        self._abort_uploads(key)

    def _abort_uploads(self, key: str) -> None:
        """Remove the parts that a killed process had sent, which no listing of files shows."""
        try:
            uploads = self._call("list_multipart_uploads", Prefix=f"{self._prefix}{key}/").get("Uploads", [])
        except ServerUnavailable as error:
            if not isinstance(error.__cause__, PermissionError):  # this right cannot be limited to a prefix
                raise
            return
        for upload in uploads:
            with suppress(FileNotFoundError):
                self._call("abort_multipart_upload", Key=upload["Key"], UploadId=upload["UploadId"])

    def _path(self, key: str, name: str) -> str:
        return f"{self._name}/{self._prefix}{key}/{name}"

    def _names(self, key: str) -> list[str]:
        prefix = f"{self._prefix}{key}/"
        pages = [self._call("list_objects_v2", Prefix=prefix)]
        while token := pages[-1].get("NextContinuationToken"):
            pages.append(self._call("list_objects_v2", Prefix=prefix, ContinuationToken=token))
        names = (found["Key"].removeprefix(prefix) for page in pages for found in page.get("Contents", []))
        return [name for name in names if name and not name.endswith("/")]  # some providers list folders too

    def _call(self, operation: str, **parameters: Any) -> Any:
        return self._with_retries(lambda: self._listings.call_s3(operation, Bucket=self._name, **parameters))

    def _for_each(self, call: Callable[..., Any], calls: list[tuple[Any, ...]]) -> None:
        def all_at_once() -> None:
            with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:  # the first failure cancels those that have not begun
                for _ in pool.map(lambda arguments: call(*map(str, arguments)), calls):
                    pass

        self._with_retries(all_at_once)

    def _with_retries(self, call: Callable[[], Any]) -> Any:
        if not self._calls.acquire(timeout=self._patience):
            raise ServerUnavailable("Too many requests are waiting for the storage. Check it, and try again.")
        try:
            deadline = time.monotonic() + self._patience
            while True:
                try:
                    return call()
                except Exception as error:  # boto, aiohttp and s3fs each have their own kinds
                    if isinstance(error, FileNotFoundError) or getattr(error, "errno", None) == errno.ENOSPC:
                        raise
                    if isinstance(error, PermissionError) or time.monotonic() + _PAUSE_SECONDS >= deadline:
                        cause = "access is denied" if isinstance(error, PermissionError) else type(error).__name__
                        raise ServerUnavailable(
                            f"The storage cannot be used ({cause}). Check it, and try again."
                        ) from error
                time.sleep(_PAUSE_SECONDS)
        finally:
            self._calls.release()
