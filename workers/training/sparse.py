"""A sparse matrix, by rows. The little that is done with one does not earn SciPy's 140 MB."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Flags, Floats
from nearword.bags import Bags, offsets_of


class SparseMatrix(NamedTuple):
    entries: Bags  # for each row, the columns that have a value
    values: Array
    width: int

    @classmethod
    def zeros(cls, rows: int, width: int) -> SparseMatrix:
        return cls(Bags(np.empty(0, np.int32), np.zeros(rows + 1, np.int64)), np.empty(0, np.int64), width)

    @classmethod
    def stacked(cls, parts: Sequence[SparseMatrix]) -> SparseMatrix:
        """Put matrices one below another."""
        columns = np.concatenate([part.entries.rows for part in parts])
        offsets = offsets_of(np.concatenate([part.entries.lengths for part in parts]))
        return cls(Bags(columns, offsets), np.concatenate([part.values for part in parts]), parts[0].width)

    def row_sums(self) -> Array:
        sums = np.zeros(self.entries.size, self.values.dtype)
        filled = self.entries.lengths > 0
        sums[filled] = np.add.reduceat(self.values, self.entries.offsets[:-1][filled])
        return sums

    def where(self, keep: Flags) -> SparseMatrix:
        return SparseMatrix(self.entries.where(keep), self.values[keep], self.width)

    def dense(self) -> Floats:
        matrix = np.zeros((self.entries.size, self.width), np.float32)
        matrix[self.entries.owners(), self.entries.rows] = self.values
        return matrix
