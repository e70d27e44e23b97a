"""Where a spec's datasets and models come from."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from app.readers.source import Source
from nearword.models.model import MappedModel


class Inputs(Protocol):
    def dataset(self, dataset_id: str) -> Source:
        """Say how a dataset is read, without fetching it."""

    def source(self, dataset_id: str) -> Source:
        """Fetch a dataset."""

    def model(self, ref: str) -> MappedModel: ...

    def cached(self, name: str, build: Callable[[Path], object]) -> Path:
        """Give the folder of this name, which `build` fills if it is not there yet."""

    def scratch(self) -> AbstractContextManager[Path]:
        """Lend an empty folder. Files that are mapped from it stay readable after it is gone."""


class LocalInputs:
    """Inputs that are already on this machine, for training without a server."""

    def __init__(
        self, folder: Path, sources: Mapping[str, Source], models: Mapping[str, MappedModel] | None = None
    ) -> None:
        self._folder = folder
        self._sources = sources
        self._models = {} if models is None else models

    def dataset(self, dataset_id: str) -> Source:
        return self._sources[dataset_id]

    def source(self, dataset_id: str) -> Source:
        return self._sources[dataset_id]

    def model(self, ref: str) -> MappedModel:
        return self._models[ref]

    def cached(self, name: str, build: Callable[[Path], object]) -> Path:
        entry = self._folder / name
        if not entry.exists():
            with self.scratch() as folder:
                build(folder)
                folder.rename(entry)
        return entry

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._folder) as name:
            yield Path(name)
