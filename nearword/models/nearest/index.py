"""The FAISS index of a space. It only proposes candidates: scores always come from the matrix."""

import math
from abc import ABC, abstractmethod
from functools import lru_cache, partial
from typing import Any, NamedTuple

import faiss
import numpy as np

from nearword.arrays import Array, Floats, Ints, batches, unit_rows
from nearword.models.files import Files
from nearword.models.manifest import CALIBRATED_DEPTH, Band, IndexInfo
from nearword.models.nearest.inverted_lists import MappedLists, list_files, widen
from nearword.vector_store import QuantizedMatrix, VectorStore

RESCORING_COST = 8  # a candidate costs about as much as scanning this many rows
_QUERY_BY_QUERY = 11  # FAISS goes list by list otherwise, which is twice as fast for a batch but slower for one
_QUERIES_PER_THREAD = 32  # for fewer, waking a thread costs more than it saves
_REMEMBERED_DEPTHS = 16
_DECODED_FLOATS = 1 << 20


def remoteness(distances: Array) -> Array:
    """Rate how unlikely each list is to hold a query's neighbours, from its squared distances in ascending order.

    What counts is how much farther a list is than the nearest, in proportion, and a little how many come before it.
    """
    return _relative_excess(distances) * _place_weights(distances.shape[1])


def _relative_excess(distances: Array) -> Array:
    nearest = distances[:, :1]
    return (distances - nearest) / (nearest + 0.02)  # type: ignore[no-any-return]


def _place_weights(count: int) -> Floats:
    return np.arange(1, count + 1, dtype=np.float32) ** np.float32(0.25)


class _Reach(NamedTuple):
    """How far a search of some depth goes. There is a row for each band, and a last one for other vectors."""

    probes: Ints
    excess: Floats  # the most that a list at each place may have; below zero past `probes`


class _ThreadsFor:
    """Gives FAISS only as many threads as some queries are worth. The setting is the calling thread's own."""

    def __init__(self, queries: int) -> None:
        self._wanted = math.ceil(queries / _QUERIES_PER_THREAD)
        self._before = faiss.omp_get_max_threads()

    def __enter__(self) -> None:
        faiss.omp_set_num_threads(min(self._before, self._wanted))

    def __exit__(self, *_: object) -> None:
        faiss.omp_set_num_threads(self._before)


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
        with _ThreadsFor(len(queries)):
            rows = self._search(queries, depth, words)
            return rows, self._cosines(queries, rows)

    def cosines(self, queries: Floats, rows: Ints) -> Floats:
        """Score each unit query against its own rows. The row -1 gives -inf."""
        with _ThreadsFor(len(queries)):
            return self._cosines(np.ascontiguousarray(queries, np.float32), np.ascontiguousarray(rows, np.int64))

    def _cosines(self, queries: Floats, rows: Ints) -> Floats:
        products = self._inner_products(queries, rows)
        return np.divide(products, self._norms.take(rows), out=products, where=rows >= 0)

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
        self._later_band_starts = np.array([band.start for band in info.bands[1:]])
        self._reach = lru_cache(_REMEMBERED_DEPTHS)(partial(_reach_for, info.bands, self._list_count))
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
        reach = self._reach(depth)
        bands = [-1] if words is None else self._later_band_starts.searchsorted(words, side="right")
        probes = max(reach.probes[bands].tolist())
        distances = np.empty((len(queries), probes), np.float32)
        lists = np.empty((len(queries), probes), np.int64)
        pointers = map(faiss.swig_ptr, (distances, lists))
        self._lists.quantizer.search_c(len(queries), faiss.swig_ptr(queries), probes, *pointers)
        lists[_relative_excess(distances) > reach.excess[bands, :probes]] = -1
        if words is None:  # the calibration says nothing of a vector unlike any word, so it is left to a scan
            lists[distances[:, 0] > self.info.farthest] = -1
        return distances, lists


def _reach_for(bands: list[Band], list_count: int, depth: int) -> _Reach:
    """Widen the effort that was calibrated for ten neighbours to another depth."""
    factor = math.sqrt(max(1, depth / CALIBRATED_DEPTH))
    margins = [band.margin for band in bands]
    most = [band.max_probes for band in bands]
    probes = np.ceil(factor * np.array([*most, max(most)])).astype(int).clip(max=list_count)
    excess = factor * np.array([*margins, max(margins)], np.float32)[:, None] / _place_weights(probes.max())
    excess[np.arange(probes.max()) >= probes[:, None]] = -1
    return _Reach(probes, excess)


def open_index(files: Files, info: IndexInfo, vectors: VectorStore, norms: Floats) -> Index:
    if info.kind == "flat":
        return FlatIndex(info, vectors, norms)
    if not info.has_stored_lists:
        files = Files(files | list_files(files, vectors, norms))
    return InvertedIndex(info, vectors, norms, MappedLists(files))
