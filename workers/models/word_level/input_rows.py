"""The input vectors as the skip-gram and CBOW kernels see them."""

from typing import Any, NamedTuple

from nearword.arrays import Flags, Floats, Ints
from workers.training.kernels.compiler import Integer, inlined
from workers.training.kernels.hot_rows import own_row_address


class InputRows(NamedTuple):
    """Position p's input vector is matrix[rows[p]], or this thread's copy of it."""

    matrix: Floats
    hot: Floats
    rows: Ints
    frozen: Flags  # by row; a kernel gets none if no row is


@inlined
def input_address(inputs: InputRows, row: Integer) -> Integer:
    return own_row_address(inputs.matrix, inputs.hot, row)


@inlined
def is_frozen(inputs: InputRows, row: Integer) -> Any:
    return len(inputs.frozen) > 0 and inputs.frozen[row]
