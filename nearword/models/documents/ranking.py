"""A query's best documents. A document scores as its best passage does, whatever `k` is."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Flags, Floats, Ints, top_columns
from nearword.models.documents.collection import Documents
from nearword.models.documents.queries import Query, RareWord
from nearword.models.nearest.searcher import CALIBRATED, Filter, Found
from nearword.options import SearchMode
from nearword.text.hashing import find_hashes

MOST_SCANNED = 20_000  # passages, which are all scored about as fast as an index is searched
_VECTOR_CANDIDATES_PER_HIT = 4
_FIRST_WORD_CANDIDATES = 1000
_MOST_WORD_CANDIDATES = 50_000  # only a query of very common words has more
_LEAST_SAVING = 100  # passages for each candidate, or a scan is as fast
_WIDENING = 4
_FIRST_PAGE = 10
_KEPT_PLACES = 3  # its last, for the documents of rare words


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
        while depth * _LEAST_SAVING < allowed:
            if found := scorer.best_of_candidates(depth):
                return found
            depth *= _WIDENING
    return scorer.best_of(scorer.all_passages())


class _Scorer:
    def __init__(self, documents: Documents, query: Query, ranking: Ranking) -> None:
        self._documents = documents
        self._query = query
        self._ranking = ranking
        self._word_scores = documents.words.bm25(query.places[:0] if ranking.mode == "vectors" else query.places)
        self._rare_words = query.rare_words if ranking.mode == "hybrid" else []
        self.allowed = ranking.allowed
        if query.source is not None:
            own = documents.passages_of(np.array([query.source])).rows
            self.allowed = np.ones(len(self._word_scores), bool) if self.allowed is None else self.allowed.copy()
            self.allowed[own] = False
            self._word_scores[own] = 0
        if ranking.mode == "hybrid":
            self._word_scores /= self._word_scores.max() or 1
            # Whoever types a few words of a document that they know wants that one, and not its topic.
            self._word_scores[documents.words.having_all(query.places)] += 1

    def all_passages(self) -> Ints:
        if self._ranking.mode == "words":
            return self._matching()
        return np.arange(len(self._word_scores)) if self.allowed is None else np.flatnonzero(self.allowed)

    def _matching(self) -> Ints:
        """List the allowed passages that have any of the query's terms."""
        matches = self._word_scores > 0
        return np.flatnonzero(matches if self.allowed is None else matches & self.allowed)

    def best_of_candidates(self, depth: int) -> Found | None:
        """Score only the passages that may be among the best. None if the `depth` nearest are of too few documents."""
        documents = self._documents
        nearest = documents.searcher.search(self._query.vector[None], depth, Filter(self.allowed), CALIBRATED)
        rows = nearest.rows[nearest.rows >= 0]
        if len(np.unique(documents.owners[rows])) < self._ranking.k:
            return None
        favoured = (documents.passages_of(rare.documents).rows for rare in self._rare_words)
        matching = self._matching()
        passages = np.unique(np.concatenate([rows, self._best_by_words(matching, _FIRST_WORD_CANDIDATES), *favoured]))
        passages = passages if self.allowed is None else passages[self.allowed[passages]]
        found = self.best_of(passages)
        if len(matching) <= _FIRST_WORD_CANDIDATES:
            return found
        # No other passage is nearer than the last of the nearest, which bounds its score (Fagin et al. 2003).
        bounds = self._hybrid(nearest.scores[0, len(rows) - 1], matching)
        hopeful = self._best_by_words(matching[bounds > found.scores[-1]], _MOST_WORD_CANDIDATES)
        return self.best_of(np.union1d(passages, hopeful)) if len(hopeful) > _FIRST_WORD_CANDIDATES else found

    def _best_by_words(self, passages: Ints, count: int) -> Ints:
        return (
            passages[np.argpartition(self._word_scores[passages], -count)[-count:]]
            if len(passages) > count
            else passages
        )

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
            return self._word_scores[passages]
        cosines: Floats = self._documents.searcher.cosines(self._query.vector[None], passages)[0]
        return cosines if self._ranking.mode == "vectors" else self._hybrid(cosines, passages)

    def _hybrid(self, cosines: Floats, passages: Ints) -> Floats:
        weight = np.float32(self._ranking.word_weight)
        return (1 - weight) * cosines + weight * self._word_scores[passages]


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
