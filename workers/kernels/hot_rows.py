"""A copy for each thread of the rows that every thread keeps writing.

Shared, those rows' cache lines would pass from core to core at every step: a tree's root is in every
problem. Each thread trains its own copy for a chunk, and then adds its change to the matrix.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from app.arrays import Array, Floats
from workers.kernels.rows import padded_copy

_MIN_USES = 16  # in a chunk, over all threads
_MAX_BYTES = 1 << 19
# After about this many updates, a row has gone as far as it wants to. Several threads' changes to
# such a row are averaged, where a sum would overshoot; changes to less busy rows are summed.
_SETTLING_USES = 400


class HotRows:
    def __init__(self, matrix: Floats, uses_per_chunk: Array, threads: int) -> None:
        """The matrix's rows must be in order of use, roughly."""
        busy = np.count_nonzero(uses_per_chunk * (threads - 1) >= _MIN_USES)
        self._shared = matrix[: min(int(busy), _MAX_BYTES // matrix.strides[0])]
        settled = uses_per_chunk[: len(self._shared), None] / _SETTLING_USES
        self._shares = (np.expm1(-threads * settled - 1e-9) / (threads * np.expm1(-settled - 1e-9 / threads))).astype(
            np.float32
        )

    @contextmanager
    def own_copy(self) -> Iterator[Floats]:
        rows = padded_copy(self._shared)
        before = rows.copy()
        yield rows
        rows -= before
        rows *= self._shares
        self._shared += rows
