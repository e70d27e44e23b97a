"""Compiled weighted sums over bags of padded rows, and the updates that reverse them."""

import numpy as np

from nearword.arrays import Floats, Ints
from nearword.bags import Bags
from workers.training.kernels.compiler import inlined, kernel
from workers.training.kernels.rows import add_row, clear_row, prefetch_row, row_address, squared_length

_LOOKAHEAD = 6
_ADAGRAD_FLOOR = np.float32(1e-8)
FROZEN = np.float32(1e30)


@inlined
def _fetch_ahead(matrix: Floats, bags: Bags, at: int) -> None:
    prefetch_row(row_address(matrix, bags.rows[min(at + _LOOKAHEAD, len(bags.rows) - 1)]), matrix.strides[0])


@kernel
def gather(matrix: Floats, bags: Bags, weights: Floats, sums: Floats) -> None:
    """Set sums[b] to the sum of bag b's rows, each times its entry's weight."""
    row_bytes = matrix.strides[0]
    for bag in range(len(sums)):
        clear_row(row_address(sums, bag), row_bytes)
        for at in range(bags.offsets[bag], bags.offsets[bag + 1]):
            _fetch_ahead(matrix, bags, at)
            add_row(row_address(sums, bag), row_address(matrix, bags.rows[at]), weights[at], row_bytes)


@kernel
def scatter(matrix: Floats, bags: Bags, weights: Floats, changes: Floats) -> None:
    """Add changes[b] to each of bag b's rows, times its entry's weight."""
    row_bytes = matrix.strides[0]
    for bag in range(len(changes)):
        for at in range(bags.offsets[bag], bags.offsets[bag + 1]):
            _fetch_ahead(matrix, bags, at)
            add_row(row_address(matrix, bags.rows[at]), row_address(changes, bag), weights[at], row_bytes)


@kernel
def adagrad(matrix: Floats, history: Floats, bags: Bags, weights: Floats, gradients: Floats, rate: float) -> None:
    """Descend the gradients of `gather`'s sums. `history` sums each row's squared gradients, so rare
    rows take long steps and common rows short ones. A history of FROZEN keeps its row as it is."""
    row_bytes = matrix.strides[0]
    for bag in range(len(gradients)):
        gradient = row_address(gradients, bag)
        size = squared_length(gradient, row_bytes)
        for at in range(bags.offsets[bag], bags.offsets[bag + 1]):
            _fetch_ahead(matrix, bags, at)
            row = bags.rows[at]
            history[row] += weights[at] * weights[at] * size
            if history[row] < FROZEN:
                step = -np.float32(rate) * weights[at] / np.sqrt(history[row] + _ADAGRAD_FLOOR)
                add_row(row_address(matrix, row), gradient, step, row_bytes)


def ones(bags: Bags) -> Floats:
    return np.ones(len(bags.rows), np.float32)


def one_each(rows: Ints) -> Bags:
    return Bags(rows, np.arange(len(rows) + 1))
