"""The rows from which items' vectors are made.

An item has a vector for when it is in a history, and another for when it is the next item. Each is the sum of a row
that the two share, a row of its own, and the rows of the item's features.
"""

from enum import IntEnum

import numpy as np

from nearword.arrays import Floats, Ints, batches
from nearword.bags import Bags, offsets_of
from nearword.models.model import MappedModel
from nearword.text.hashing import find_hashes
from workers.models.recommender.features import Features
from workers.training.contrastive import Side, sums_of
from workers.training.corpus.lexicon import Lexicon
from workers.training.kernels.rows import random_rows

_OWN_WEIGHT = 0.75
_FIRST_LENGTH = 0.2  # of a row. A cosine's gradient grows as its vector shrinks, and would stall AdaGrad
_ITEMS_AT_ONCE = 20_000
_HISTORY_PER_EVENT = 1.0  # about what training adds to a row's sum of squared gradients


class Role(IntEnum):
    """Which block of the matrix has an item's own row. The shared rows come first, and the features' last."""

    HISTORY = 1
    NEXT = 2


class ItemRows:
    def __init__(self, lexicon: Lexicon, features: Features, dim: int, seed: int) -> None:
        self.items = len(lexicon.words)
        self.dim = dim
        self.features = features
        self.matrix = random_rows(3 * self.items + len(features.hashes), dim, _FIRST_LENGTH * (3 / dim) ** 0.5, seed)
        self.matrix[self.items : 3 * self.items] = 0
        self.matrix[np.flatnonzero(lexicon.total_counts == 0)] = 0  # such an item is its features alone
        self.history = np.zeros(len(self.matrix), np.float32)  # AdaGrad's
        self.earlier_counts = np.zeros(self.items, np.int64)  # a parent's

    @property
    def feature_vectors(self) -> Floats:
        return self.matrix[3 * self.items :, : self.dim]

    def parts(self, items: Ints, role: Role) -> Side:
        """List the rows that make each item's vector."""
        starts = self.features.of_items.offsets[items]
        entries = Bags.of_ranges(starts, self.features.of_items.offsets[items + 1] - starts)
        offsets = offsets_of(entries.lengths + 2)
        rows = np.empty(offsets[-1], np.int64)
        weights = np.empty(offsets[-1], np.float32)
        firsts = offsets[:-1]
        rows[firsts] = items
        weights[firsts] = 1
        rows[firsts + 1] = role * self.items + items
        weights[firsts + 1] = _OWN_WEIGHT
        others = np.arange(len(entries.rows)) + 2 * (entries.owners() + 1)
        rows[others] = 3 * self.items + self.features.of_items.rows[entries.rows]
        weights[others] = self.features.weights[entries.rows]
        return Side(Bags(rows, offsets), weights)

    def vectors(self, role: Role) -> Floats:
        vectors = np.empty((self.items, self.dim), np.float32)
        for part in batches(self.items, _ITEMS_AT_ONCE):
            vectors[part] = sums_of(self.matrix, self.parts(np.arange(part.start, part.stop), role))[:, : self.dim]
        return vectors

    def inherit(self, parent: MappedModel, lexicon: Lexicon) -> None:
        """Choose rows that give the parent's items their vectors again, and that move as slowly as the parent's did."""
        places = find_hashes(parent.heads["feature_hashes"], self.features.hashes)
        self.feature_vectors[places >= 0] = parent.heads["feature_vectors"][places[places >= 0]]
        earlier_counts = self.earlier_counts
        lexicon.inherit(earlier_counts[:, None], parent.space().vocabulary.counts[:, None])
        inherited = np.flatnonzero(earlier_counts)
        for part in batches(len(inherited), _ITEMS_AT_ONCE):
            items = inherited[part]
            as_history = parent.heads["history_vectors"][lexicon.parent_rows[items]]
            as_next = parent.space().vectors[lexicon.parent_rows[items]]
            self.matrix[items] = 0
            from_features = sums_of(self.matrix, self.parts(items, Role.NEXT))[:, : self.dim]
            own = (as_history - as_next) / (2 * _OWN_WEIGHT)
            self.matrix[items, : self.dim] = (as_history + as_next) / 2 - from_features
            self.matrix[Role.HISTORY * self.items + items, : self.dim] = own
            self.matrix[Role.NEXT * self.items + items, : self.dim] = -own
            for role in Role:
                side = self.parts(items, role)
                efforts = _HISTORY_PER_EVENT * side.bags.spread(earlier_counts[items]) * np.square(side.weights)
                np.add.at(self.history, side.bags.rows, efforts)
