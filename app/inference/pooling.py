"""One vector for a bag of rows."""

from typing import NamedTuple

import numpy as np

from app.arrays import Array, Flags, Floats, Ints

SIF_SMOOTHING = 1e-3  # Arora, Liang and Ma 2017


def bag_of_each(offsets: Ints) -> Ints:
    """For each entry, the bag that it is in."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def offsets_of(lengths: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


class Bags(NamedTuple):
    """Lists of rows, such as the words of some texts. Bag i is rows[offsets[i]:offsets[i + 1]]."""

    rows: Ints
    offsets: Ints

    @classmethod
    def split(cls, rows: Ints, is_end: Flags) -> "Bags":
        """From a stream in which each bag is followed by an end mark."""
        ends = np.flatnonzero(is_end)
        return cls(rows[~is_end], np.concatenate([[0], ends - np.arange(len(ends))]))

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def owners(self) -> Ints:
        return bag_of_each(self.offsets)

    def spread(self, per_bag: Array) -> Array:
        """A value for each entry, from one for each bag."""
        return np.repeat(per_bag, self.lengths, axis=0)

    def where(self, keep: Flags) -> "Bags":
        return Bags(self.rows[keep], offsets_of(keep)[self.offsets])  # type: ignore[arg-type]

    def take(self, bags: Ints | slice) -> "Bags":
        starts = self.offsets[:-1][bags]
        lengths = self.offsets[1:][bags] - starts
        offsets = offsets_of(lengths)
        return Bags(self.rows[np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)], offsets)

    def sum(self, matrix: Array, weights: Array | None = None) -> Floats:
        from scipy.sparse import csr_array  # slow to import, and many servers never pool

        data = np.ones(len(self.rows), matrix.dtype) if weights is None else weights.astype(matrix.dtype)
        sums: Floats = csr_array((data, self.rows, self.offsets), (self.size, len(matrix))) @ matrix
        return sums

    def mean(self, matrix: Array, weights: Array | None = None) -> Floats:
        weights = np.ones(len(self.rows)) if weights is None else weights
        return self.sum(matrix, weights / self.spread(self.lengths))


def sif_weights(shares: Array) -> Array:
    """Smooth inverse frequency: common words count for less."""
    return SIF_SMOOTHING / (SIF_SMOOTHING + shares)


def adjacent_pairs(sentences: Bags) -> Bags:
    """Each sentence's adjacent rows, as an array of two columns. A lone word pairs with itself."""
    lengths = sentences.lengths
    offsets = offsets_of(np.where(lengths > 1, lengths - 1, lengths))
    owners = bag_of_each(offsets)
    left = np.arange(len(owners)) - offsets[owners] + sentences.offsets[owners]
    return Bags(sentences.rows[np.column_stack([left, left + (lengths[owners] > 1)])], offsets)


def sum_tanh_pairs(matrix: Array, pairs: Bags) -> tuple[Floats, Floats]:
    """Each sentence as the sum of tanh over its `adjacent_pairs`, and each pair's own tanh."""
    values = np.tanh(matrix[pairs.rows[:, 0]] + matrix[pairs.rows[:, 1]])
    return Bags(np.arange(len(values)), pairs.offsets).sum(values), values
