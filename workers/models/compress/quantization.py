"""Fitting a QuantizedMatrix: as few bytes a row as the matrix's spectrum allows for a given error."""

import math

import numpy as np

from nearword.arrays import Array, Floats, Ints, batches, norms_of, unit_rows
from nearword.models.nearest.clustering import find_centres, nearest_centres
from nearword.vector_store import CODES_PER_PART, QuantizedMatrix, VectorStore

_SAMPLE_ROWS = 50 * CODES_PER_PART
_BLOCK_FLOATS = 1 << 22
_ROUNDS = 20
_BITS_PER_PART = 8
_LEAST_PROJECTION = 0.7  # a row that its codes fit worse than this is not stretched further
_HALF_RANGE = (1e-5, 6e4)  # within which float16 keeps two digits or more


def quantize(matrix: VectorStore, rows: Ints, error: float, seed: int, are_summed: bool = False) -> VectorStore:
    """Encode some rows of a matrix. `error` is the share of a row's squared length that ideal codes would lose.

    Each row's direction counts alike, unless rows `are_summed`, where a short one matters little.
    """
    if len(rows) < CODES_PER_PART:
        return halved(matrix[rows])
    sampled = np.random.default_rng(seed).choice(rows, min(len(rows), _SAMPLE_ROWS), replace=False)
    vectors = matrix[np.sort(sampled)]
    sample = unit_rows(vectors)
    axes = _axes_of_parts(vectors if are_summed else sample, error)
    parts, width, dim = axes.shape
    quantized_bytes = len(rows) * (parts + 2) + 2 * CODES_PER_PART * parts * width + axes.nbytes
    if quantized_bytes >= 2 * len(rows) * dim:  # so few rows do not pay for the codebooks and the basis
        return halved(matrix[rows])
    codebooks = np.stack([find_centres(sample @ own.T, CODES_PER_PART, _ROUNDS) for own in axes]).astype(np.float16)
    basis = axes.reshape(-1, matrix.shape[1])
    codes = np.empty((len(rows), len(axes)), np.uint8)
    scales = np.empty(len(rows), np.float32)
    for block in batches(len(rows), _BLOCK_FLOATS // matrix.shape[1]):
        vectors = matrix[rows[block]]
        coordinates = (unit_rows(vectors) @ basis.T).reshape(len(vectors), len(axes), -1)
        codes[block], projections = _encode(coordinates, codebooks.astype(np.float32))
        # Centres lie inside their cells, so a decoded row would be short, and every score with it too small.
        scales[block] = norms_of(vectors) / projections.clip(_LEAST_PROJECTION)
    largest = scales.max() or np.float32(1)
    scales /= largest
    return QuantizedMatrix(
        codes, codebooks, basis * largest, scales.astype(np.float16) if are_summed else halved(scales)
    )


def _encode(coordinates: Floats, codebooks: Floats) -> tuple[Ints, Floats]:
    """Give each unit row's codes, and how far the decoded row reaches along it."""
    codes = np.column_stack([nearest_centres(coordinates[:, part], own) for part, own in enumerate(codebooks)])
    decoded = codebooks[np.arange(len(codebooks)), codes]
    return codes, np.einsum("ijk,ijk->i", decoded, coordinates)


def halved(array: Floats) -> Array:
    """Round an array to float16, unless that would blur one of its rows or overflow."""
    sizes = np.abs(array).max(axis=tuple(range(1, array.ndim)), initial=0)  # of each row's largest number
    fits = ((sizes == 0) | ((sizes > _HALF_RANGE[0]) & (sizes < _HALF_RANGE[1]))).all()
    return array.astype(np.float16) if fits else array


def _axes_of_parts(sample: Floats, error: float) -> Floats:
    """Deal the principal axes that are worth keeping into parts of a byte each. Returns [part, axis, dimension].

    By rate-distortion theory, an axis takes a bit for each factor of four by which its variance exceeds a common
    level, and those below that level are dropped. A classifier's vectors keep about as many axes as it has labels.
    """
    energies, vectors = np.linalg.eigh(sample.T.astype(np.float64) @ sample / len(sample))
    energies = energies[::-1].clip(1e-30)
    level = _water_level(energies, error * energies.sum())
    axes = vectors.T[::-1][: max(1, np.count_nonzero(energies > level))]
    # The codebooks take up the mean, so only the spread around it costs bits.
    bits = np.log2(((sample @ axes.T).var(axis=0) / level).clip(1)) / 2
    parts = min(len(axes), max(1, math.ceil(bits.sum() / _BITS_PER_PART)))
    widest = 2 * len(axes) // parts
    members: list[list[int]] = [[] for _ in range(parts)]
    loads = np.zeros(parts)
    for axis in np.argsort(-bits):
        part = loads.argmin()
        members[part].append(axis)
        loads[part] += bits[axis] + 1e-9 if len(members[part]) < widest else np.inf
    dealt = np.zeros((parts, max(map(len, members)), sample.shape[1]), np.float32)
    for own_axes, own in zip(dealt, members, strict=True):
        own_axes[: len(own)] = axes[own]
    return dealt


def _water_level(variances: Array, distortion: float) -> float:
    """Find the level at which the variances, each cut off there, add up to the distortion."""
    ascending = variances[::-1]
    below = np.cumsum(ascending) - ascending
    levels = (distortion - below) / np.arange(len(ascending), 0, -1)
    return float(levels[np.argmax(levels <= ascending)])
