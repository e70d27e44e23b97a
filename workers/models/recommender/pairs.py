"""The item-to-item term: a ridge regression of items on each other, as EASE is (Steck 2019), but sparse.

Each item may speak only for its few closest others, so time grows with the events and memory with the items.
"""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Flags, Floats, Ints, batches, top_columns
from nearword.bags import Bags
from nearword.models.items.recommender import Pairs, recency_weights
from nearword.models.manifest import RecommenderInfo
from workers.models.recommender.cooccurrence import closest_items
from workers.models.recommender.events import Events
from workers.models.recommender.objective import is_ordered
from workers.training.callbacks import Callbacks
from workers.training.contrastive import Side
from workers.training.corpus.lexicon import Lexicon
from workers.training.corpus.token_file import BREAK
from workers.training.kernels.bags import FROZEN
from workers.training.kernels.compiler import kernel
from workers.training.kernels.rows import prefetch_row, row_address
from workers.training.loop import Objective, Schedule, Step, Tally, train

WHOLE_SESSION = 100  # events to either side
LEARNING_RATE = 0.05
_ORDERED_REACH = 10
_SOURCES = 5  # where order matters, so many items before a point predict so many after it
_TARGETS = 3
_RIDGE = 2.0
_ORDERED_RIDGE = 40.0  # an event is then in several examples, each of which counts in full
_ADAGRAD_FLOOR = np.float32(1e-6)
_ITEMS_AT_ONCE = 20_000


class Examples(NamedTuple):
    """In each, the sources' pairs should add up to the targets' weights, and to 0 for any other item."""

    sources: Side
    targets: Side
    importance: Floats


def fit_pairs(events: Events, info: RecommenderInfo, width: int, schedule: Schedule, callbacks: Callbacks) -> Pairs:
    pairs = closest_items(events, width, _ORDERED_REACH if info.recency else WHOLE_SESSION, schedule.threads)
    is_spare = pairs.weights == 0
    train(PairRegression(pairs, is_spare, events, info), schedule, callbacks)
    pairs.weights[is_spare] = 0
    return _strongest_first(pairs)


class PairRegression(Objective):
    def __init__(self, pairs: Pairs, is_spare: Flags, events: Events, info: RecommenderInfo) -> None:
        """Learn the pairs' weights anew, in place. A spare entry must not move, or its item would predict itself."""
        self.pairs = pairs
        pairs.weights.fill(0)
        self._history = np.where(is_spare, FROZEN, _ADAGRAD_FLOOR)
        self.state = {"weights": self.pairs.weights, "history": self._history}
        self.chunks = events.chunks
        self.chance_loss = np.inf  # AdaGrad bounds each weight's steps
        self._events = events
        self._info = info
        # An item's penalty is spread over its examples.
        self._ridges = ((_ORDERED_RIDGE if is_ordered(info) else _RIDGE) / np.maximum(1, events.counts())).astype(
            np.float32
        )

    def train_chunk(self, step: Step) -> Tally:
        examples = self._examples(self._events.chunk(step.chunk))
        errors = np.zeros(self._events.items, np.float32)
        spares_sources = is_ordered(self._info) and not self._info.repeats
        loss = descend(*self.pairs, self._history, self._ridges, examples, spares_sources, step.rate, errors)
        return Tally(loss, len(examples.importance), len(examples.sources.weights))

    def _examples(self, part: slice) -> Examples:
        events = self._events
        if not is_ordered(self._info):
            rows = np.append(events.stream[part], np.int32(BREAK))
            sessions = Bags.split(rows, rows == BREAK)
            side = Side(sessions, np.ones(len(sessions.rows), np.float32))
            return Examples(side, side, (1 / np.sqrt(np.maximum(1, sessions.lengths))).astype(np.float32))
        positions = events.targets(part, is_ordered=True)
        windows = events.windows(positions, _SOURCES), events.windows(positions - 1, 0, _TARGETS)
        weights = recency_weights(np.arange(_SOURCES), self._info.recency)
        sources, targets = (Side(bags, weights[bags.places()]) for bags in windows)
        return Examples(sources, targets, np.ones(len(positions), np.float32))


@kernel
def descend(
    rows: Ints,
    weights: Floats,
    history: Floats,
    ridges: Floats,
    examples: Examples,
    spares_sources: bool,
    rate: float,
    errors: Floats,
) -> float:
    """Take an AdaGrad step for each example, and sum the halved squared errors of the items that it can speak for.

    `errors` is room for a number for each item. With `spares_sources`, an example's sources make no errors.
    """
    sources, targets, importance = examples
    loss = 0.0
    for example in range(len(importance)):
        first = sources.bags.offsets[example]
        stop = sources.bags.offsets[example + 1]
        for at in range(first, stop):
            item = sources.bags.rows[at]
            coming = sources.bags.rows[min(stop + at - first, len(sources.weights) - 1)]
            for table in (weights, history):
                prefetch_row(row_address(table, coming), table.strides[0])
            prefetch_row(row_address(rows, coming), rows.strides[0])
            for entry in range(rows.shape[1]):
                errors[np.uint32(rows[item, entry])] += sources.weights[at] * weights[item, entry]
        for at in range(targets.bags.offsets[example], targets.bags.offsets[example + 1]):
            errors[targets.bags.rows[at]] -= targets.weights[at]
        for at in range(first, stop if spares_sources else first):
            errors[sources.bags.rows[at]] = 0
        for at in range(first, stop):
            item = sources.bags.rows[at]
            scale = importance[example] * sources.weights[at]
            ridge = ridges[item] * sources.weights[at]
            for entry in range(rows.shape[1]):
                gradient = scale * errors[np.uint32(rows[item, entry])] + ridge * weights[item, entry]
                history[item, entry] += gradient * gradient
                weights[item, entry] -= np.float32(rate) * gradient / np.sqrt(history[item, entry])
        for at in range(first, stop):
            for entry in range(rows.shape[1]):
                row = np.uint32(rows[sources.bags.rows[at], entry])
                loss += importance[example] * errors[row] * errors[row] / 2
                errors[row] = 0
        for at in range(targets.bags.offsets[example], targets.bags.offsets[example + 1]):
            errors[targets.bags.rows[at]] = 0
    return loss


def _strongest_first(pairs: Pairs) -> Pairs:
    for part in batches(len(pairs.rows), _ITEMS_AT_ONCE):
        order = np.argsort(-np.abs(pairs.weights[part]), axis=1, kind="stable")
        for table in pairs:
            table[part] = np.take_along_axis(table[part], order, axis=1)
    return pairs


def blend_with_parent(pairs: Pairs, parents: Pairs, lexicon: Lexicon) -> None:
    """Make each item's pairs the mean of its parent's and the new ones, by the events behind each."""
    inherited = np.flatnonzero(lexicon.parent_rows >= 0)
    new_rows = np.empty(len(inherited), np.int32)
    new_rows[lexicon.parent_rows[inherited]] = inherited
    for part in batches(len(inherited), _ITEMS_AT_ONCE):
        items = inherited[part]
        old = lexicon.parent_rows[items]
        share = (lexicon.counts[items] / np.maximum(1, lexicon.total_counts[items]))[:, None]
        rows = np.hstack([pairs.rows[items], new_rows[parents.rows[old]]])
        weights = np.hstack([share * pairs.weights[items], (1 - share) * parents.weights[old]])
        order = np.argsort(rows, axis=1)
        rows, weights = (np.take_along_axis(table, order, axis=1) for table in (rows, weights))
        firsts = np.flatnonzero(np.diff(rows, prepend=-1))  # of each run of entries for one item
        sums = np.zeros(weights.shape, np.float32)
        sums.flat[firsts] = np.add.reduceat(weights.ravel(), firsts)
        best = top_columns(np.abs(sums), pairs.rows.shape[1])
        pairs.rows[items] = np.take_along_axis(rows, best, axis=1)
        pairs.weights[items] = np.take_along_axis(sums, best, axis=1)
