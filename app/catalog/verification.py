"""Reading every stored dataset and model against its checksums."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.catalog.tables import Dataset, ModelVersion
from app.errors import Damaged
from app.storage import Storage, Stored, checksums
from app.storage.checksums import Checksums
from app.stored_models import StoredModel, lost_files


class StoredItem(NamedTuple):
    key: str
    name: str  # a model's ref, or a dataset's id
    checksums: Checksums | None = None  # a dataset's are in the catalog, and a model's in its folder

    def damage(self, files: list[str]) -> Damaged:
        return Damaged.dataset(self.name) if self.checksums else Damaged.model(self.name, files)


def stored_items(session: Session) -> list[StoredItem]:
    datasets = [StoredItem(dataset.key, dataset.id, dataset.checksums) for dataset in session.scalars(select(Dataset))]
    return datasets + [StoredItem(version.key, version.ref) for version in session.scalars(select(ModelVersion))]


@contextmanager
def read_whole(storage: Storage, item: StoredItem) -> Iterator[Stored]:
    """Read every byte of an item. Raises Damaged, unless at most a model's index is."""
    try:
        with storage.borrowed(item.key, item.checksums) as stored:
            if lost := lost_files(stored):
                raise item.damage(lost)
            if _is_unsealed(item, stored):  # opening it shows at least that no file is missing or cut
                StoredModel(storage, item.key, item.name)
            yield stored
    except FileNotFoundError:
        raise item.damage(["its whole folder"]) from None


def _is_unsealed(item: StoredItem, stored: Stored) -> bool:
    return not item.checksums and not (stored.folder / checksums.FILE_NAME).exists()


def verify(storage: Storage, items: list[StoredItem]) -> Iterator[str | Damaged]:
    """Check the store and the cache, and mend what can be made again. Yields a note or an error for each finding."""
    for entry in storage.cache.root.glob("*"):
        if entry.name.startswith(("models.", "datasets.")):  # a bucket's copy, which is checked when it is next used
            storage.checker.forget(entry)
        elif not storage.cache.is_whole(entry, reread=True):
            storage.cache.remove(entry.name)
            yield f"The cache entry {entry.name} was damaged, and is dropped."
    for item in items:
        try:
            with read_whole(storage, item) as stored:
                if _is_unsealed(item, stored):
                    yield f"{item.name} opens, but was stored without checksums."
            if stored.damaged:
                StoredModel(storage, item.key, item.name).rebuild_indexes()
                yield f"The index of {item.name} was damaged. A new one is in the cache."
        except Damaged as error:
            yield error
