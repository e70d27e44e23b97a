"""64-bit hashes of words and word sequences. Stored models depend on these exact values."""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from nearword.arrays import Array, Ints


def hash_word(word: str) -> int:
    return xxh3_64_intdigest(word.encode())


def hash_words(words: Sequence[str]) -> Array:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, words)), np.uint64, len(words))


def combine_hashes(first: Array, second: Array) -> Array:
    mixed = (first * np.uint64(0x9E3779B97F4A7C15) + second) * np.uint64(0xBF58476D1CE4E5B9)
    combined: Array = mixed ^ (mixed >> np.uint64(31))
    return combined


def find_hashes(ascending: Array, wanted: Array) -> Ints:
    """Find where each wanted hash stands, or -1. A compressed model keeps only the low half of each."""
    wanted = wanted.astype(ascending.dtype, copy=False)
    found = np.full(len(wanted), -1)
    if len(ascending):
        order = np.argsort(wanted)  # in order, the searches stay in the cache
        at = ascending.searchsorted(wanted[order]).clip(max=len(ascending) - 1)
        found[order] = np.where(ascending[at] == wanted[order], at, -1)
    return found
