"""One vector for a bag of rows."""

import numpy as np

from nearword.arrays import Array, Floats
from nearword.bags import Bags, bag_of_each, offsets_of
from nearword.vector_store import VectorStore

SIF_SMOOTHING = 1e-3  # Arora, Liang and Ma 2017


def sif_weights(shares: Array) -> Array:
    """Weigh words by smooth inverse frequency, so that common ones count for less."""
    return SIF_SMOOTHING / (SIF_SMOOTHING + shares)


def adjacent_pairs(sentences: Bags) -> Bags:
    """Pair each sentence's adjacent rows, as an array of two columns. A lone word pairs with itself."""
    lengths = sentences.lengths
    offsets = offsets_of(np.where(lengths > 1, lengths - 1, lengths))
    owners = bag_of_each(offsets)
    left = np.arange(len(owners)) - offsets[owners] + sentences.offsets[owners]
    return Bags(sentences.rows[np.column_stack([left, left + (lengths[owners] > 1)])], offsets)


def sum_tanh_pairs(matrix: VectorStore, pairs: Bags) -> tuple[Floats, Floats]:
    """Compose each sentence as the sum of tanh over its `adjacent_pairs`, and each pair's own tanh."""
    values = np.tanh(matrix[pairs.rows[:, 0]] + matrix[pairs.rows[:, 1]])
    return Bags(np.arange(len(values)), pairs.offsets).sum(values), values
