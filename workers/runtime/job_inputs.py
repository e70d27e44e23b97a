"""A job's datasets and models, fetched from the server's storage."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from app.readers.source import Source
from app.storage import Storage
from app.stored_models import StoredModel
from nearword.models.model import MappedModel
from workers.runtime.assignments import Assignment


class JobInputs:
    def __init__(self, assignment: Assignment, storage: Storage) -> None:
        self._assignment = assignment
        self._storage = storage

    def dataset(self, dataset_id: str) -> Source:
        return self._assignment.datasets[dataset_id].source

    def source(self, dataset_id: str) -> Source:
        key, source, sha256 = self._assignment.datasets[dataset_id]
        return source.inside(self._storage.dataset_folder(key, {source.path.name: sha256}, source.name))

    def model(self, ref: str) -> MappedModel:
        return StoredModel(self._storage, self._assignment.model_keys[ref], ref)

    def cached(self, name: str, build: Callable[[Path], object]) -> Path:
        return self._storage.cache.get(name, build)

    def scratch(self) -> AbstractContextManager[Path]:
        return self._storage.scratch.folder()
