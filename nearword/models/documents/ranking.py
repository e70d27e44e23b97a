"""A query's best documents. A document scores as its best passage does, whatever `k` is."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Flags, Floats, Ints, batches, top_columns
from nearword.models.documents.collection import Documents
from nearword.models.documents.queries import Query, RareWord
from nearword.models.nearest.searcher import Filter, Found
from nearword.options import SearchMode
from nearword.text.hashing import find_hashes

MOST_SCANNED = 20_000  # passages, which are all scored about as fast as an index is searched
_VECTOR_CANDIDATES_PER_HIT = 4
_WORD_CANDIDATES_PER_VECTOR = 100  # they cost far less
_WIDENING = 4
_FIRST_PAGE = 10
_KEPT_PLACES = 3  # its last, for the documents of rare words
_BLOCK_FLOATS = 1 << 20
_CALIBRATED = np.zeros(1, np.int64)  # the index's one band


class Ranking(NamedTuple):
    k: int
    mode: SearchMode
    word_weight: float
    allowed: Flags | None = None  # by passage
    exact: bool = False


def rank(documents: Documents, query: Query, ranking: Ranking) -> Found:
    """Find up to k documents, best first."""
    if not query.vector.any():
        return Found(np.empty(0, np.int64), np.empty(0, np.float32))
    scorer = _Scorer(documents, query, ranking)
    allowed = documents.info.passages if scorer.allowed is None else np.count_nonzero(scorer.allowed)
    if not (ranking.exact or ranking.mode == "words" or allowed <= MOST_SCANNED) and documents.searcher.index:
        depth = _VECTOR_CANDIDATES_PER_HIT * max(ranking.k, _FIRST_PAGE)
        while depth * _WORD_CANDIDATES_PER_VECTOR < allowed:
            found, is_whole = scorer.best_of_candidates(depth)
            if is_whole:
                return found
            depth *= _WIDENING
    return scorer.best_of(scorer.all_passages())


class _Scorer:
    def __init__(self, documents: Documents, query: Query, ranking: Ranking) -> None:
        self._documents = documents
        self._query = query
        self._ranking = ranking
        self._bm25 = documents.words.bm25(query.places[:0] if ranking.mode == "vectors" else query.places)
        self._rare_words = query.rare_words if ranking.mode == "hybrid" else []
        self.allowed = ranking.allowed
        if query.source is not None:
            own = documents.passages_of(np.array([query.source])).rows
            self.allowed = np.ones(len(self._bm25), bool) if self.allowed is None else self.allowed.copy()
            self.allowed[own] = False
            self._bm25[own] = 0

    def all_passages(self) -> Ints:
        if self._ranking.mode == "words":
            return self._matching()
        return np.arange(len(self._bm25)) if self.allowed is None else np.flatnonzero(self.allowed)

    def _matching(self) -> Ints:
        """List the allowed passages that have any of the query's terms."""
        matches = self._bm25 > 0
        return np.flatnonzero(matches if self.allowed is None else matches & self.allowed)

    def best_of_candidates(self, depth: int) -> tuple[Found, bool]:
        """Score the passages that are best by either measure. Also says whether that went deep enough."""
        searcher = self._documents.searcher
        [nearest] = searcher.search(self._query.vector[None], depth, Filter(self.allowed), _CALIBRATED).rows
        nearest = nearest[nearest >= 0]
        matching = self._matching()
        count = _WORD_CANDIDATES_PER_VECTOR * depth
        if len(matching) > count:
            matching = matching[np.argpartition(self._bm25[matching], -count)[-count:]]
        favoured = (self._documents.passages_of(rare.documents).rows for rare in self._rare_words)
        passages = np.unique(np.concatenate([nearest, matching, *favoured]))
        found = self.best_of(passages if self.allowed is None else passages[self.allowed[passages]])
        # One long document may have all the nearest passages.
        return found, len(np.unique(self._documents.owners[nearest])) >= self._ranking.k

    def best_of(self, passages: Ints) -> Found:
        """Rank the documents of some passages, which are in order."""
        if not len(passages):
            return Found(passages, np.empty(0, np.float32))
        owners = self._documents.owners[passages]
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        rows = owners[starts]
        scores = np.maximum.reduceat(self._scores(passages), starts)
        _favour_rare_words(rows, scores, self._rare_words)
        [best] = top_columns(scores[None], self._ranking.k)
        return Found(rows[best], scores[best])

    def _scores(self, passages: Ints) -> Floats:
        if self._ranking.mode == "words":
            return self._bm25[passages]
        cosines = self._cosines(passages)
        if self._ranking.mode == "vectors":
            return cosines
        weight = np.float32(self._ranking.word_weight)
        return (1 - weight) * cosines + weight / (self._bm25.max() or 1) * self._bm25[passages]

    def _cosines(self, passages: Ints) -> Floats:
        vectors = self._documents.vectors
        cosines = np.empty(len(passages), np.float32)
        for block in batches(len(passages), _BLOCK_FLOATS // vectors.shape[1]):
            rows = passages[block]
            if 3 * len(rows) > rows[-1] - rows[0]:  # scoring those between costs less than copying these
                cosines[block] = (vectors[rows[0] : rows[-1] + 1] @ self._query.vector)[rows - rows[0]]
            else:
                cosines[block] = vectors.take(rows, axis=0) @ self._query.vector
        norms = self._documents.norms[passages]
        return np.divide(cosines, norms, out=cosines, where=norms > 0)


def _favour_rare_words(rows: Ints, scores: Floats, rare_words: list[RareWord]) -> None:
    """Add the bonuses to some documents' scores. Then lift each rare word's best document onto the first page."""
    holders = []
    for rare in rare_words:
        places = find_hashes(rows, rare.documents)
        scores[places[places >= 0]] += rare.bonus
        holders.append(places[places >= 0])
    free = _FIRST_PAGE - _KEPT_PLACES
    if not holders or len(rows) <= _FIRST_PAGE:
        return
    first_left_out = np.partition(scores, -free - 1)[-free - 1]
    best = dict.fromkeys(int(own[scores[own].argmax()]) for own in holders if len(own))
    lifted = [place for place in best if scores[place] <= first_left_out][:_KEPT_PLACES]
    scores[lifted] = np.nextafter(first_left_out, np.float32(np.inf))
