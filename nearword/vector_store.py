"""What stands between queries and a matrix: its float32 rows as they are, or codes that give them back nearly."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from nearword.arrays import Array, Floats, batches, norms_of

CODES_PER_PART = 256
_BLOCK_FLOATS = 1 << 20


@dataclass(frozen=True)
class QuantizedMatrix:
    """Rows by product quantisation (Jégou et al. 2011) in a rotated basis. It is indexed as an array is.

    Each byte of a row picks a few coordinates from its part's codebook, and the coordinates weigh the basis.
    """

    codes: Array  # [row, part]
    codebooks: Array  # [part, code, coordinate of the part]
    basis: Floats  # [coordinate, dimension]
    scales: Array  # [row]

    dtype: ClassVar = np.dtype(np.float32)

    @classmethod
    def array_names(cls) -> list[str]:
        return [field.name for field in fields(cls)]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.basis.shape[1]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def _table(self) -> Floats:
        """All the codebooks, one after another."""
        return self.codebooks.reshape(-1, self.codebooks.shape[2]).astype(np.float32)

    @cached_property
    def _part_starts(self) -> Array:
        return CODES_PER_PART * np.arange(len(self.codebooks))

    def __getitem__(self, rows: Any) -> Floats:
        codes = self.codes[rows]
        coordinates = self._table.take(codes + self._part_starts, axis=0).reshape(-1, len(self.basis))
        vectors: Floats = (coordinates @ self.basis).reshape(*codes.shape[:-1], self.shape[1])
        vectors *= self.scales[rows].astype(np.float32)[..., None]
        return vectors

    def take(self, rows: Array, axis: int = 0) -> Floats:
        return self[rows]


VectorStore = Array | QuantizedMatrix


def row_lengths(matrix: VectorStore) -> Floats:
    """Measure each row, decoding only a block of them at a time."""
    lengths = np.empty(len(matrix), np.float32)
    for block in batches(len(matrix), _BLOCK_FLOATS // matrix.shape[1]):
        lengths[block] = norms_of(matrix[block])
    return lengths
