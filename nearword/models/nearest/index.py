"""The FAISS index of a space. It only proposes candidates: scores always come from the matrix."""

import math
from abc import ABC, abstractmethod
from typing import Any

import faiss
import numpy as np

from nearword.arrays import Array, Floats, Ints, batches, unit_rows
from nearword.models.files import Files
from nearword.models.manifest import CALIBRATED_DEPTH, IndexInfo
from nearword.models.nearest.inverted_lists import MappedLists, list_files, widen
from nearword.vector_store import QuantizedMatrix, VectorStore

RESCORING_COST = 8  # a candidate costs about as much as scanning this many rows
_QUERY_BY_QUERY = 11  # FAISS goes list by list otherwise, which is twice as fast for a batch but slower for one
_QUERIES_PER_THREAD = 32  # for fewer, waking a thread costs more than it saves
_DECODED_FLOATS = 1 << 20


def remoteness(distances: Array) -> Array:
    """How unlikely each list is to hold a query's neighbours, from its squared distances in ascending order.

    What counts is how much farther a list is than the nearest, in proportion, and a little how many come before it.
    """
    nearest = distances[:, :1]
    places = np.arange(1, distances.shape[1] + 1, dtype=np.float32)
    return (distances - nearest) / (nearest + 0.02) * places**0.25  # type: ignore[no-any-return]


class Index(ABC):
    def __init__(self, info: IndexInfo, vectors: VectorStore, norms: Floats) -> None:
        self.info = info
        self._vectors = vectors
        self._norms = norms

    def candidates_for(self, depth: int) -> int:
        return math.ceil(self.info.candidates * max(1, depth / CALIBRATED_DEPTH))

    def scan_is_faster(self, depth: int, rows: int) -> bool:
        return RESCORING_COST * self.candidates_for(depth) > rows

    def candidates(self, queries: Floats, depth: int, words: Ints | None) -> tuple[Ints, Floats]:
        """Find rows that very likely include each unit query's `depth` nearest, and their exact cosines.

        Rows are padded with -1. `words` are the queries' own rows, if they are words of this space.
        """
        queries = np.ascontiguousarray(queries, np.float32)
        threads = faiss.omp_get_max_threads()  # this thread's own setting
        faiss.omp_set_num_threads(min(threads, math.ceil(len(queries) / _QUERIES_PER_THREAD)))
        try:
            rows = self._search(queries, depth, words)
            products = self._inner_products(queries, rows)
        finally:
            faiss.omp_set_num_threads(threads)
        return rows, np.divide(products, self._norms[rows], out=products, where=rows >= 0)

    @abstractmethod
    def _search(self, queries: Floats, depth: int, words: Ints | None) -> Ints: ...

    def _inner_products(self, queries: Floats, rows: Ints) -> Floats:
        """Multiply each query with its own rows. The row -1 gives -inf."""
        products = np.empty(rows.shape, np.float32)
        if isinstance(self._vectors, QuantizedMatrix):
            for part in batches(len(rows), _DECODED_FLOATS // (rows.shape[1] * queries.shape[1])):
                products[part] = (self._vectors[rows[part]] @ queries[part, :, None])[:, :, 0]
            products[rows < 0] = -np.inf
        else:
            pointers = map(faiss.swig_ptr, (products, queries, self._vectors, rows))
            faiss.fvec_inner_products_by_idx(*pointers, queries.shape[1], *rows.shape)
        return products


class FlatIndex(Index):
    """Every row of a small matrix. It has no files, since making it takes no time."""

    def __init__(self, info: IndexInfo, vectors: VectorStore, norms: Floats) -> None:
        super().__init__(info, vectors, norms)
        rows = np.flatnonzero(norms > 0)
        self._index = faiss.IndexIDMap(faiss.IndexFlatIP(vectors.shape[1]))
        self._index.add_with_ids(unit_rows(vectors[rows]), rows)

    def _search(self, queries: Floats, depth: int, words: Ints | None) -> Ints:
        return self._index.search(queries, self.candidates_for(depth))[1]  # type: ignore[no-any-return]


class InvertedIndex(Index):
    """k-means lists of 4-bit codes, of which a query visits only the nearest."""

    def __init__(self, info: IndexInfo, vectors: VectorStore, norms: Floats, lists: MappedLists) -> None:
        super().__init__(info, vectors, norms)
        self._lists = lists
        self._dim = lists.quantizer.d
        self._list_count = lists.quantizer.ntotal
        self._for_batches = lists.new_index()
        self._for_one_query = lists.new_index()  # another, since threads share an index's settings
        self._for_one_query.implem = _QUERY_BY_QUERY
        self._starts = np.array([band.start for band in info.bands])
        self._margins = np.array([band.margin for band in info.bands], np.float32)
        self._max_probes = np.array([band.max_probes for band in info.bands])
        self._parameters: dict[int, Any] = {}

    def _search(self, queries: Floats, depth: int, words: Ints | None) -> Ints:
        queries = widen(queries, self._dim)
        count = self.candidates_for(depth)
        distances, lists = self._lists_to_visit(queries, depth, words)
        probes = lists.shape[1]
        if probes not in self._parameters:
            self._parameters[probes] = faiss.SearchParametersIVF(nprobe=probes)
        scores = np.empty((len(queries), count), np.float32)
        rows = np.empty((len(queries), count), np.int64)
        # FAISS's Python wrapper of this takes no parameters, and threads share the index's own.
        pointers = map(faiss.swig_ptr, (lists, distances, scores, rows))
        index = self._for_batches if len(queries) > 1 else self._for_one_query
        index.search_preassigned_c(
            len(queries), faiss.swig_ptr(queries), count, *pointers, False, self._parameters[probes]
        )
        return rows

    def _lists_to_visit(self, queries: Floats, depth: int, words: Ints | None) -> tuple[Floats, Ints]:
        """Choose each query's lists, padded with -1. One inside a cluster needs few, and one between clusters many."""
        if words is None:
            margins = self._margins.max()
            most = self._max_probes.max()
        else:
            bands = self._starts[1:].searchsorted(words[:, None], side="right")
            margins = self._margins[bands]
            most = self._max_probes[bands]
        reach = math.sqrt(max(1, depth / CALIBRATED_DEPTH))
        probes = min(math.ceil(most.max() * reach), self._list_count)
        distances, lists = self._lists.quantizer.search(queries, probes)
        lists[(remoteness(distances) > margins * reach) | (np.arange(lists.shape[1]) >= most * reach)] = -1
        if words is None:  # the calibration says nothing of a vector unlike any word, so it is left to a scan
            lists[distances[:, 0] > self.info.farthest] = -1
        return distances, lists


def open_index(files: Files, info: IndexInfo, vectors: VectorStore, norms: Floats) -> Index:
    if info.kind == "flat":
        return FlatIndex(info, vectors, norms)
    if not info.has_stored_lists:
        files = Files(files | list_files(files, vectors, norms))
    return InvertedIndex(info, vectors, norms, MappedLists(files))
