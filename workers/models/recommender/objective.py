"""Learning items' vectors: a history must find the item that came next, among the batch's and some drawn at random.

Where order does not matter, the rest of a session must find each of its items.
"""

from collections.abc import Iterator

import numpy as np

from nearword.arrays import Flags, Floats, Ints
from nearword.bags import Bags
from nearword.models.items.recommender import recency_weights
from nearword.models.manifest import RecommenderInfo
from workers.models.recommender.events import Events
from workers.models.recommender.item_rows import ItemRows, Role
from workers.training.contrastive import Batch, Contrastive, Drawn, Side
from workers.training.corpus.token_file import BREAK
from workers.training.kernels.compiler import kernel
from workers.training.loop import Step

_TEMPERATURE = 0.11
_BATCH = 512
_DRAWN_RIVALS = 512
_HISTORY = 30
_DROPOUT = 0.1
_RUN = 8  # neighbouring events go into one batch, since their histories share most of their items
_SPARED_REACH = 200  # how far from an event its session's other items are not its rivals
_CHOSEN_PER_CHUNK = 2048


class NextItemObjective(Contrastive):
    def __init__(self, rows: ItemRows, events: Events, info: RecommenderInfo, chosen: Ints | None = None) -> None:
        """Train on every event, or on those at some `chosen` positions."""
        super().__init__(rows.matrix, _TEMPERATURE, rows.history)
        self._rows = rows
        self._events = events
        self._info = info
        self._is_ordered = is_ordered(info)
        self._chosen = chosen
        self.chunks = events.chunks if chosen is None else -(-len(chosen) // _CHOSEN_PER_CHUNK)
        self.max_threads = max(2, min(16, self.chunks // 4))
        counts = events.counts()
        self._drawable = np.flatnonzero(counts + rows.earlier_counts)
        self._shares = (counts / max(1, int(counts.sum()))).astype(np.float32)

    def batches(self, step: Step) -> Iterator[Batch]:
        random = np.random.default_rng(step.seed)
        if self._chosen is None:
            positions = self._events.targets(self._events.chunk(step.chunk), self._is_ordered)
        else:
            positions = self._chosen[step.chunk :: self.chunks]
        runs = (np.arange(len(positions)) + random.integers(_RUN)) // _RUN
        positions = positions[np.argsort(random.random(len(positions) + 1)[runs], kind="stable")]
        places = np.full(self._events.items, -1, np.int32)
        for own in np.array_split(positions, max(1, round(len(positions) / _BATCH))) if len(positions) else ():
            yield self._batch(own, random, places)

    def _batch(self, positions: Ints, random: np.random.Generator, places: Ints) -> Batch:
        """Make a batch. `places` is room for a number for each item, and is all -1 before and after."""
        stream = self._events.stream
        rivals = random.choice(self._drawable, _DRAWN_RIVALS)
        items, columns = np.unique(np.concatenate([stream[positions], rivals]), return_inverse=True)
        targets = self._rows.parts(items, Role.NEXT)
        expected = len(positions) * self._shares[items] + np.float32(_DRAWN_RIVALS / len(self._drawable))
        drawn = Drawn(columns[: len(positions)], -np.expm1(-expected))
        if self._info.repeats:
            return Batch(self._histories(positions, random, places), targets, None, drawn)
        not_rivals = np.zeros((len(positions), len(items)), bool)
        places[items] = np.arange(len(items))
        _flag_own_items(stream, positions, places, not_rivals)
        places[items] = -1
        return Batch(self._histories(positions, random, places), targets, not_rivals, drawn)

    def _histories(self, positions: Ints, random: np.random.Generator, places: Ints) -> Side:
        histories = self._events.windows(positions, _HISTORY, 0 if self._is_ordered else _HISTORY, _HISTORY)
        kept = random.random(len(histories.rows), np.float32) >= _DROPOUT
        kept[histories.offsets[:-1][histories.where(kept).lengths == 0]] = True
        weights: Floats = recency_weights(np.arange(_HISTORY), self._info.recency)[histories.places()[kept]]
        histories = histories.where(kept)
        items = np.empty(len(histories.rows), np.int32)
        items = items[: _number_items(histories.rows, places, items)]
        places[items] = -1
        return Side(Bags(histories.rows, histories.offsets), weights, self._rows.parts(items, Role.HISTORY))


def is_ordered(info: RecommenderInfo) -> bool:
    """Tell whether an event is predicted only from those before it. With repeats, the others would give it away."""
    return bool(info.recency or info.repeats)


@kernel
def _flag_own_items(stream: Ints, positions: Ints, columns: Ints, flags: Flags) -> None:
    """Flag, for each event, the columns of its session's other items."""
    for query, position in enumerate(positions):
        for step in (-1, 1):
            for distance in range(1, _SPARED_REACH + 1):
                row = stream[position + step * distance]
                if row == BREAK:
                    break
                if columns[row] >= 0:
                    flags[query, columns[row]] = True


@kernel
def _number_items(rows: Ints, places: Ints, distinct: Ints) -> int:
    """List and count the distinct rows, and put each one's place in the list where it stood."""
    size = 0
    for at, row in enumerate(rows):
        if places[row] < 0:
            places[row] = size
            distinct[size] = row
            size += 1
        rows[at] = places[row]
    return size
