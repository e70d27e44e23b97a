"""A copy for each thread of the rows that every thread keeps writing.

Shared, those rows' cache lines would pass from core to core at every step: a tree's root is in every
problem. Each thread trains its own copy for a chunk, and then adds its change to the matrix.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from nearword.arrays import Array, Floats
from workers.training.kernels.compiler import Integer, inlined, kernel
from workers.training.kernels.rows import add_row, bytes_per_row, copy_row, padded_matrix, row_address

_MIN_USES = 16  # in a chunk, by the other threads
_MAX_BYTES = 1 << 19
# Once its steps' rates add up to about this, a row has gone as far as it wants to. Several threads'
# changes to such a row are averaged, where a sum would overshoot; changes to less busy rows are summed.
_SETTLING = 50


class HotRows:
    def __init__(self, matrix: Floats, uses_per_chunk: Array, rate_per_use: float, threads: int) -> None:
        """Choose the rows to copy. The matrix's rows must be in order of use, roughly."""
        busy = np.count_nonzero(uses_per_chunk * (threads - 1) >= _MIN_USES)
        self._shared = matrix[: min(int(busy), _MAX_BYTES // matrix.strides[0])]
        settled = uses_per_chunk[: len(self._shared)] * rate_per_use / _SETTLING + 1e-9
        self._shares = (np.expm1(-threads * settled) / (threads * np.expm1(-settled))).astype(np.float32)
        self._buffers = threading.local()

    @contextmanager
    def own_copy(self) -> Iterator[Floats]:
        if not hasattr(self._buffers, "pair"):
            self._buffers.pair = padded_matrix(*self._shared.shape), padded_matrix(*self._shared.shape)
        own, before = self._buffers.pair
        _take(self._shared, own, before)
        yield own
        _give_back(self._shared, own, before, self._shares)


@inlined
def own_row_address(matrix: Floats, hot: Floats, row: Integer) -> Integer:
    """Find where this thread has the row: in its copy of the first rows, or in the matrix."""
    return (row_address(hot, 0) if row < len(hot) else row_address(matrix, 0)) + row * bytes_per_row(matrix)


@kernel
def _take(shared: Floats, own: Floats, before: Floats) -> None:
    copy_row(row_address(own, 0), row_address(shared, 0), 4 * shared.size)
    copy_row(row_address(before, 0), row_address(own, 0), 4 * shared.size)


@kernel
def _give_back(shared: Floats, own: Floats, before: Floats, shares: Floats) -> None:
    row_bytes = shared.strides[0]
    for row in range(len(shared)):
        add_row(row_address(own, row), row_address(before, row), -1.0, row_bytes)
        add_row(row_address(shared, row), row_address(own, row), shares[row], row_bytes)
