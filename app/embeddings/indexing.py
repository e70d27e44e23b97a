"""Building a space's FAISS index, and calibrating it against exact search."""

import math
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from app import limits
from app.arrays import Array, Floats, Ints, batches, unit_rows
from app.embeddings import inverted_lists
from app.embeddings.clustering import find_centres, nearest_centres
from app.embeddings.index import CALIBRATED_DEPTH, FILE_NAME, RESCORING_COST, Band, Index, IndexInfo, remoteness, widen
from app.embeddings.search import Filter, Searcher

FLAT_FLOATS = 500_000  # a matrix this small is scanned as fast as an index is searched
FLAT_ROWS = 4_000
# The margin, the cap on lists and the codes each lose a few true neighbours. Together they leave room, for the
# sample's own error, above a recall of 0.99.
_LOST_TO_MARGIN = 0.003
_LOST_TO_CAP = 0.001
_LOST_TO_CODES = 0.001
_QUERIES_PER_BAND = 384
_SPARE = 1.2  # times the lists and the candidates that the sample needed
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 4 * CALIBRATED_DEPTH, 20_000
_FINE_CODE_DIM = 128  # up to here, each dimension has its own 4 bits
_MAX_CODE_PARTS = 256  # FAISS sums their distances in 16 bits


def build_index(folder: Path, vectors: Floats, norms: Floats) -> IndexInfo:
    rows = np.flatnonzero(norms > 0)  # a zero vector is nobody's neighbour
    dim = vectors.shape[1]
    if dim > limits.DIM:
        return IndexInfo(kind="none")
    if len(rows) <= FLAT_ROWS or len(rows) * dim <= FLAT_FLOATS:
        index, info = faiss.IndexIDMap(faiss.IndexFlatIP(dim)), IndexInfo(kind="flat")
        index.add_with_ids(unit_rows(vectors[rows]), rows)
    else:
        index = _inverted_index(vectors, rows)
        info = _calibrate(index, vectors, norms, rows)
    if info.kind == "ivf-pq":
        inverted_lists.move_to_folder(index, folder)
    if info.kind != "none":
        with (folder / FILE_NAME).open("wb") as file:  # so that a full disk is an OSError
            faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))
    return info


def _inverted_index(vectors: Floats, rows: Ints) -> Any:
    """k-means lists of 4-bit codes. L2 on unit vectors ranks as cosine does, and quantises better."""
    dim = vectors.shape[1]
    part_width = 1 if dim <= _FINE_CODE_DIM else max(2, math.ceil(dim / _MAX_CODE_PARTS))
    parts = math.ceil(dim / part_width)
    list_count = round(math.sqrt(len(rows)) * (1 if len(rows) < 1_000_000 else 2))
    plain = faiss.index_factory(parts * part_width, f"IVF{list_count},PQ{parts}x4np")
    plain.by_residual = False
    sample = np.random.default_rng(0).choice(rows, min(len(rows), 48 * list_count), replace=False)
    points = widen(unit_rows(vectors[np.sort(sample)]), plain.d)
    centres = find_centres(points, list_count)
    plain.quantizer.add(centres)
    plain.pq.cp.niter, plain.pq.cp.max_points_per_centroid = 8, 64
    plain.train(points)
    plain.pq.sync_transposed_centroids()  # it then encodes twice as fast
    for block in batches(len(rows), (1 << 22) // plain.d):
        points = widen(unit_rows(vectors[rows[block]]), plain.d)
        add_preassigned(plain, points, nearest_centres(points, centres), rows[block])
    return faiss.IndexIVFPQFastScan(plain)  # the same codes, in blocks


def _calibrate(index: Any, vectors: Floats, norms: Floats, rows: Ints) -> IndexInfo:
    """The least effort at which common, middling and rare words each find their true neighbours."""
    random = np.random.default_rng(0)
    bands = np.split(rows, [max(_QUERIES_PER_BAND, len(rows) // 30), len(rows) // 4])
    asked = np.concatenate([random.choice(band, _QUERIES_PER_BAND, replace=False) for band in bands])
    queries, only = unit_rows(vectors[asked]), Filter.without(asked)
    truth = Searcher(vectors, norms).scan(queries, CALIBRATED_DEPTH - 1, only)

    # How remote from a query each true neighbour's own list is.
    true_vectors = widen(unit_rows(vectors[truth.rows.ravel()]), index.d)
    true_lists = index.quantizer.assign(true_vectors, 1).reshape(truth.rows.shape)
    distances, lists = index.quantizer.search(widen(queries, index.d), index.nlist)
    places = np.take_along_axis(np.argsort(lists, axis=1), true_lists, axis=1)
    beyond = np.take_along_axis(remoteness(distances), places, axis=1)
    efforts = list(map(_effort, bands, np.split(beyond, len(bands)), np.split(places, len(bands))))

    info = IndexInfo(kind="ivf-pq", bands=efforts, farthest=float(distances[:, 0].max()), candidates=_FEWEST_CANDIDATES)
    most = min(_MOST_CANDIDATES, len(rows) // RESCORING_COST)
    while True:
        searcher, parts = Searcher(vectors, norms, Index(index, info)), batches(len(asked), _QUERIES_PER_BAND)
        recalls = np.array([_recalls(searcher, queries[p], asked[p], truth.scores[p]) for p in parts])
        if (passes := recalls.min(axis=0) >= 1 - _LOST_TO_MARGIN - _LOST_TO_CAP - _LOST_TO_CODES).any():
            info.candidates = int(np.clip(_SPARE * (passes.argmax() + 1), _FEWEST_CANDIDATES, info.candidates))
            info.recall = round(float(recalls[:, info.candidates - 1].mean()), 4)
            return info
        if info.candidates == most:
            return IndexInfo(kind="none")
        info.candidates = min(most, 6 * info.candidates)


def _recalls(searcher: Searcher, queries: Floats, asked: Ints, true_scores: Floats) -> Array:
    """The recall from the index's first candidate, its first two, and so on."""
    assert searcher.index
    rows, k = searcher.index.candidates(queries, CALIBRATED_DEPTH, asked), true_scores.shape[1]
    # By score, so that a row which ties with a true neighbour counts as one.
    hits = (searcher.cosines(queries, rows) >= true_scores[:, -1:] - 1e-6) & (rows != asked[:, None])
    return hits.cumsum(axis=1, dtype=np.int32).clip(max=k).mean(axis=0) / k  # type: ignore[no-any-return]


def _effort(band: Ints, beyond: Floats, places: Ints) -> Band:
    margin = float(np.quantile(beyond, 1 - _LOST_TO_MARGIN, method="higher")) + 1e-6
    probes = 1 + np.quantile(places, 1 - _LOST_TO_CAP, method="higher")
    return Band(start=int(band[0]), margin=margin, max_probes=math.ceil(_SPARE * probes))
