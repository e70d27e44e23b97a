"""Count vectors: positive pointwise mutual information, and its truncated SVD (Levy et al. 2015)."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from nearword.arrays import Floats, batches
from nearword.bags import Bags
from workers.training.kernels.bags import gather, scatter
from workers.training.kernels.rows import padded_copy, padded_matrix
from workers.training.sparse import SparseMatrix

CONTEXT_SMOOTHING = 0.75
_OVERSAMPLING = 28
_PASSES = 8
_ROWS_AT_ONCE = 256
_ROUNDING = 1e-6  # a component this much weaker than the first is float32's error


def ppmi(counts: SparseMatrix) -> SparseMatrix:
    """Turn counts into max(0, log P(context | word) / P(context)), with the contexts' counts smoothed."""
    smoothed = np.bincount(counts.entries.rows, counts.values, counts.width) ** CONTEXT_SMOOTHING
    inverse_shares = (smoothed.sum() / np.maximum(smoothed, 1)).astype(np.float32)
    ratios = counts.values.astype(np.float32)
    ratios *= inverse_shares[counts.entries.rows]
    ratios /= counts.entries.spread(counts.row_sums().astype(np.float32))
    information = np.log(ratios, out=ratios)
    return counts._replace(values=information).where(information > 0)


def _orthonormal(columns: Floats) -> Floats:
    """Find a basis of the columns' span, from their small Gram matrix: QR takes ten times as long."""
    precise = columns.astype(np.float64)
    squares, rotation = np.linalg.eigh(precise.T @ precise)
    scales = np.where(squares > _ROUNDING**2 * squares[-1], squares, np.inf) ** -0.5
    basis: Floats = (precise @ (rotation * scales)).astype(np.float32)
    return basis


def reduce(matrix: SparseMatrix, dim: int, seed: int, threads: int) -> Floats:
    """Reduce a matrix to U * S^power, by randomised subspace iteration (Halko et al. 2011) on the narrow side."""
    rows = matrix.entries.size
    columns = matrix.width
    width = min(columns, dim + _OVERSAMPLING)
    data = matrix.values.astype(np.float32, copy=False)
    parts = [
        (part, Bags(matrix.entries.rows, matrix.entries.offsets[part.start : part.stop + 1]))
        for part in batches(rows, _ROWS_AT_ONCE)
    ]
    projected = padded_matrix(rows, width)

    def multiply(basis: Floats, share: int) -> Floats:
        """Compute one thread's share of matrix.T @ matrix @ basis, leaving matrix @ basis in `projected`."""
        own = padded_copy(basis)
        result = padded_matrix(columns, width)
        for part, bags in parts[share::threads]:
            gather(own, bags, data, projected[part])
            scatter(result, bags, data, projected[part])
        return result[:, :width]

    product = np.random.default_rng(seed).standard_normal((columns, width), np.float32)
    with ThreadPoolExecutor(threads) as pool, threadpool_limits(1):
        for _ in range(_PASSES):
            basis = _orthonormal(product)
            product = np.sum(list(pool.map(multiply, [basis] * threads, range(threads))), axis=0)
    squares, rotation = np.linalg.eigh(basis.T.astype(np.float64) @ product)
    squares = squares[::-1][:dim]
    rotation = rotation[:, ::-1][:, :dim]
    real = squares > _ROUNDING * squares[0]
    # Equal weights suit the first few of many components. Where most are kept, they would make every
    # word orthogonal to every other, so the singular values then count for more.
    power = min(0.5, 5 * dim / min(rows, columns))
    scales = np.where(real, np.where(real, squares, 1) ** ((power - 1) / 2), 0)
    vectors = np.zeros((rows, dim), np.float32)
    vectors[:, : len(scales)] = projected[:, :width] @ (rotation * scales).astype(np.float32)
    return vectors
