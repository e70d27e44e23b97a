"""A chunk of the corpus as words with their windows, after subsampling."""

import math
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Ints
from nearword.bags import Bags, bag_of_each, offsets_of
from workers.training.corpus.corpus import Corpus
from workers.training.corpus.token_file import BREAK, DROPPED
from workers.training.kernels.compiler import Integer, kernel
from workers.training.kernels.sampling import as_threshold, below, low_bits, random_bits
from workers.training.kernels.simd import load_bytes

# Small chunks shuffle the corpus better; large ones spend less time in Python.
_CHUNK_TOKENS = 32_768
_MIN_CHUNK_TOKENS = 256
_MIN_CHUNKS = 32
_MARGIN_PER_CONTEXT_WORD = 50  # tokens read past a chunk's edge, since subsampling drops many


class Windows(NamedTuple):
    """Position p's context is words[starts[p]:stops[p]] less itself, and is never empty.

    Positions from `first` to `last` are to be trained. The others belong to neighbouring chunks.
    """

    words: Ints
    starts: Ints
    stops: Ints
    first: int
    last: int

    def context_sizes(self) -> Ints:
        own = slice(self.first, self.last)
        return self.stops[own] - self.starts[own] - 1

    def part(self, first: int, last: int) -> Windows:
        """Keep only some positions, and the words that their windows reach."""
        start = int(self.starts[first:last].min())
        stop = int(self.stops[first:last].max())
        span = slice(start, stop)
        return Windows(
            self.words[span], self.starts[span] - start, self.stops[span] - start, first - start, last - start
        )

    def centres(self, values: Ints) -> Bags:
        """Make a bag for each position, holding its own one of `values`."""
        return Bags(values[self.first : self.last], np.arange(self.last - self.first + 1))

    def contexts(self, values: Ints) -> Bags:
        """Make a bag for each position, holding its context's `values`."""
        offsets = offsets_of(self.context_sizes())
        bags = bag_of_each(offsets)
        positions = np.arange(len(bags)) - offsets[bags] + self.starts[self.first + bags]
        return Bags(values[positions + (positions >= self.first + bags)], offsets)


def keep_chances(counts: Ints, sample: float) -> Array:
    """Give, by word2vec's subsampling, the chance that an instance of each word is trained on."""
    if not sample:
        return np.ones(len(counts))
    ratios = sample * counts.sum() / np.maximum(counts, 1)
    chances: Array = np.minimum(1, np.sqrt(ratios) + ratios)
    return chances


class WindowSampler:
    def __init__(
        self, corpus: Corpus, window: int, dynamic: bool, sample: float, chunk_tokens: int = _CHUNK_TOKENS
    ) -> None:
        self._file = corpus.file
        self._window = window
        self._dynamic = dynamic
        self.context_size = window + 1 if dynamic else 2 * window  # on average, in a long document
        chances = keep_chances(corpus.counts, sample)
        self.kept_counts = corpus.counts * chances
        # A token's row and its chance share a cache line.
        thresholds = as_threshold(np.where(corpus.rows < 0, 1, chances[corpus.rows.clip(0)]))
        self._by_token = np.column_stack([corpus.rows, thresholds.view(np.int32)])
        self._chunk_tokens = min(chunk_tokens, max(_MIN_CHUNK_TOKENS, corpus.file.length // _MIN_CHUNKS))
        self.chunks = math.ceil(corpus.file.length / self._chunk_tokens)

    def sample(self, chunk: int, seed: int) -> tuple[Windows, int]:
        """Draw the chunk's windows, and how many tokens it has."""
        start = chunk * self._chunk_tokens
        size = min(self._chunk_tokens, self._file.length - start)
        margin = _MARGIN_PER_CONTEXT_WORD * self._window
        before = min(start, margin)
        tokens = self._file.read(start - before, start + size + margin)
        words, starts, stops = np.empty((3, len(tokens) + 1), np.int32)
        count, first, last = _sample(
            tokens, before, before + size, self._by_token, seed, self._window, self._dynamic, words, starts, stops
        )
        windows = Windows(words[:count], starts[:count], stops[:count], first, last)
        return windows, int(np.count_nonzero(tokens[before : before + size]))


@kernel
def _sample(
    tokens: Ints,
    own_start: int,
    own_stop: int,
    by_token: Ints,
    seed: int,
    window: int,
    dynamic: bool,
    words: Ints,
    starts: Ints,
    stops: Ints,
) -> tuple[int, int, int]:
    for at in range(len(tokens)):
        starts[at] = low_bits(random_bits(seed, at))
    # Looked up in a short loop of their own, with no branch, where the cache misses overlap.
    for at in range(len(tokens)):
        both = load_bytes(np.int64(by_token.ctypes.data) + 8 * np.int64(tokens[at]))
        drop = np.int32(((both >> np.uint64(32)) - np.uint64(np.uint32(starts[at]))) >> np.uint64(32))
        words[at] = (np.int32(both) & ~drop) | (DROPPED & drop)
    words[len(tokens)] = BREAK
    count = opened = first = last = 0
    for at in range(len(tokens) + 1):
        first = count if at == own_start else first
        last = count if at == own_stop else last
        row = words[at]
        if row != BREAK:
            words[np.uint64(count)] = row
            count += row >= 0
            continue
        if count == opened + 1:  # a word alone has no context
            count = opened
            first = min(first, count)
            last = min(last, count)
        for position in range(np.uint64(opened), np.uint64(count)):
            reach: Integer = np.int64(below(random_bits(~seed, position), window)) + 1 if dynamic else window
            starts[position] = max(opened, np.int64(position) - reach)
            stops[position] = min(count, np.int64(position) + reach + 1)
        opened = count
    return count, first, last
