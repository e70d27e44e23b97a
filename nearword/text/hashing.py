"""64-bit hashes of words and word sequences. Stored models depend on these exact values."""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from nearword.arrays import Array, Ints

_FIRST_FACTOR = np.array(0x9E3779B97F4A7C15, np.uint64)
_SECOND_FACTOR = np.array(0xBF58476D1CE4E5B9, np.uint64)
_SHIFT = np.array(31, np.uint64)
_WORTH_SORTING = 1000


def hash_word(word: str) -> int:
    return xxh3_64_intdigest(word.encode())


def hash_words(words: Sequence[str]) -> Array:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, words)), np.uint64, len(words))


def combine_hashes(first: Array, second: Array) -> Array:
    mixed: Array = first * _FIRST_FACTOR
    mixed += second
    mixed *= _SECOND_FACTOR
    mixed ^= mixed >> _SHIFT
    return mixed


def find_hashes(ascending: Array, wanted: Array) -> Ints:
    """Find where each wanted hash stands, or -1. A compressed model keeps only the low half of each."""
    if not len(ascending):
        return np.full(len(wanted), -1)
    wanted = wanted.astype(ascending.dtype, copy=False)
    if len(wanted) < _WORTH_SORTING:
        places = ascending.searchsorted(wanted)
    else:
        order = wanted.argsort()  # in order, the searches stay in the cache
        places = np.empty(len(wanted), np.int64)
        places[order] = ascending.searchsorted(wanted[order])
    places[ascending.take(places, mode="clip") != wanted] = -1
    return places
