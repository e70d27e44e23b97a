"""Random draws inside kernels. Each chunk has its own stream, so a run can be repeated exactly."""

import numpy as np

from nearword.arrays import Array, Ints
from workers.training.kernels.compiler import inlined, kernel
from workers.training.kernels.simd import prefetch_shared

_LOOKAHEAD = 48
_LOW_HALF = np.uint64(0xFFFFFFFF)
_HALF = np.uint64(32)


@inlined
def random_bits(seed: int, index: int) -> np.uint64:
    """Give the index-th number of a SplitMix64 stream. It has no state, so loops over it vectorise."""
    bits = np.uint64(seed) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def low_bits(bits: np.uint64) -> np.uint64:
    return bits & _LOW_HALF


@inlined
def below(bits: np.uint64, bound: int) -> np.uint64:
    """Make a number from 0 to bound - 1, from the high half of the bits."""
    return ((bits >> _HALF) * np.uint64(bound)) >> _HALF


def as_threshold(probabilities: Array) -> Ints:
    """Turn probabilities into thresholds. `low_bits(...) <= threshold` then holds with these probabilities."""
    return np.asarray(np.clip(probabilities, 0, 1) * 0xFFFFFFFF, np.uint32)


def alias_table(weights: Array) -> Ints:
    """Build Walker's table: each row is (chance of keeping this id, the id to take otherwise)."""
    shares = weights * (len(weights) / weights.sum())
    aliases = np.arange(len(weights))
    _pair_up(shares, aliases, np.argsort(shares, kind="stable"))
    return np.stack([as_threshold(shares), aliases.astype(np.uint32)], axis=1)


@kernel
def _pair_up(shares: Array, aliases: Ints, ascending: Ints) -> None:
    small = 0
    large = len(shares) - 1
    while small < large:
        donor = ascending[large]
        if shares[donor] < 1:  # it gave too much, and now needs topping up itself
            large -= 1
            needy = donor
            donor = ascending[large]
        else:
            needy = ascending[small]
            small += 1
        if shares[needy] < 1:
            aliases[needy] = donor
            shares[donor] -= 1 - shares[needy]


@kernel
def draw(table: Ints, seed: int, drawn: Ints) -> None:
    for index in range(len(drawn)):
        coming = below(random_bits(seed, index + _LOOKAHEAD), len(table))
        prefetch_shared(np.int64(table.ctypes.data) + 8 * np.int64(coming))
        bits = random_bits(seed, index)
        column = below(bits, len(table))
        # Arithmetic, because a branch here is a coin toss that the processor cannot predict.
        take_alias = (np.uint64(table[column, 0]) - low_bits(bits)) >> _HALF
        drawn[index] = column ^ ((column ^ table[column, 1]) & take_alias)
