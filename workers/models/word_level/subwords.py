"""Input vectors made of character n-grams (Bojanowski et al. 2017).

A word's vector is the mean of its own row and its n-grams' rows. Composing it for every window would
cost more than training, so it is composed once for a stretch of text, trained as a plain row, and its
whole change is then handed to each of its parts, as fastText hands them each step.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from nearword.arrays import Array, Flags, Floats, Ints, batches
from nearword.bags import Bags, offsets_of
from nearword.models.space import Space
from nearword.text.subwords import Ngrams
from workers.machine import require_memory
from workers.training.drafts import SpaceDraft
from workers.training.kernels.bags import gather, scatter
from workers.training.kernels.compiler import kernel
from workers.training.kernels.rows import padded_matrix, random_rows
from workers.training.kernels.simd import CACHE_LINE, prefetch_shared

_WORDS_AT_ONCE = 20_000
_LOOKAHEAD = 8
_SETTLING_USES = 8
_MAX_PUSHES = 1.5
# A mean of some twenty random rows is short, and words share those rows. From as small a start as plain vectors get,
# all words move off together in one direction, and a small corpus ends before they have come apart.
_START_SCALE = 2.0
_GUESS_WEIGHT = 0.5  # by rarity alone, the least certain vectors would weigh most in a text


class SubwordInputs:
    def __init__(self, words: list[str], own_rows: Floats, dim: int, seed: int, parent: Space | None) -> None:
        self._ngrams = (parent and parent.info.subwords) or Ngrams(guess_weight=_GUESS_WEIGHT)
        self._words = len(words)
        self._dim = dim
        parts = [self._ngrams.of([w.encode() for w in words[part]]) for part in batches(len(words), _WORDS_AT_ONCE)]
        buckets = np.concatenate([buckets for buckets, _ in parts])
        offsets = offsets_of(np.concatenate([np.diff(offsets) for _, offsets in parts]))
        # Only buckets that some word uses get a row.
        used = np.zeros(self._ngrams.buckets, bool)
        used[buckets] = True
        self._buckets = np.flatnonzero(used).astype(np.int32)
        rows = len(words) + (np.cumsum(used, dtype=np.int32) - 1)[buckets]
        self._parts = Bags(np.insert(rows, offsets[:-1], np.arange(len(words))), offsets + np.arange(len(offsets)))
        self._lengths = self._parts.lengths
        size = len(words) + len(self._buckets)
        require_memory(
            size * own_rows.strides[0],
            f"A matrix of {size:,} words and n-grams",
            "Raise `min_count`, or set `subwords` to false.",
        )
        # Beside a parent's vectors, which training moves only gently, a long start would stay as noise.
        self.matrix = random_rows(size, dim, 1 / dim if parent else _START_SCALE / math.sqrt(dim), seed + 1)
        self.matrix[: len(words)] = own_rows

    def damp(self, uses_per_stretch: Array, threads: int) -> None:
        """Limit the steps of busy parts.

        A part takes the changes of every word that has it, from every thread. Where those are many, as with "ing" or
        with ids that differ in one digit, their sum would overshoot.
        """
        settled = -np.expm1(-uses_per_stretch / _SETTLING_USES)
        pushes = np.bincount(self._parts.rows, self._parts.spread(settled)) * max(1, threads / 2)
        self._damping = (1 / np.maximum(1, pushes / _MAX_PUSHES)).astype(np.float32)[self._parts.rows]

    def start_from(self, parent: Space, inherited: Flags) -> None:
        """Take the parent's n-grams, and set inherited words' own rows so that their means are unchanged."""
        if parent.info.subwords:
            theirs = parent.extras["subword_buckets"]
            _, here, there = np.intersect1d(self._buckets, theirs, assume_unique=True, return_indices=True)
            self.matrix[self._words + here, : self._dim] = parent.extras["subword_vectors"][there]
        words = np.flatnonzero(inherited)
        self.matrix[words] += (self.matrix[words] - self._compose(words)[0]) * self._lengths[words, None]

    def _compose(self, words: Ints) -> tuple[Floats, Bags, Floats]:
        """Give the words' vectors, their parts, and the parts' damping."""
        offsets = offsets_of(self._lengths[words])
        vectors = padded_matrix(len(words), self._dim)
        parts = Bags(np.empty(offsets[-1], np.int32), offsets)
        (shares, damping) = np.empty((2, offsets[-1]), np.float32)
        _list_parts(self._parts.rows, self._damping, self._parts.offsets[words], parts, shares, damping)
        gather(self.matrix, parts, shares, vectors)
        return vectors, parts, damping

    @contextmanager
    def composed(self, text: Ints) -> Iterator[tuple[Floats, Ints]]:
        """Lend a matrix to train, and each of the text's positions' row in it."""
        words, rows = np.unique(text, return_inverse=True)
        vectors, parts, damping = self._compose(words)
        before = vectors.copy()
        yield vectors, rows.astype(np.int32)
        vectors -= before
        scatter(self.matrix, parts, damping, vectors)

    def complete(self, space: SpaceDraft, vectors: Floats) -> None:
        """Compose every word's vector into `vectors`, which the space views, and give the space its n-grams."""
        for part in batches(self._words, _WORDS_AT_ONCE):
            vectors[part] = self._compose(np.arange(part.start, part.stop))[0]
        space.subwords = self._ngrams
        space.extras["subword_buckets"] = self._buckets
        space.extras["subword_vectors"] = self.matrix[self._words :, : self._dim]


@kernel
def _list_parts(every: Ints, every_damping: Floats, starts: Ints, parts: Bags, shares: Floats, damping: Floats) -> None:
    """List some words' parts, with their shares and damping.

    Compiled, since NumPy would hold the GIL for as long as the training takes.
    """
    for word in range(len(starts)):
        coming = 4 * starts[min(word + _LOOKAHEAD, len(starts) - 1)]
        for line in range(3):
            prefetch_shared(np.int64(every.ctypes.data) + coming + line * CACHE_LINE)
            prefetch_shared(np.int64(every_damping.ctypes.data) + coming + line * CACHE_LINE)
        first = parts.offsets[word]
        count = parts.offsets[word + 1] - parts.offsets[word]
        source = starts[word]
        share = np.float32(1 / count)
        for part in range(count):
            parts.rows[np.uint64(first + part)] = every[np.uint64(source + part)]
            shares[np.uint64(first + part)] = share
            damping[np.uint64(first + part)] = every_damping[np.uint64(source + part)]
