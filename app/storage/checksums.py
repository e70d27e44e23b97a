"""Checksums of a folder's files, taken when it is written and compared before it is used."""

import hashlib
import json
import os
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from app.storage.disk import files_in

FILE_NAME = "checksums.json"
_UNUSED_SECONDS = 90 * 86_400

Checksums = dict[str, str]  # SHA-256, by relative name


def stamp(path: Path) -> list[int]:
    """Give what changes whenever a file does. The first number tells one file from another."""
    status = path.stat()
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


class Checker:
    """Remembers each file's checksum beside its stamp, so that a file which has not changed is read only once."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def seal(self, folder: Path) -> None:
        """Record the checksums of a folder that is complete."""
        (folder / FILE_NAME).write_text(json.dumps(self._checksums(folder, list(files_in(folder))), indent=1))

    def damaged(self, folder: Path, expected: Checksums | None = None, reread: bool = False) -> list[str]:
        """Name the files that are missing or changed. A folder from before checksums were recorded has none."""
        try:
            expected = expected or dict(json.loads((folder / FILE_NAME).read_bytes()))
        except FileNotFoundError:
            return []
        except ValueError, TypeError:
            return [FILE_NAME]
        present = files_in(folder)
        found = self._checksums(folder, [name for name in expected if name in present], reread)
        return [name for name, checksum in expected.items() if found.get(name) != checksum]

    def _checksums(self, folder: Path, names: list[str], reread: bool = False) -> Checksums:
        memo = self._memo(folder)
        known = {} if reread else _read_memo(memo)
        entries: dict[str, list[Any]] = {}
        for name in names:
            now = stamp(folder / name)
            before = known.get(name)
            entries[name] = before if before and before[1:] == now else [_sha256(folder / name), *now]
        with suppress(OSError):  # on a full disk, the files are read again next time
            if entries == known:
                os.utime(memo)
            else:
                self._root.mkdir(exist_ok=True)
                partial = self._root / uuid.uuid4().hex
                partial.write_text(json.dumps(entries))
                partial.replace(memo)
        return {name: entry[0] for name, entry in entries.items()}

    def _memo(self, folder: Path) -> Path:
        return self._root / f"{folder.stat().st_ino}.json"  # which moving the folder into place does not change

    def forget(self, folder: Path) -> None:
        with suppress(FileNotFoundError):
            self._memo(folder).unlink()

    def sweep(self) -> None:
        """Forget folders that were removed without our knowing, as by another machine."""
        for memo in self._root.glob("*"):
            with suppress(FileNotFoundError):
                if time.time() - memo.stat().st_mtime > _UNUSED_SECONDS:
                    memo.unlink()


def _read_memo(path: Path) -> dict[str, list[Any]]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
