"""One training of a recommender: its steps, and what they find out on the way."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearword.arrays import Floats, Ints, norms_of, unit_rows
from nearword.bags import Bags
from nearword.models.items.recommender import MOST_SCANNED_FLOATS, Pairs, Recommender, read_histories
from nearword.models.manifest import HeadConfig, RecommenderInfo
from nearword.models.nearest.searcher import Searcher
from workers.models.recommender import held_out, pairs
from workers.models.recommender.cooccurrence import closest_items
from workers.models.recommender.data import ItemData
from workers.models.recommender.held_out import HeldOut
from workers.models.recommender.item_rows import ItemRows, Role
from workers.models.recommender.objective import NextItemObjective
from workers.training.callbacks import Callbacks
from workers.training.drafts import Draft
from workers.training.loop import Schedule, train
from workers.training.next_item_scores import figures

_PAIR_EPOCHS = 4
_MOST_PAIR_EVENTS = 10_000_000  # over all its epochs, unless one has more
_ORDERED_HISTORY = 50
_UNORDERED_HISTORY = 200
_OTHERS_PER_HELD_OUT = 2
_FINISHING_RATE = 0.5  # of the learning rate
_SAMPLE_HISTORIES = 512
_MOST_UNTOUCHED_HITS = 0.05
_DISCOUNT_STEPS = 6

Progress = tuple[float, float]


@dataclass(frozen=True)
class RecommenderConfig:
    dim: int
    pairs_per_item: int
    epochs: int
    learning_rate: float
    usual: RecommenderInfo  # what is not chosen on held-out events
    chooses_recency: bool
    chooses_pair_weight: bool
    seed: int
    threads: int


class Run:
    def __init__(self, config: RecommenderConfig, data: ItemData, callbacks: Callbacks) -> None:
        self._config = config
        self._data = data
        self._events = data.events
        self._callbacks = callbacks
        self.info = config.usual
        self._set_recency(config.usual.recency)
        self._rows = ItemRows(data.corpus, data.features, config.dim, config.seed)
        if data.parent:
            self._rows.inherit(data.parent, data.corpus)

    def _set(self, **settings: float) -> None:
        self.info = self.info.model_copy(update=settings)

    def _set_recency(self, recency: float) -> None:
        self._set(recency=recency, longest_history=_ORDERED_HISTORY if recency else _UNORDERED_HISTORY)

    def _schedule(self, epochs: int, rate: float, name: str, progress: Progress) -> Schedule:
        return Schedule(epochs, rate, self._config.seed, self._config.threads, progress, name, name == "training")

    def try_baselines(self, held: HeldOut) -> dict[str, Any]:
        """Score the most popular items and item-kNN, which also shows how much order matters."""
        self._callbacks.progress("counting", 0.1)
        config = self._config
        table = closest_items(self._events, config.pairs_per_item, pairs.WHOLE_SESSION, config.threads)
        if config.chooses_recency:
            recency, neighbors = held_out.choose_recency(held, table, self.info)
            self._set_recency(recency)
        else:
            neighbors = held_out.by_neighbors(held, table, self.info)
        corpus = self._data.corpus
        popular = held_out.by_popularity(
            held, self._events.counts() + corpus.total_counts - corpus.counts, self.info.repeats
        )
        return {"most_popular": figures(popular), "item_knn": figures(neighbors)}

    def train_vectors(self, progress: Progress) -> None:
        schedule = self._schedule(self._config.epochs, self._config.learning_rate, "training", progress)
        train(NextItemObjective(self._rows, self._events, self.info), schedule, self._callbacks)

    def learn_held_out(self, held: HeldOut, progress: Progress) -> None:
        """Train on the held-out events too. Others are mixed in, so that this undoes nothing."""
        config = self._config
        random = np.random.default_rng(config.seed)
        others = self._events.some_targets(_OTHERS_PER_HELD_OUT * len(held.positions), random)
        chosen = random.permutation(np.concatenate([held.positions, others]))
        schedule = self._schedule(config.epochs, _FINISHING_RATE * config.learning_rate, "finishing", progress)
        train(NextItemObjective(self._rows, self._events, self.info, chosen), schedule, self._callbacks)

    def _fit_pairs(self, name: str, progress: Progress) -> Pairs:
        epochs = int(np.clip(_MOST_PAIR_EVENTS // len(self._events.stream), 1, _PAIR_EPOCHS))
        schedule = self._schedule(epochs, pairs.LEARNING_RATE, name, progress)
        found = pairs.fit_pairs(self._events, self.info, self._config.pairs_per_item, schedule, self._callbacks)
        if parent := self._data.parent:
            pairs.blend_with_parent(found, parent.recommender.pairs, self._data.corpus)
        return found

    def validate(self, held: HeldOut, progress: Progress) -> dict[str, Any]:
        """Score the model as it is, and settle the weight of pairs."""
        found = self._fit_pairs("validating", progress)
        recommender = self._recommender(self._rows.vectors(Role.NEXT), self._rows.vectors(Role.HISTORY), found)
        given = None if self._config.chooses_pair_weight else self.info.pair_weight
        validation = held_out.validate(held, recommender, given)
        self._set(pair_weight=validation["pair_weight"])
        return validation

    def draft(self, progress: Progress) -> Draft:
        """Make the model. The rows are let go on the way, since they are its largest part."""
        vectors = self._rows.vectors(Role.NEXT)
        history_vectors = self._rows.vectors(Role.HISTORY)
        features = {"feature_hashes": self._data.features.hashes, "feature_vectors": self._rows.feature_vectors.copy()}
        del self._rows
        found = self._fit_pairs("pairing", progress)
        recommender = self._recommender(vectors, history_vectors, found)
        space = self._data.corpus.draft(vectors)
        if vectors.size > MOST_SCANNED_FLOATS:
            recent, weights, _ = read_histories(self._sample_histories(), self.info)
            space.sample_queries = unit_rows(recommender.sums(recent, weights))
        heads = {"history_vectors": history_vectors, "pair_rows": found.rows, "pair_weights": found.weights, **features}
        return Draft([space], dict(heads), HeadConfig(recommender=self.info))

    def _sample_histories(self) -> Bags:
        positions = self._events.some_targets(_SAMPLE_HISTORIES, np.random.default_rng(self._config.seed))
        return self._events.histories(positions, self.info.longest_history)

    def _recommender(self, vectors: Floats, history_vectors: Floats, found: Pairs) -> Recommender:
        counts = self._data.corpus.total_counts
        recommender = Recommender(self.info, Searcher(vectors, norms_of(vectors)), counts, history_vectors, found)
        self._set(untouched_discount=_untouched_discount(recommender, counts, self._sample_histories()))
        return recommender.with_settings(untouched_discount=self.info.untouched_discount)


def _untouched_discount(recommender: Recommender, counts: Ints, histories: Bags) -> float:
    """Find the least discount that keeps items without events to a small share of the hits.

    Training never marks them down, as it does unpopular items, so they would crowd out the rest.
    """
    most = min(_MOST_UNTOUCHED_HITS, (counts == 0).mean())
    discount = 1.0
    for step in range(1, _DISCOUNT_STEPS + 1) if most else ():
        hits = (
            recommender.with_settings(untouched_discount=discount, pair_weight=0).recommend(histories, held_out.K).rows
        )
        is_too_many = (counts[hits[hits >= 0]] == 0).sum() > most * hits.size
        if discount == 1 and not is_too_many:
            break
        discount += -(0.5**step) if is_too_many else 0.5**step
    return discount
