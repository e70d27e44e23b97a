"""Keeping the work on a batch, and its answer, within bounds."""

from collections.abc import Iterator, Sequence

from nearword import limits
from nearword.arrays import batches_by_cost
from nearword.errors import TooLarge

_SLICE_CHARACTERS = 1 << 18


def check_answer_size(rows: int, dim: int) -> None:
    if rows * dim > limits.ANSWER_FLOATS:
        raise TooLarge(
            f"{rows:,} vectors of {dim:,} numbers are over the limit of {limits.ANSWER_FLOATS:,} "
            "numbers. Send smaller batches."
        )


def slices_of(texts: Sequence[str], numbers_each: int = 0) -> Iterator[slice]:
    """Divide a batch so that neither a slice's tokens nor its answer takes much memory or time."""
    return batches_by_cost((len(text) + 10 + numbers_each // 4 for text in texts), _SLICE_CHARACTERS)
