"""Lists of rows of uneven length, such as the words of some texts, and sums over them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Flags, Floats, Ints, batches, pack_pairs, unpack_pairs
from nearword.vector_store import VectorStore

_GATHERED_FLOATS = 1 << 17  # rows that are copied together stay in the processor's cache


def bag_of_each(offsets: Ints) -> Ints:
    """Give, for each entry, the bag that it is in."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def offsets_of(lengths: Ints) -> Ints:
    """Give where bags of these lengths start, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=offsets[1:])
    return offsets


class Bags(NamedTuple):
    """Lists of rows, such as the words of some texts. Bag i is rows[offsets[i]:offsets[i + 1]]."""

    rows: Ints
    offsets: Ints

    @classmethod
    def split(cls, rows: Ints, is_end: Flags) -> Bags:
        """Make bags from a stream in which each is followed by an end mark."""
        [ends] = is_end.nonzero()
        offsets = np.zeros(len(ends) + 1, np.int64)
        offsets[1:] = ends - np.arange(len(ends))
        return cls(rows[~is_end], offsets)

    @classmethod
    def of_ranges(cls, starts: Ints, lengths: Ints) -> Bags:
        """Make bags of consecutive numbers."""
        offsets = offsets_of(lengths)
        return cls(np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths), offsets)

    @classmethod
    def of_pairs(cls, owners: Ints, rows: Ints, size: int) -> Bags:
        """Put each row into its owner's bag, once and in order. Rows of -1 are left out."""
        keys = pack_pairs(owners, rows)
        keys.sort()  # the key of such a row is -1 too
        owners, rows = unpack_pairs(keys[keys > np.concatenate([[-1], keys[:-1]])])
        return cls(rows, owners.searchsorted(np.arange(size + 1)))

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def owners(self) -> Ints:
        return bag_of_each(self.offsets)

    def places(self) -> Ints:
        """Number each entry within its bag."""
        return np.arange(len(self.rows)) - self.spread(self.offsets[:-1])

    def spread(self, per_bag: Array) -> Array:
        """Give a value for each entry, from one for each bag."""
        return per_bag.repeat(self.lengths, axis=0)

    def where(self, keep: Flags) -> Bags:
        """Keep only some entries."""
        kept = keep.nonzero()[0]
        return Bags(self.rows[kept], kept.searchsorted(self.offsets))

    def take(self, bags: Ints | slice) -> Bags:
        starts = self.offsets[:-1][bags]
        entries = Bags.of_ranges(starts, self.offsets[1:][bags] - starts)
        return Bags(self.rows[entries.rows], entries.offsets)

    def reversed(self) -> Bags:
        """Turn each bag's rows around."""
        return Bags(
            self.rows[self.spread(self.offsets[:-1] + self.offsets[1:] - 1) - np.arange(len(self.rows))], self.offsets
        )

    def distinct(self) -> Bags:
        """Keep each bag's rows once, and none that is -1."""
        return Bags.of_pairs(self.owners(), self.rows, self.size)

    def counted(self) -> tuple[Bags, Ints]:
        """Keep each bag's rows once, and count how often it had them."""
        keys, counts = np.unique(pack_pairs(self.owners(), self.rows), return_counts=True)
        owners, rows = unpack_pairs(keys)
        return Bags(rows, owners.searchsorted(np.arange(self.size + 1))), counts

    def sum(self, matrix: VectorStore, weights: Array | None = None) -> Floats:
        """Add up each bag's rows of the matrix, each times its entry's weight."""
        weights = np.ones(len(self.rows), matrix.dtype) if weights is None else weights.astype(matrix.dtype, copy=False)
        entries_at_once = max(1, _GATHERED_FLOATS // matrix.shape[1])
        if self.size == 1 and len(self.rows) <= entries_at_once:
            return weights[None] @ matrix.take(self.rows, axis=0)
        sums = np.zeros((self.size, matrix.shape[1]), matrix.dtype)
        for bags, entries in self._rectangles(entries_at_once):
            gathered = matrix.take(self.rows[entries], axis=0)
            sums[bags] += (weights[entries][:, None, :] @ gathered)[:, 0]
        return sums

    def _rectangles(self, entries_at_once: int) -> Iterator[tuple[Ints, Ints]]:
        """Yield bags of one length with a matrix of their entries, which one stacked product can then sum."""
        lengths = self.lengths
        by_length = lengths.argsort(kind="stable")
        distinct, firsts = np.unique(lengths[by_length], return_index=True)
        for length, bags in zip(distinct.tolist(), np.split(by_length, firsts[1:]), strict=False):
            for start in range(0, length, entries_at_once):
                places = np.arange(start, min(length, start + entries_at_once))
                for part in batches(len(bags), entries_at_once // len(places)):
                    yield bags[part], self.offsets[bags[part], None] + places

    def mean(self, matrix: VectorStore, weights: Array | None = None) -> Floats:
        weights = np.ones(len(self.rows)) if weights is None else weights
        return self.sum(matrix, weights / self.spread(self.lengths))
