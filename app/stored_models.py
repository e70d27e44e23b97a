"""Opening a stored model, once its files have been checked."""

import json
import time
from functools import partial
from pathlib import Path

from app.errors import Damaged
from app.storage import Storage, Stored, checksums
from app.storage.checksums import stamp
from app.storage.disk import files_in
from nearword.models.files import Files
from nearword.models.manifest import FORMAT_VERSION, INDEX_FILE_NAMES, IndexInfo
from nearword.models.model import MappedModel
from nearword.models.nearest.indexed_rows import IndexedRows
from nearword.models.nearest.upgrades import FAISS_FILE_NAME

_STAMP_SECONDS = 0.01  # between looks at the files, which cost a third of a search
_INFO_NAME = "info.json"


def lost_files(stored: Stored) -> list[str]:
    """Name the damaged files that cannot be made again from the others."""
    if _lacks_checksums(stored.folder):
        return [checksums.FILE_NAME]
    return [name for name in stored.damaged if Path(name).name not in (*INDEX_FILE_NAMES, FAISS_FILE_NAME)]


def _lacks_checksums(folder: Path) -> bool:
    """Tell whether a model has lost its checksums. Only a model of format 1 was stored without them."""
    manifest = folder / "manifest.json"
    if (folder / checksums.FILE_NAME).exists() or not manifest.exists():
        return False
    try:
        return bool(json.loads(manifest.read_bytes())["format_version"] > 1)
    except ValueError, KeyError:
        return True


def _write_index(rows: IndexedRows, folder: Path) -> None:
    from nearword.models.nearest.indexing import build_index

    info = build_index(folder, rows.vectors, rows.norms, rows.sample_queries, rows.sample_depth)
    (folder / _INFO_NAME).write_text(info.model_dump_json())


class StoredModel(MappedModel):
    """A damaged index is left aside, and searches are exact, until `rebuild_indexes` has made another."""

    def __init__(self, storage: Storage, key: str, ref: str) -> None:
        self._storage = storage
        self._key = key
        try:
            stored = storage.local(key)
        except FileNotFoundError:
            raise Damaged.model(ref, ["its whole folder"]) from None
        if lost := lost_files(stored):
            storage.drop_copy(key)
            raise Damaged.model(ref, lost)
        self._unindexed = {Path(name).parent.as_posix() for name in stored.damaged}
        self._stamps = {path: stamp(path) for path in files_in(stored.folder).values()}
        self._stamped_at = time.monotonic()
        try:
            files = Files.of_folder(stored.folder)
            super().__init__(Files({name: data for name, data in files.items() if name not in stored.damaged}), ref)
            for name, rows in self.indexed_rows().items():
                if name in self._unindexed:
                    rows.replace_index(Files(), IndexInfo(kind="none"))
                _ = rows.searcher  # now, and not in some query on the event loop
        except (FileNotFoundError, EOFError, ValueError, KeyError, RuntimeError) as error:  # it had no checksums
            raise Damaged.model(ref, [f"a file that cannot be read ({str(error)[:200]})"]) from error

    @property
    def needs_indexes(self) -> bool:
        return bool(self._unindexed)

    def rebuild_indexes(self) -> None:
        """Build them in the cache, since stored files never change."""
        for name in sorted(self._unindexed):
            rows = self.indexed_rows()[name]
            folder = self._storage.cache.get(
                f"index.{Path(self._key).name}.{Path(name).name}.{FORMAT_VERSION}", partial(_write_index, rows)
            )
            info = IndexInfo.model_validate_json((folder / _INFO_NAME).read_bytes())
            self._stamps = self._stamps | {path: stamp(path) for path in files_in(folder).values()}
            rows.replace_index(Files.of_folder(folder), info)
        self._unindexed = set()

    def has_changed(self) -> bool:
        """Whether a mapped file was written to. One that was only removed or replaced stays mapped as it was."""
        if time.monotonic() - self._stamped_at < _STAMP_SECONDS:
            return False
        for path, before in self._stamps.items():
            try:
                now = stamp(path)
            except FileNotFoundError:
                continue
            if now != before and now[0] == before[0]:
                return True
        self._stamped_at = time.monotonic()
        return False
