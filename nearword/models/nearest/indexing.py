"""Building a space's FAISS index, and calibrating it against exact search."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nearword import limits
from nearword.arrays import Array, Floats, Ints, batches, unit_rows
from nearword.models.files import Files
from nearword.models.manifest import (
    CALIBRATED_DEPTH,
    MOST_CANDIDATES,
    MOST_FLOATS_ENCODED_ON_OPENING,
    Band,
    IndexInfo,
    fits_flat_index,
)
from nearword.models.nearest import inverted_lists
from nearword.models.nearest.clustering import find_centres
from nearword.models.nearest.index import RESCORING_COST, Index, InvertedIndex, remoteness
from nearword.models.nearest.inverted_lists import widen
from nearword.models.nearest.searcher import Filter, Searcher
from nearword.vector_store import QuantizedMatrix, VectorStore

# The margin, the cap on lists and the codes each lose a few true neighbours. Together they leave room, for the
# sample's own error, above a recall of 0.99.
_LOST_TO_MARGIN = 0.003
_LOST_TO_CAP = 0.001
_LOST_TO_CODES = 0.001
_QUERIES_PER_BAND = 384
_SPARE = 1.2  # times the lists and the candidates that the sample needed
_FEWEST_CANDIDATES = 4 * CALIBRATED_DEPTH
_FINE_CODE_DIM = 128  # up to here, each dimension has its own 4 bits
_MAX_CODE_PARTS = 256  # FAISS sums their distances in 16 bits


class _Sample(NamedTuple):
    """Queries on which to calibrate: as many for each band."""

    queries: Floats
    rows: Ints  # that they are, or -1
    band_starts: list[int]


def build_index(
    folder: Path, vectors: VectorStore, norms: Floats, queries: Floats | None = None, depth: int = 0
) -> IndexInfo:
    """Choose the kind of index for a matrix, and save its files in the folder.

    `queries` are a sample of the unit vectors that will be searched for, unless those are the matrix's own rows.
    The lists that they visit will hold their ten nearest rows, or `depth` of them if that is more.
    """
    rows = np.flatnonzero(norms > 0)  # a zero vector is nobody's neighbour
    dim = vectors.shape[1]
    if dim > limits.DIM:
        return IndexInfo(kind="none")
    if fits_flat_index(len(rows), dim):
        return IndexInfo(kind="flat")
    trained = _train(vectors, rows)
    files = Files(trained | inverted_lists.list_files(trained, vectors, norms))
    sample = _sample_words(vectors, rows) if queries is None else _Sample(queries, np.full(len(queries), -1), [0])
    info = _calibrate(inverted_lists.MappedLists(files), vectors, norms, sample, 0 if queries is None else depth)
    if info.kind == "none":
        return info
    # Beside a quantised matrix, the lists would be the larger half of the model.
    info.has_stored_lists = not (
        isinstance(vectors, QuantizedMatrix) and vectors.size <= MOST_FLOATS_ENCODED_ON_OPENING
    )
    for name, data in (files if info.has_stored_lists else trained).items():
        (folder / name).write_bytes(data)
    return info


def _train(vectors: VectorStore, rows: Ints) -> Files:
    """Find the lists' centres and the codebooks, from a sample of the rows."""
    dim = vectors.shape[1]
    part_width = 1 if dim <= _FINE_CODE_DIM else max(2, math.ceil(dim / _MAX_CODE_PARTS))
    list_count = round(math.sqrt(len(rows)) * (1 if len(rows) < 1_000_000 else 2))
    index = inverted_lists.untrained_index(list_count, math.ceil(dim / part_width), part_width)
    sample = np.random.default_rng(0).choice(rows, min(len(rows), 48 * list_count), replace=False)
    points = widen(unit_rows(vectors[np.sort(sample)]), index.d)
    index.quantizer.add(find_centres(points, list_count))
    index.pq.cp.niter = 8
    index.pq.cp.max_points_per_centroid = 64
    index.train(points)
    return inverted_lists.trained_files(index)


def _sample_words(vectors: VectorStore, rows: Ints) -> _Sample:
    """Draw common, middling and rare words."""
    random = np.random.default_rng(0)
    bands = np.split(rows, [max(_QUERIES_PER_BAND, len(rows) // 30), len(rows) // 4])
    asked = np.concatenate([random.choice(band, _QUERIES_PER_BAND, replace=False) for band in bands])
    return _Sample(unit_rows(vectors[asked]), asked, [int(band[0]) for band in bands])


def _calibrate(
    mapped: inverted_lists.MappedLists, vectors: VectorStore, norms: Floats, sample: _Sample, depth: int
) -> IndexInfo:
    """Find the least effort at which each band's queries find their true neighbours."""
    queries, asked, starts = sample
    only = Filter.without(asked)
    truth = Searcher(vectors, norms).scan(queries, max(depth, CALIBRATED_DEPTH - 1), only)
    nearest_scores = truth.scores[:, : CALIBRATED_DEPTH - 1]

    # How remote from a query each true neighbour's own list is.
    true_vectors = widen(unit_rows(vectors[truth.rows.ravel()]), mapped.quantizer.d)
    true_lists = mapped.quantizer.assign(true_vectors, 1).reshape(truth.rows.shape)
    distances, lists = mapped.quantizer.search(widen(queries, mapped.quantizer.d), mapped.quantizer.ntotal)
    places = np.take_along_axis(np.argsort(lists, axis=1), true_lists, axis=1)
    beyond = np.take_along_axis(remoteness(distances), places, axis=1)
    efforts = list(map(_effort, starts, np.split(beyond, len(starts)), np.split(places, len(starts)), strict=True))

    info = IndexInfo(kind="ivf-pq", bands=efforts, farthest=float(distances[:, 0].max()), candidates=_FEWEST_CANDIDATES)
    most = min(MOST_CANDIDATES, len(vectors) // RESCORING_COST)
    while True:
        index = InvertedIndex(info, vectors, norms, mapped)
        parts = batches(len(asked), len(asked) // len(starts))
        recalls = np.array([_recalls(index, queries[p], asked[p], nearest_scores[p]) for p in parts])
        if (passes := recalls.min(axis=0) >= 1 - _LOST_TO_MARGIN - _LOST_TO_CAP - _LOST_TO_CODES).any():
            info.candidates = int(np.clip(_SPARE * (passes.argmax() + 1), _FEWEST_CANDIDATES, info.candidates))
            info.recall = round(float(recalls[:, info.candidates - 1].mean()), 4)
            return info
        if info.candidates == most:
            return IndexInfo(kind="none")
        info.candidates = min(most, 6 * info.candidates)


def _recalls(index: Index, queries: Floats, asked: Ints, true_scores: Floats) -> Array:
    """Measure the recall from the index's first candidate, its first two, and so on."""
    rows, cosines = index.candidates(queries, CALIBRATED_DEPTH, asked)
    k = true_scores.shape[1]
    # By score, so that a row which ties with a true neighbour counts as one.
    hits = (cosines >= true_scores[:, -1:] - 1e-6) & (rows != asked[:, None])
    return hits.cumsum(axis=1, dtype=np.int32).clip(max=k).mean(axis=0) / k  # type: ignore[no-any-return]


def _effort(start: int, beyond: Floats, places: Ints) -> Band:
    margin = float(np.quantile(beyond, 1 - _LOST_TO_MARGIN, method="higher")) + 1e-6
    probes = 1 + np.quantile(places, 1 - _LOST_TO_CAP, method="higher")
    return Band(start=start, margin=margin, max_probes=math.ceil(_SPARE * probes))
