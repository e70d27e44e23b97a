"""Nearest rows by cosine, through the index where that is safe and by a scan where it is not."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nearword.arrays import Flags, Floats, Ints, batches, pack_pairs, top_columns
from nearword.vector_store import VectorStore

if TYPE_CHECKING:  # FAISS is imported only once an index is opened
    from nearword.models.nearest.index import Index

_BLOCK_SCORES = 1 << 21  # a block of scores stays in the processor's cache
_GATHERED_FLOATS = 1 << 18  # and so do rows that are copied together
_COPYING_COST = 3  # copying a row takes about as long as scoring this many where they lie
_SCAN_QUERIES = 512
_CANDIDATES_PER_CALL = 1 << 21
# The index is calibrated on words. Other vectors lie between clusters, and need a wider search.
_COMPOSED_REACH = 4
_SPARE_DEVIATIONS = 3
CALIBRATED = np.zeros(1, np.int64)  # the `words` of a query that is like those which the index was calibrated on

# (cosines of some queries with some rows, those queries, those rows) -> the scores to rank by.
# It may overwrite the cosines.
Rescore = Callable[[Floats, slice, Ints], Floats]


class Found(NamedTuple):
    """Best first. Where fewer than k rows qualify, the rest are -1."""

    rows: Ints
    scores: Floats


def _no_pairs() -> Ints:
    return np.empty((0, 2), np.int64)


@dataclass
class Filter:
    allowed: Flags | None = None
    excluded: Ints = field(default_factory=_no_pairs)  # (query, row) pairs, ordered by query

    @classmethod
    def without(cls, rows: Ints, allowed: Flags | None = None) -> Filter:
        """Make a filter in which query i may not find rows[i], which is one row or several."""
        rows = rows.reshape(len(rows), -1)
        queries = np.arange(rows.size) // rows.shape[1]
        return cls(allowed, np.column_stack([queries, rows.ravel()]))

    def for_queries(self, part: slice) -> Filter:
        start, stop = self.excluded[:, 0].searchsorted([part.start, part.stop])
        return Filter(self.allowed, self.excluded[start:stop] - (part.start, 0))


class Searcher:
    def __init__(self, vectors: VectorStore, norms: Floats, index: Index | None = None) -> None:
        self.vectors = vectors
        self.norms = norms
        self.index = index

    def search(self, queries: Floats, k: int, only: Filter, words: Ints | None = None) -> Found:
        """Find each query's k nearest rows.

        `queries` are unit vectors. `words` are their rows, if all of them are words of this space.
        """
        size = len(self.vectors)
        allowed = size if only.allowed is None else int(np.count_nonzero(only.allowed))
        most_excluded = np.bincount(only.excluded[:, 0], minlength=1).max()
        reach = _COMPOSED_REACH if words is None else 1
        share = max(1, allowed) / size
        wanted = k + most_excluded
        # How many of the nearest rows pass a filter varies by chance, and a query that has too few is scanned.
        spare = _SPARE_DEVIATIONS * math.sqrt(wanted * (1 - share))
        depth = math.ceil(max(reach * wanted, wanted + spare) / share)
        if self.index is None or depth > size or self.index.scan_is_faster(depth, allowed):
            return self.scan(queries, k, only)
        step = _CANDIDATES_PER_CALL // self.index.candidates_for(depth)
        if len(queries) > max(1, step):
            parts = batches(len(queries), step)
            return joined(
                [self.search(queries[p], k, only.for_queries(p), None if words is None else words[p]) for p in parts]
            )
        rows, scores = self.index.candidates(queries, depth, words)
        return self._best_of(Found(rows, scores), queries, k, depth, only)

    def search_rows(self, rows: Ints, k: int, allowed: Flags | None = None) -> Found:
        """Find the neighbours of some of the matrix's own rows, which must not be zero."""
        queries: Any = self.vectors.take(rows, axis=0) / self.norms.take(rows)[:, None]
        if len(rows) == 1 and allowed is None and self.index and not self.index.scan_is_faster(k + 1, len(self.norms)):
            # For one row, building and applying a filter would take as long as the search.
            [candidates], [scores] = self.index.candidates(queries, k + 1, rows)
            best = (-scores).argsort(kind="stable")[: k + 1]
            best = best[candidates[best] != rows[0]][None, :k]
            if candidates[best[0, -1]] >= 0:
                return Found(candidates[best], scores[best])
        return self.search(queries, k, Filter.without(rows, allowed), rows)

    def _best_of(self, candidates: Found, queries: Floats, k: int, depth: int, only: Filter) -> Found:
        """Keep each query's best k candidates that pass the filter. A query that has too few is scanned instead."""
        rows, scores = candidates
        each = np.arange(len(queries))[:, None]
        # The index is only trusted as deep as it was asked to go.
        best = top_columns(scores, depth)
        rows = rows[each, best]
        scores = scores[each, best]
        barred = rows < 0
        if only.allowed is not None:
            barred |= ~only.allowed[rows]
        if len(only.excluded):
            keys = np.sort(pack_pairs(only.excluded[:, 0], only.excluded[:, 1]))
            wanted = pack_pairs(each, rows)
            barred |= keys.take(keys.searchsorted(wanted), mode="clip") == wanted
        best = barred.argsort(axis=1, kind="stable")[:, :k]
        found = Found(rows[each, best], scores[each, best])
        short = barred[each[:, 0], best[:, -1]]
        if short.any():
            pairs = only.excluded[short[only.excluded[:, 0]]]
            pairs[:, 0] = (np.cumsum(short) - 1)[pairs[:, 0]]
            found.rows[short], found.scores[short] = self.scan(queries[short], k, Filter(only.allowed, pairs))
        return found

    def scan(self, queries: Floats, k: int, only: Filter, rescore: Rescore | None = None) -> Found:
        """Search exactly. `queries` may have a middle axis of terms, which `rescore` combines."""
        usable = self.norms > 0 if only.allowed is None else only.allowed & (self.norms > 0)
        rows = np.flatnonzero(usable)
        parts = batches(len(queries), _SCAN_QUERIES)
        return joined([self._scan(queries[p], p, k, rows, only.for_queries(p), rescore) for p in parts])

    def _scan(self, queries: Floats, part: slice, k: int, rows: Ints, only: Filter, rescore: Rescore | None) -> Found:
        best = Found(np.full((len(queries), k), -1), np.full((len(queries), k), -np.inf, np.float32))
        terms = queries.reshape(-1, queries.shape[-1])
        columns = rows.searchsorted(only.excluded[:, 1])
        applies = np.append(rows, -1)[columns] == only.excluded[:, 1]
        owners = only.excluded[applies, 0]
        columns = columns[applies]
        step = min(max(4 * k, _BLOCK_SCORES // len(terms)), 16 * _BLOCK_SCORES // terms.shape[1])
        for block in batches(len(rows), step):
            taken = rows[block]
            scores = self.cosines(terms, taken)
            if rescore:
                scores = rescore(scores.reshape(*queries.shape[:-1], -1), part, taken)
            inside = (columns >= block.start) & (columns < block.stop)
            scores[owners[inside], columns[inside] - block.start] = -np.inf
            best = _merged(best, scores, taken)
        best.rows[best.scores == -np.inf] = -1
        return best

    def cosines_of_each(self, queries: Floats, rows: Ints) -> Floats:
        """Score each unit query against its own rows, which are in order and padded with -1. Those score -inf."""
        if self.index:
            return self.index.cosines(queries, rows)
        cosines = np.full(rows.shape, -np.inf, np.float32)
        for at, count in enumerate((rows >= 0).sum(axis=1).tolist()):
            if count:
                cosines[at, :count] = self.cosines(queries[at, None], rows[at, :count])[0]
        return cosines

    def cosines(self, queries: Floats, rows: Ints) -> Floats:
        """Score unit queries against some rows, which are in order. A row of zeros scores 0."""
        is_run = rows[-1] - rows[0] == len(rows) - 1
        where = slice(rows[0], rows[-1] + 1) if is_run else rows  # a slice copies nothing
        norms: Any = self.norms[where]
        if norms.min() == 0:
            norms = np.where(norms > 0, norms, 1)
        dim = queries.shape[1]
        if len(queries) > dim:  # divide whichever is smaller
            return queries @ (self.vectors[where] / norms[:, None]).T  # type: ignore[no-any-return]
        if is_run and isinstance(self.vectors, np.ndarray):
            return queries @ self.vectors[where].T / norms  # type: ignore[no-any-return]
        products = np.empty((len(queries), len(rows)), np.float32)
        for block in batches(len(rows), _GATHERED_FLOATS // dim):
            taken = rows[block]
            if len(queries) * (taken[-1] - taken[0]) < _COPYING_COST * len(taken):
                products[:, block] = (queries @ self.vectors[taken[0] : taken[-1] + 1].T)[:, taken - taken[0]]
            else:
                products[:, block] = queries @ self.vectors.take(taken, axis=0).T
        products /= norms
        return products


def _merged(best: Found, scores: Floats, rows: Ints) -> Found:
    """Merge a block of scores into the best so far.

    After the first block few scores beat the worst that is kept, and only those are sorted.
    """
    count, k = best.rows.shape
    each = np.arange(count)[:, None]
    better = scores > best.scores[:, -1:]
    if 8 * np.count_nonzero(better) > better.size:
        columns = top_columns(scores, k)
        more = Found(rows[columns], scores[each, columns])
    else:
        owners, columns = np.divmod(np.flatnonzero(better), scores.shape[1])
        places = np.arange(len(owners)) - owners.searchsorted(each[:, 0])[owners]
        shape = count, places.max(initial=0) + 1
        more = Found(np.full(shape, -1), np.full(shape, -np.inf, np.float32))
        more.rows[owners, places] = rows[columns]
        more.scores[owners, places] = scores[owners, columns]
    both = Found(np.hstack([best.rows, more.rows]), np.hstack([best.scores, more.scores]))
    order = np.argsort(-both.scores, axis=1, kind="stable")[:, :k]
    return Found(both.rows[each, order], both.scores[each, order])


def joined(parts: list[Found]) -> Found:
    return Found(np.concatenate([p.rows for p in parts]), np.concatenate([p.scores for p in parts]))
