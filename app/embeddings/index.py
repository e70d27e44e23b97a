"""The FAISS index of a space. It only proposes candidates: scores always come from the matrix."""

import math
from pathlib import Path
from typing import Any, Literal

import faiss
import numpy as np
from pydantic import BaseModel

from app.arrays import Array, Floats, Ints
from app.embeddings import inverted_lists

FILE_NAME = "index.faiss"
FILE_NAMES = (FILE_NAME, *inverted_lists.FILE_NAMES)
CALIBRATED_DEPTH = 11  # a word and its ten neighbours
RESCORING_COST = 8  # a candidate costs about as much as scanning this many rows
_QUERY_BY_QUERY = 11  # FAISS goes list by list otherwise, which is twice as fast for a batch but slower for one


class Band(BaseModel):
    """How far a search for ten neighbours goes, for the words from row `start` on."""

    start: int
    margin: float
    """Lists are visited up to this `remoteness`."""
    max_probes: int


class IndexInfo(BaseModel):
    kind: Literal["flat", "ivf-pq", "none"]
    recall: float = 1.0
    """Recall@10 against exact search, measured when the index was built."""
    bands: list[Band] = []
    """Common words' neighbours are more scattered than rare words'."""
    farthest: float = 0.0
    """The greatest squared distance from a word to its nearest list, among those that were tried."""
    candidates: int = CALIBRATED_DEPTH
    """Rows that a search for ten neighbours rescores."""


def widen(vectors: Floats, dim: int) -> Floats:
    """Zero columns change no distance, and let any dimension divide into equal parts."""
    missing = dim - vectors.shape[1]
    return np.pad(vectors, ((0, 0), (0, missing))) if missing else np.ascontiguousarray(vectors)


def remoteness(distances: Array) -> Array:
    """How unlikely each list is to hold a query's neighbours, from its squared distances in ascending order.

    What counts is how much farther a list is than the nearest, in proportion, and a little how many come before it.
    """
    nearest, places = distances[:, :1], np.arange(1, distances.shape[1] + 1, dtype=np.float32)
    return (distances - nearest) / (nearest + 0.02) * places**0.25  # type: ignore[no-any-return]


def _read(folder: Path, info: IndexInfo) -> Any:
    index = faiss.read_index(str((folder / FILE_NAME).resolve(strict=True)), faiss.IO_FLAG_MMAP_IFC)
    if info.kind == "ivf-pq":
        inverted_lists.map_from_folder(index, folder)
    return index


class Index:
    def __init__(self, index: Any, info: IndexInfo) -> None:
        self._index = self._for_one_query = index
        self._dim, self.info = index.d, info
        self._starts = np.array([band.start for band in info.bands])
        self._margins = np.array([band.margin for band in info.bands], np.float32)
        self._max_probes = np.array([band.max_probes for band in info.bands])
        self._parameters: dict[int, Any] = {}

    @classmethod
    def open(cls, folder: Path, info: IndexInfo) -> "Index | None":
        if info.kind == "none":
            return None
        opened = cls(_read(folder, info), info)
        if info.kind == "ivf-pq":  # a second view of the same files, since threads share an index's settings
            opened._for_one_query = _read(folder, info)
            opened._for_one_query.implem = _QUERY_BY_QUERY
        return opened

    def candidates_for(self, depth: int) -> int:
        return math.ceil(self.info.candidates * max(1, depth / CALIBRATED_DEPTH))

    def scan_is_faster(self, depth: int, rows: int) -> bool:
        return RESCORING_COST * self.candidates_for(depth) > rows

    def candidates(self, queries: Floats, depth: int, words: Ints | None) -> Ints:
        """Rows that very likely include each unit query's `depth` nearest, padded with -1.

        `words` are the queries' own rows, if they are words of this space.
        """
        queries, count = widen(queries.astype(np.float32, copy=False), self._dim), self.candidates_for(depth)
        if self.info.kind == "flat":
            return self._index.search(queries, count)[1]  # type: ignore[no-any-return]
        distances, lists = self._lists_to_visit(queries, depth, words)
        probes = lists.shape[1]
        if probes not in self._parameters:
            self._parameters[probes] = faiss.SearchParametersIVF(nprobe=probes)
        scores, rows = np.empty((len(queries), count), np.float32), np.empty((len(queries), count), np.int64)
        # FAISS's Python wrapper of this takes no parameters, and threads share the index's own.
        pointers = map(faiss.swig_ptr, (lists, distances, scores, rows))
        (self._index if len(queries) > 1 else self._for_one_query).search_preassigned_c(
            len(queries), faiss.swig_ptr(queries), count, *pointers, False, self._parameters[probes]
        )
        return rows

    def _lists_to_visit(self, queries: Floats, depth: int, words: Ints | None) -> tuple[Floats, Ints]:
        """A query inside a cluster needs few, and one between clusters many. The others are -1."""
        if words is None:
            margins, most = self._margins.max(), self._max_probes.max()
        else:
            bands = self._starts[1:].searchsorted(words[:, None], side="right")
            margins, most = self._margins[bands], self._max_probes[bands]
        reach = math.sqrt(max(1, depth / CALIBRATED_DEPTH))
        probes = min(math.ceil(most.max() * reach), self._index.nlist)
        distances, lists = self._index.quantizer.search(queries, probes)
        lists[(remoteness(distances) > margins * reach) | (np.arange(lists.shape[1]) >= most * reach)] = -1
        if words is None:  # the calibration says nothing of a vector unlike any word, so it is left to a scan
            lists[distances[:, 0] > self.info.farthest] = -1
        return distances, lists
