"""Character n-grams of words, hashed into buckets exactly as fastText does it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearword.arrays import Ints

_FNV_START = np.uint32(2166136261)
_FNV_PRIME = np.uint32(16777619)


@dataclass(frozen=True)
class Ngrams:
    shortest: int = 3
    longest: int = 6
    buckets: int = 2_000_000
    guess_weight: float = 1.0  # of an unseen word in a text's vector, beside a known word that is as rare

    def of(self, words: Sequence[bytes]) -> tuple[Ints, Ints]:
        """Give the words' buckets, and offsets: word i has buckets[offsets[i]:offsets[i + 1]]."""
        # fastText hashes bytes as signed chars, so non-ASCII ones are sign-extended.
        data = np.frombuffer(b"".join(b"<%b>" % word for word in words), np.int8)
        word_ends = np.cumsum([len(word) + 2 for word in words], dtype=np.int64)
        characters = np.flatnonzero(data & -64 != -128)
        owners = np.searchsorted(word_ends, characters, side="right")
        ends = word_ends[owners]
        at_word_start = np.diff(owners, prepend=-1) > 0
        character_bytes = np.diff(characters, append=len(data))

        # Grow the n-grams that start at every character together, a character at a time.
        buckets = np.full((len(characters), max(0, self.longest)), -1, np.int32)
        alive = np.arange(len(characters))
        hashes = np.full(len(characters), _FNV_START)
        for length in range(1, self.longest + 1):
            last = alive + length - 1
            for byte in range(character_bytes[last].max(initial=0)):
                has = np.flatnonzero(character_bytes[last] > byte)
                value = data[characters[last[has]] + byte].astype(np.uint32)
                hashes[has] = (hashes[has] ^ value) * _FNV_PRIME
            goes_on = characters[last] + character_bytes[last] < ends[alive]
            if length >= self.shortest:
                counts = goes_on & ~at_word_start[alive] if length == 1 else slice(None)
                buckets[alive[counts], length - 1] = hashes[counts] % np.uint32(self.buckets)
            alive = alive[goes_on]
            hashes = hashes[goes_on]
        found = buckets >= 0
        per_word = np.bincount(owners, found.sum(axis=1), len(words)).astype(np.int64)
        return buckets[found], np.concatenate([[0], np.cumsum(per_word)])
