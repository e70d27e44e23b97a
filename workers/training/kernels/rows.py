"""Matrices whose rows are padded to whole vectors, and compiled operations on such rows."""

from functools import cache
from typing import Any

import numpy as np
from numba.extending import overload

from nearword.arrays import Array, Floats
from workers.training.kernels.compiler import Integer, inlined
from workers.training.kernels.simd import CACHE_LINE, LANES, VECTOR_BYTES, fma, load, prefetch, splat, store, total


def padded_width(dim: int) -> int:
    return -(-dim // LANES) * LANES


def padded_matrix(rows: int, dim: int) -> Floats:
    """Allocate zeros that start on a cache line. The padding has no gradient, so it stays zero."""
    size = rows * padded_width(dim)
    memory = np.zeros(size + CACHE_LINE // 4, np.float32)
    start = -memory.ctypes.data % CACHE_LINE // 4
    return memory[start : start + size].reshape(rows, padded_width(dim))


def padded_copy(matrix: Array) -> Floats:
    padded = padded_matrix(*matrix.shape)
    padded[:, : matrix.shape[1]] = matrix
    return padded


def random_rows(rows: int, dim: int, scale: float, seed: int) -> Floats:
    """Draw padded rows, uniform between -scale and scale."""
    matrix = padded_matrix(rows, dim)
    np.random.default_rng(seed).random(out=matrix, dtype=np.float32)
    matrix -= 0.5
    matrix *= 2 * scale
    matrix[:, dim:] = 0
    return matrix


def with_fixed_width(matrix: Floats) -> Any:
    """View the same memory, with the row's size in its type.

    A kernel that is given this is compiled again for that one size, which takes seconds, and then runs with its row
    loops unrolled.
    """
    return matrix.view(_row_type(matrix.shape[1])).reshape(len(matrix))


@cache  # numba knows a record type by its identity, and would learn and keep each new one
def _row_type(width: int) -> np.dtype[Any]:
    return np.dtype([("row", np.float32, (width,))])


def bytes_per_row(matrix: Floats) -> int:
    return matrix.strides[0]


@overload(bytes_per_row, jit_options={"forceinline": True, "_nrt": False})
def _compiled_bytes_per_row(matrix):  # type: ignore[no-untyped-def]  # numba compares signatures
    if matrix.ndim == 1:
        size = matrix.dtype.size
        return lambda matrix: size
    return lambda matrix: matrix.strides[0]


@inlined
def row_address(matrix: Array, row: Integer) -> Integer:
    return np.int64(matrix.ctypes.data) + row * bytes_per_row(matrix)


@inlined
def prefetch_row(address: int, row_bytes: int) -> None:
    for offset in range(0, row_bytes, CACHE_LINE):
        prefetch(address + offset)


@inlined
def clear_row(address: int, row_bytes: int) -> None:
    for offset in range(0, row_bytes, VECTOR_BYTES):
        store(address + offset, splat(0.0))


@inlined
def copy_row(target: int, source: int, row_bytes: int) -> None:
    for offset in range(0, row_bytes, VECTOR_BYTES):
        store(target + offset, load(source + offset))


@inlined
def add_row(target: int, source: int, scale: float, row_bytes: int) -> None:
    factor = splat(scale)
    for offset in range(0, row_bytes, VECTOR_BYTES):
        store(target + offset, fma(factor, load(source + offset), load(target + offset)))


@inlined
def squared_length(address: int, row_bytes: int) -> float:
    sums = splat(0.0)
    for offset in range(0, row_bytes, VECTOR_BYTES):
        sums = fma(load(address + offset), load(address + offset), sums)
    return total(sums)  # type: ignore[no-any-return]
