"""How often each word has each other word near it, as a sparse matrix."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from nearword.arrays import Array, Ints
from nearword.bags import Bags
from workers.machine import require_memory
from workers.training.corpus.token_file import TokenFile
from workers.training.kernels.compiler import kernel
from workers.training.kernels.simd import prefetch_shared
from workers.training.sparse import SparseMatrix

_SEGMENT_TOKENS = 1 << 24
_ENTRIES_PER_CALL = 1 << 22
_LOOKAHEAD = 8
_FURTHER_BYTES_PER_PAIR = 30  # beside the 12 that its count holds: for joining the parts, and weighting them


def count_pairs(
    corpus: TokenFile,
    rows: Ints,
    columns: Ints,
    shape: tuple[int, int],
    reach: tuple[int, int],
    threads: int,
    progress: Callable[[float], None],
) -> SparseMatrix:
    """Count how often each word has each other word near it.

    `rows` and `columns` map token ids, to -1 for those that do not count. `reach` is (left, right).

    Positions are grouped by word, so each row is summed in a small dense array and nothing is hashed.
    """
    columns = np.where(columns < 0, shape[1], columns).astype(np.int32)
    columns[0] = -1  # the end of a document
    total = SparseMatrix.zeros(*shape)
    start = 0
    while start < corpus.length:
        # Segments grow with the total, so that carrying it along stays linear overall.
        stop = min(corpus.length, start + min(1 << 28, max(_SEGMENT_TOKENS, len(total.values))))
        margin = min(start, reach[0])
        tokens = corpus.read(start - margin, stop + reach[1])
        row_starts = np.zeros(shape[0] + 2, np.int64)
        positions = np.empty(stop - start, np.int32)
        _group_positions(tokens, margin, rows, row_starts, positions)
        count_rows = partial(_count_rows, total, columns[tokens], positions, row_starts, reach)
        del tokens
        most_entries = np.minimum(np.diff(row_starts[:-1]) * sum(reach), shape[1]).cumsum()
        cuts = np.flatnonzero(np.diff(most_entries // _ENTRIES_PER_CALL)) + 1
        with ThreadPoolExecutor(threads) as pool:
            parts = []
            for part in pool.map(count_rows, [0, *cuts], [*cuts, shape[0]]):
                parts.append(part)
                _check_memory(sum(len(part.values) for part in parts))
        total = SparseMatrix.stacked(parts)
        start = stop
        progress(start / corpus.length)
    return total


def _check_memory(pairs: int) -> None:
    """Refuse counts that will not fit in memory.

    Only counting shows how many distinct pairs there are, so this is asked as they mount up.
    """
    what = f"Counting over {pairs:,} pairs of words"
    require_memory(_FURTHER_BYTES_PER_PAIR * pairs, what, "Raise `min_count`, or lower any `window` or `basis`.")


def _count_rows(
    earlier: SparseMatrix,
    context: Ints,
    positions: Ints,
    row_starts: Ints,
    reach: tuple[int, int],
    first: int,
    last: int,
) -> SparseMatrix:
    """Add this segment's counts to some rows of the earlier ones."""
    starts = row_starts[first : last + 1]
    width = earlier.width
    so_far = Bags(earlier.entries.rows, earlier.entries.offsets[first : last + 1])
    capacity = np.minimum(np.diff(starts) * sum(reach) + so_far.lengths, width).sum() + 1
    indices = np.empty(capacity, np.int32)
    counts = np.empty(capacity, np.int64)
    offsets = np.zeros(len(starts), np.int32)
    sums = np.zeros(width + 1, np.int64)
    _sum_contexts(so_far, earlier.values, context, positions, starts, *reach, sums, indices, counts, offsets)
    used = slice(offsets[-1])
    return SparseMatrix(Bags(indices[used].copy(), offsets), counts[used].copy(), width)


@kernel
def _group_positions(tokens: Ints, margin: int, rows: Ints, starts: Ints, positions: Ints) -> None:
    """Group positions by a counting sort. Row r then stands at positions[starts[r]:starts[r + 1]]."""
    for at in range(margin, margin + len(positions)):
        if rows[tokens[at]] >= 0:
            starts[rows[tokens[at]] + 2] += 1
    for row in range(2, len(starts)):
        starts[row] += starts[row - 1]
    for at in range(margin, margin + len(positions)):
        row = rows[tokens[at]]
        if row >= 0:
            positions[starts[row + 1]] = at
            starts[row + 1] += 1


@kernel
def _sum_contexts(
    earlier: Bags,
    earlier_counts: Array,
    context: Ints,
    positions: Ints,
    starts: Ints,
    left: int,
    right: int,
    sums: Array,
    indices: Ints,
    counts: Array,
    offsets: Ints,
) -> None:
    used = 0
    for row in range(len(starts) - 1):
        sums[-1] = 1  # the bin of words that do not count is never listed
        for entry in range(earlier.offsets[row], earlier.offsets[row + 1]):
            indices[used] = earlier.rows[entry]
            sums[earlier.rows[entry]] = earlier_counts[entry]
            used += 1
        for instance in range(starts[row], starts[row + 1]):
            coming = positions[min(instance + _LOOKAHEAD, starts[-1] - 1)]
            prefetch_shared(np.int64(context.ctypes.data) + 4 * (coming - left))
            prefetch_shared(np.int64(context.ctypes.data) + 4 * (coming + right))
            centre = positions[instance]
            for step, steps in ((-1, min(left, centre)), (1, min(right, len(context) - 1 - centre))):
                for distance in range(1, steps + 1):
                    column = context[centre + step * distance]
                    if column < 0:
                        break
                    indices[used] = column
                    used += sums[column] == 0
                    sums[column] += 1
        for entry in range(offsets[row], used):
            counts[entry] = sums[indices[entry]]
            sums[indices[entry]] = 0
        offsets[row + 1] = used
