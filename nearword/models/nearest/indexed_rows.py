"""A stored matrix with its index: a language's words, or a collection's passages."""

from functools import cached_property
from importlib.util import find_spec
from typing import Protocol

from nearword.arrays import Floats
from nearword.models.files import Files
from nearword.models.manifest import INDEX_FILE_NAMES, IndexInfo
from nearword.models.nearest.searcher import Searcher


class _HasIndex(Protocol):
    index: IndexInfo


class IndexedRows:
    info: _HasIndex
    sample_depth = 0  # see `build_index`

    def __init__(self, files: Files) -> None:
        self.files = files
        self.vectors = files.matrix("vectors")
        self.norms: Floats = files.array("norms")

    @property
    def sample_queries(self) -> Floats | None:
        """The queries on which the index was calibrated, unless those were its own rows."""
        return self.files.array("sample_queries") if "sample_queries.npy" in self.files else None

    @cached_property
    def searcher(self) -> Searcher:
        """Open the index when it is first needed. Where FAISS is not installed, searches are exact instead."""
        if self.info.index.kind == "none" or not find_spec("faiss"):
            return Searcher(self.vectors, self.norms)
        from nearword.models.nearest.index import open_index

        return Searcher(self.vectors, self.norms, open_index(self.files, self.info.index, self.vectors, self.norms))

    def replace_index(self, files: Files, info: IndexInfo) -> None:
        """Search through another index from now on."""
        others = {name: data for name, data in self.files.items() if name not in INDEX_FILE_NAMES}
        self.files = Files(others | {name: data for name, data in files.items() if name in INDEX_FILE_NAMES})
        self.info.index = info
        vars(self).pop("searcher", None)
