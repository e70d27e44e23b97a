"""Each item's closest others by the sessions that they share: item-kNN's table."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nearword.arrays import Floats, Ints, batches
from nearword.bags import Bags, offsets_of
from nearword.models.items.recommender import Pairs
from workers.models.recommender.events import Events
from workers.training.corpus.token_file import BREAK
from workers.training.kernels.compiler import Integer, inlined, kernel
from workers.training.kernels.simd import prefetch_shared

_MOST_EVENTS = 5000  # of one item. Sessions stand in a random order, so its first are a fair sample
_PARTS_PER_THREAD = 8
_LOOKAHEAD = 8


def closest_items(events: Events, width: int, reach: int, threads: int) -> Pairs:
    """Find `width` others for each item, by the cosine of how often they stand within `reach` of it.

    A long session says less about any two of its items, so each event has one vote to share among its neighbours.
    """
    counts = events.counts()
    sampled = np.minimum(counts, _MOST_EVENTS)
    offsets = offsets_of(sampled)
    positions = Bags(np.empty(offsets[-1], np.uint32 if len(events.stream) < 2**32 else np.uint64), offsets)
    _group_positions(events.stream, offsets[:-1].copy(), positions)
    scales = (1 / np.sqrt(counts + 1)).astype(np.float32)
    # An entry that is not needed names the item itself.
    pairs = Pairs(
        np.arange(events.items, dtype=np.int32)[:, None].repeat(width, axis=1),
        np.zeros((events.items, width), np.float32),
    )

    def fill(part: slice) -> None:
        room = np.zeros(events.items, np.float32), np.empty(events.items + 1, np.int32)
        _fill_rows(events.stream, positions, part.start, part.stop, reach, scales, *room, *pairs)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, batches(events.items, 1 + events.items // (_PARTS_PER_THREAD * threads))))
    pairs.weights[...] *= (scales * counts / np.maximum(sampled, 1)).astype(np.float32)[:, None]
    return pairs


@kernel
def _group_positions(stream: Ints, cursors: Ints, positions: Bags) -> None:
    for position, row in enumerate(stream):
        if row != BREAK and cursors[row] < positions.offsets[row + 1]:
            positions.rows[cursors[row]] = position
            cursors[row] += 1


@kernel
def _fill_rows(
    stream: Ints,
    positions: Bags,
    start: int,
    stop: int,
    reach: int,
    scales: Floats,
    sums: Floats,
    touched: Ints,
    rows: Ints,
    weights: Floats,
) -> None:
    for item in range(start, stop):
        count = 0
        for at in range(positions.offsets[item], positions.offsets[item + 1]):
            coming = np.int64(positions.rows[min(at + _LOOKAHEAD, len(positions.rows) - 1)])
            prefetch_shared(np.int64(stream.ctypes.data) + 4 * coming)
            position = np.int64(positions.rows[at])
            first = position - _distance_to_end(stream, position, -1, reach)
            last = position + _distance_to_end(stream, position, 1, reach)
            vote = np.float32(1 / (last - first + 1))
            for other in range(first, last + 1):
                if other != position:
                    touched[count] = stream[other]
                    count += sums[stream[other]] == 0
                    sums[stream[other]] += vote
        for at in range(count):
            row = touched[at]
            _insert(rows, weights, item, row, sums[row] * scales[row])
            sums[row] = 0


@inlined
def _distance_to_end(stream: Ints, position: Integer, step: int, reach: int) -> int:
    distance = 0
    while distance < reach and stream[position + step * (distance + 1)] != BREAK:
        distance += 1
    return distance


@inlined
def _insert(rows: Ints, weights: Floats, item: int, row: int, weight: float) -> None:
    """Put an entry among an item's, which are strongest first, unless it is weaker than all."""
    place = rows.shape[1] - 1
    if weight > weights[item, place]:
        while place and weight > weights[item, place - 1]:
            rows[item, place] = rows[item, place - 1]
            weights[item, place] = weights[item, place - 1]
            place -= 1
        rows[item, place] = row
        weights[item, place] = weight
