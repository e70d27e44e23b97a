"""Texts as numbers for their words, at the cost of one lookup for each piece that has been seen before."""

from collections.abc import Callable
from itertools import chain, pairwise

import numpy as np

from nearword import limits
from nearword.arrays import Ints
from nearword.bags import Bags, offsets_of
from nearword.text.terms import Terms
from nearword.text.tokenizer import Tokenizer

_END = np.iinfo(np.int64).min
_END_PIECE = "\0"
_BYTES_PER_KEY = 130  # beside its characters
_MOST_BYTES = 48 << 20


class WordReader:
    """Remembers the numbers of whatever stands between two spaces. Threads may share one."""

    def __init__(self, tokenizer: Tokenizer, terms: Terms, number: Callable[[list[str]], Ints]) -> None:
        """Start with no pieces. `number` gives a number for each of some words."""
        self._tokenizer = tokenizer
        self._terms = terms
        self._number = number
        # Packed numbers, since bytes are joined much faster than lists are.
        self._of_piece = {_END_PIECE: np.int64(_END).tobytes()}
        self._of_token = {"\n": self._of_piece[_END_PIECE]}
        self._bytes = 0

    @property
    def is_full(self) -> bool:
        """Whether it is time to start a new one."""
        return self._bytes > _MOST_BYTES

    def read(self, texts: list[str]) -> Bags:
        plain = self._tokenizer.plain_lines(texts).replace(_END_PIECE, " ")
        pieces = plain.replace("\n", f" {_END_PIECE} ").split()
        try:
            packed = b"".join(map(self._of_piece.__getitem__, pieces))
        except KeyError:
            self._learn([piece for piece in dict.fromkeys(pieces) if piece not in self._of_piece])
            packed = b"".join(map(self._of_piece.__getitem__, pieces))
        stream = np.frombuffer(packed, np.int64)
        return Bags.split(stream, stream == _END)

    def _learn(self, pieces: list[str]) -> None:
        tokens = self._tokenizer.split("\n".join(pieces) + "\n")
        self._learn_tokens([token for token in dict.fromkeys(tokens) if token not in self._of_token])
        stream = np.frombuffer(b"".join(map(self._of_token.__getitem__, tokens)), np.int64)
        self._remember(self._of_piece, pieces, Bags.split(stream, stream == _END))

    def _learn_tokens(self, tokens: list[str]) -> None:
        words = [self._terms.words_of(token[: limits.TOKEN_CHARACTERS]) for token in tokens]
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        self._remember(
            self._of_token, tokens, Bags(self._number(list(chain.from_iterable(words))), offsets_of(lengths))
        )

    def _remember(self, memory: dict[str, bytes], keys: list[str], numbers: Bags) -> None:
        data = numbers.rows.astype(np.int64, copy=False).tobytes()
        spans = pairwise((8 * numbers.offsets).tolist())
        memory.update(zip(keys, [data[start:stop] for start, stop in spans], strict=True))
        self._bytes += _BYTES_PER_KEY * len(keys) + sum(map(len, keys)) + len(data)
