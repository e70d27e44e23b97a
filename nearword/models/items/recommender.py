"""The best items after some histories.

A score has two parts: the cosine of the item with the history's vector, and the item-to-item term, which is 1 for the
item that the history's pairs favour most. Histories are bags of known rows, oldest first.
"""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np

from nearword.arrays import Flags, Floats, Ints, batches, norms_of, pack_pairs, top_columns, unit_rows, unpack_pairs
from nearword.bags import Bags
from nearword.models.manifest import HISTORY_DEPTH, RecommenderInfo
from nearword.models.nearest.searcher import CALIBRATED, Filter, Found, Searcher, joined
from nearword.text.hashing import find_hashes
from nearword.vector_store import VectorStore

MOST_SCANNED_FLOATS = 5_000_000  # a catalogue this small is scored whole about as fast as an index is searched
_SCORES_AT_ONCE = 1 << 21
_HISTORIES_AT_ONCE = 256


class Pairs(NamedTuple):
    """The item-to-item term: for each item, the few that it speaks for or against, strongest first."""

    rows: Ints  # [item, entry]
    weights: Floats  # zero in the entries that an item does not need


class Entries(NamedTuple):
    """Some cells of a matrix of scores, in order."""

    owners: Ints  # the history of each
    columns: Ints
    values: Floats

    def where(self, keep: Flags) -> Entries:
        return Entries(self.owners[keep], self.columns[keep], self.values[keep])


_NO_ENTRIES = Entries(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))


class Candidates(NamedTuple):
    """For each history, some items among which are its best, whatever the weight of pairs."""

    rows: Ints  # [history, candidate]
    cosines: Floats
    paired: Entries
    barred: Flags | tuple[Ints, Ints]  # the cells that may not be chosen

    @classmethod
    def of_pairs(cls, paired: Entries, histories: int, spare: int) -> Candidates:
        """List the items that pairs favour, after some spare columns. Those are barred, and all the cosines are 0."""
        places = spare + np.arange(len(paired.owners)) - paired.owners.searchsorted(np.arange(histories))[paired.owners]
        rows = np.full((histories, max(spare, places.max(initial=0) + 1)), -1)
        rows[paired.owners, places] = paired.columns
        return cls(rows, np.zeros(rows.shape, np.float32), paired._replace(columns=places), rows < 0)

    def best(self, k: int, pair_weight: float) -> Found:
        scores = self.cosines * np.float32(1 - pair_weight)
        scores[self.paired.owners, self.paired.columns] += np.float32(pair_weight) * self.paired.values
        scores[self.barred] = -np.inf
        best = np.arange(len(scores))[:, None], top_columns(scores, k)
        found = Found(np.full((len(scores), k), -1), np.full((len(scores), k), -np.inf, np.float32))
        width = best[1].shape[1]
        found.scores[:, :width] = scores[best]
        found.rows[:, :width] = np.where(found.scores[:, :width] > -np.inf, self.rows[best], -1)
        return found


def recency_weights(ages: Ints, recency: float) -> Floats:
    """Weigh the items of a history. The newest has the age 0."""
    weights: Floats = (1 + ages).astype(np.float32) ** np.float32(-recency)
    return weights


class Recommender:
    def __init__(
        self,
        info: RecommenderInfo,
        searcher: Searcher,
        counts: Ints,
        history_vectors: VectorStore | None,
        pairs: Pairs | None,
    ) -> None:
        """Without `history_vectors`, a history's vector is the mean direction of its items' own."""
        self.info = info
        self.searcher = searcher
        self._history_vectors = history_vectors
        no_entries = len(searcher.norms), 0
        self.pairs = pairs or Pairs(np.empty(no_entries, np.int32), np.empty(no_entries, np.float32))
        self._usable: Flags = searcher.norms > 0
        self._usable_rows = np.flatnonzero(self._usable)
        self._is_touched: Flags = counts > 0

    def with_settings(self, **settings: float) -> Recommender:
        other = copy(self)
        other.info = self.info.model_copy(update=settings)
        return other

    def recommend(self, histories: Bags, k: int, allowed: Flags | None = None, exact: bool = False) -> Found:
        """Find each history's k best items. One that is empty gets the most popular, scored 0."""
        blocks = self.candidates(histories, k, allowed, exact, with_pairs=self.info.pair_weight > 0)
        found = joined([block.best(k, self.info.pair_weight) for block in blocks])
        if (is_empty := histories.lengths == 0).any():
            popular = self._allowed_rows(allowed)[:k]  # rows are commonest first
            found.rows[is_empty] = np.pad(popular, (0, k - len(popular)), constant_values=-1)
            found.scores[is_empty] = 0
        return found

    def candidates(
        self, histories: Bags, k: int, allowed: Flags | None = None, exact: bool = False, with_pairs: bool = True
    ) -> Iterator[Candidates]:
        """Yield the candidates of some histories at a time."""
        rows = self._allowed_rows(allowed)
        scores_all = len(rows) * self.searcher.vectors.shape[1] <= MOST_SCANNED_FLOATS
        widest = len(rows) if scores_all else k + int(histories.lengths.max())
        at_once = min(_HISTORIES_AT_ONCE, _SCORES_AT_ONCE // max(1, widest))
        for part in batches(histories.size, at_once):
            own = histories if histories.size <= at_once else histories.take(part)
            recent, weights, seen = read_histories(own, self.info)
            queries = unit_rows(self.sums(recent, weights))
            paired = pair_scores(self.pairs, recent, weights, seen)[0] if with_pairs else _NO_ENTRIES
            if scores_all:
                yield self._all_candidates(queries, paired, seen, rows)
            else:
                nearest = self._nearest(queries, seen, k, allowed, exact)
                yield self._near_candidates(queries, paired, seen, nearest, allowed)

    def _allowed_rows(self, allowed: Flags | None) -> Ints:
        return self._usable_rows if allowed is None else np.flatnonzero(allowed & self._usable)

    def sums(self, recent: Bags, weights: Floats) -> Floats:
        """Give the vector of each history."""
        if self._history_vectors is not None:
            return recent.sum(self._history_vectors, weights)
        norms = self.searcher.norms[recent.rows]
        return recent.sum(self.searcher.vectors, weights / np.where(norms > 0, norms, np.inf))

    def _all_candidates(self, queries: Floats, paired: Entries, seen: Ints, rows: Ints) -> Candidates:
        cosines = self.searcher.cosines(queries, rows) if len(rows) else np.empty((len(queries), 0), np.float32)
        barred = Entries(*unpack_pairs(seen), np.empty(len(seen), np.float32))
        if len(rows) < len(self._usable):
            paired, barred = (own._replace(columns=find_hashes(rows, own.columns)) for own in (paired, barred))
            paired, barred = (own.where(own.columns >= 0) for own in (paired, barred))
        return Candidates(np.broadcast_to(rows, cosines.shape), self._discounted(cosines, rows), paired, barred[:2])

    def _near_candidates(
        self, queries: Floats, paired: Entries, seen: Ints, nearest: Found, allowed: Flags | None
    ) -> Candidates:
        """Take the nearest items, and those that pairs favour. No other can beat them, since pairs only add."""
        paired = paired.where(self._usable[paired.columns] & (True if allowed is None else allowed[paired.columns]))
        spare = nearest.rows.shape[1]
        rows, cosines, placed, _ = Candidates.of_pairs(paired, len(queries), spare)
        cosines[:, spare:] = self.searcher.cosines_of_each(queries, rows[:, spare:])
        passed_over = np.sort(np.concatenate([seen, pack_pairs(paired.owners, paired.columns)]))
        keys = pack_pairs(np.arange(len(queries))[:, None], nearest.rows)
        rows[:, :spare] = np.where(find_hashes(passed_over, keys.ravel()).reshape(keys.shape) < 0, nearest.rows, -1)
        cosines[:, :spare] = nearest.scores
        return Candidates(rows, self._discounted(cosines.clip(-1), rows), placed, rows < 0)

    def _nearest(self, queries: Floats, seen: Ints, k: int, allowed: Flags | None, exact: bool) -> Found:
        """Find enough of the nearest items that k unseen ones with events are among them, if there are so many."""
        wanted = k + np.bincount(unpack_pairs(seen)[0], minlength=len(queries))
        # Each goes as deep as it would alone, so that its answer does not depend on the others in its batch.
        depths = np.where(queries.any(axis=1), 1 << np.ceil(np.log2(wanted.clip(HISTORY_DEPTH))).astype(int), 0)
        shape = len(queries), 2 * max(1, depths.max())
        found = Found(np.full(shape, -1), np.zeros(shape, np.float32))
        for depth in sorted(set(depths.tolist()) - {0}):
            chosen = np.flatnonzero(depths == depth)
            nearest = self._search(queries[chosen], depth, allowed, exact)
            found.rows[chosen, :depth], found.scores[chosen, :depth] = nearest
            is_touched = self._is_touched[nearest.rows] | (nearest.rows < 0)
            if len(crowded := chosen[is_touched.sum(axis=1) < wanted[chosen]]):
                touched = self._is_touched if allowed is None else self._is_touched & allowed
                second = crowded, slice(depth, 2 * depth)
                found.rows[crowded] = np.where(self._is_touched[found.rows[crowded]], -1, found.rows[crowded])
                found.rows[second], found.scores[second] = self._search(queries[crowded], depth, touched, exact)
        return found

    def _search(self, queries: Floats, depth: int, allowed: Flags | None, exact: bool) -> Found:
        if exact:
            return self.searcher.scan(queries, depth, Filter(allowed))
        # A word model's index is calibrated on items, and not on histories.
        words = None if self._history_vectors is None else CALIBRATED.repeat(len(queries))
        return self.searcher.search(queries, depth, Filter(allowed), words)

    def _discounted(self, cosines: Floats, rows: Ints) -> Floats:
        """Lower the cosines of items without events."""
        if self.info.untouched_discount == 1:
            return cosines
        return cosines * np.where(self._is_touched[rows], np.float32(1), np.float32(self.info.untouched_discount))

    def evidence(self, history: Ints, hits: Ints) -> tuple[Ints, Floats]:
        """Give the distinct items of a history that count, and their shares of each hit's score, which add up to it."""
        recent, weights, seen = read_histories(Bags(history, np.array([0, len(history)])), self.info)
        vectors = self.sums(Bags(recent.rows, np.arange(len(weights) + 1)), weights)
        by_vectors = unit_rows(self.searcher.vectors[hits]) @ vectors.T / (norms_of(vectors.sum(axis=0)) or 1)
        by_vectors = self._discounted(by_vectors, hits[:, None])
        is_entry = self.pairs.rows[recent.rows] == hits[:, None, None]
        by_pairs = (is_entry * self.pairs.weights[recent.rows]).sum(axis=2) * weights
        _, [highest] = pair_scores(self.pairs, recent, weights, seen)
        by_pairs *= (by_pairs.sum(axis=1, keepdims=True) > 0) / (highest or 1)
        shares = (1 - self.info.pair_weight) * by_vectors + self.info.pair_weight * by_pairs
        items, places = np.unique(recent.rows, return_inverse=True)
        return items, shares @ (places[:, None] == np.arange(len(items)))


def read_histories(histories: Bags, info: RecommenderInfo) -> tuple[Bags, Floats, Ints]:
    """Give the items that count, newest first, and their weights; and the (history, row) keys that may not be hits."""
    seen: Ints = np.empty(0, np.int64)
    recent = histories.reversed()
    if not info.repeats:  # an item then counts once, where it was last seen
        seen, firsts = np.unique(pack_pairs(recent.owners(), recent.rows), return_index=True)
        if len(seen) < len(recent.rows):
            recent = recent.where(np.bincount(firsts, minlength=len(recent.rows)) > 0)
    ages = recent.places()
    counts = ages < info.longest_history
    return recent.where(counts), recency_weights(ages[counts], info.recency), seen


def pair_scores(pairs: Pairs, recent: Bags, weights: Floats, seen: Ints) -> tuple[Entries, Floats]:
    """Sum each history's pairs, and keep the unseen items that they favour. Its highest sum, given too, becomes 1."""
    keys = pack_pairs(recent.owners()[:, None], pairs.rows[recent.rows]).ravel()
    keys, places = np.unique(keys, return_inverse=True)
    # One more, for the seen items that have no entry.
    sums = np.bincount(places, (pairs.weights[recent.rows] * weights[:, None]).ravel(), len(keys) + 1)
    sums[find_hashes(keys, seen)] = 0
    favoured = np.flatnonzero(sums > 0)
    owners, rows = unpack_pairs(keys[favoured])
    values = sums[favoured].astype(np.float32)
    highest = np.zeros(recent.size, np.float32)
    np.maximum.at(highest, owners, values)
    return Entries(owners, rows, values / highest[owners].clip(np.finfo(np.float32).tiny)), highest
