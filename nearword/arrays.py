"""Array types, and small array operations that several layers need."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearword.pacing import pace

Floats = NDArray[np.float32]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Array = NDArray[Any]

_GROUP = 32


def map_array(path: Path) -> Array:
    """Map a read-only view of an .npy file, as a plain array: np.memmap is slow to index."""
    return np.asarray(np.load(path, mmap_mode="r"))


def map_folder(folder: Path) -> dict[str, Array]:
    return {path.stem: map_array(path) for path in folder.glob("*.npy")}


def norms_of(matrix: Array) -> Floats:
    norms: Floats = np.sqrt(np.einsum("...i,...i->...", matrix, matrix), dtype=np.float32)
    return norms


def has_direction(vectors: Array) -> Flags:
    return np.asarray(vectors.any(axis=1))


def unit_rows(matrix: Array) -> Floats:
    """Scale each row to length 1. A zero row stays zero."""
    norms = norms_of(matrix)[..., None]
    unit: Floats = (matrix / np.where(norms > 0, norms, 1)).astype(np.float32, copy=False)
    return unit


def batches(count: int, size: int) -> Iterator[slice]:
    """Yield slices of a long piece of work. Before each, a request may be paused or stopped."""
    size = max(1, size)
    for start in range(0, count, size):
        pace()
        yield slice(start, min(count, start + size))


def batches_by_cost(costs: Iterable[int], budget: int) -> Iterator[slice]:
    """Like `batches`, each of which ends once it has cost the budget. There is always at least one."""
    ends = list(accumulate(costs))
    start = 0
    while True:
        pace()
        spent = ends[start - 1] if start else 0
        stop = min(len(ends), bisect_left(ends, spent + budget) + 1)
        yield slice(start, stop)
        if (start := stop) == len(ends):
            return


def top_columns(scores: Array, k: int) -> Ints:
    """Find the columns of each row's k highest scores, highest first."""
    if k == 1 and scores.shape[1]:
        return scores.argmax(axis=1)[:, None]
    if scores.shape[1] <= 4 * k:
        return np.argsort(-scores, axis=1, kind="stable")[:, :k]
    if scores.shape[1] > _GROUP * (_GROUP + 4 * k):
        return _top_columns_by_groups(scores, k)
    best = np.sort(np.argpartition(scores, -k, axis=1)[:, -k:], axis=1)
    order = np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1, kind="stable")
    return np.take_along_axis(best, order, axis=1)


def _top_columns_by_groups(scores: Array, k: int) -> Ints:
    """Look only in the k groups of columns whose maxima are highest. Maxima cost a fifth of a partition."""
    count, width = scores.shape
    groups = width // _GROUP
    maxima = scores[:, : groups * _GROUP].reshape(count, _GROUP, groups).max(axis=1)
    best = np.sort(np.argpartition(maxima, -k, axis=1)[:, -k:], axis=1)
    columns = np.empty((count, k * _GROUP + width % _GROUP), np.int64)
    columns[:, : k * _GROUP] = (groups * np.arange(_GROUP)[:, None] + best[:, None]).reshape(count, k * _GROUP)
    columns[:, k * _GROUP :] = np.arange(groups * _GROUP, width)
    each = np.arange(count)[:, None]
    return columns[each, top_columns(scores[each, columns], k)]


def pack_pairs(first: Array, second: Array) -> Ints:
    """Join two arrays of 32-bit numbers into keys that sort by the first, then by the second."""
    keys: Ints = first.astype(np.int64, copy=False) << 32 | second
    return keys


def unpack_pairs(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> 32, keys & 0xFFFFFFFF


def rounded(values: Array, digits: int) -> Array:
    """Round to float64s that print short. It is what np.round does, with a fifth of its cost on a few numbers."""
    scale = np.float64(10**digits)
    return np.rint(values * scale) / scale


def by_row[Item](items: list[Item], kept: Flags) -> list[list[Item]]:
    """Group the items that stand for a matrix's kept cells, in order, by their rows."""
    if len(kept) == 1:
        return [items]
    return [items[start:stop] for start, stop in pairwise([0, *kept.sum(axis=1).cumsum().tolist()])]
