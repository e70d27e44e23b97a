"""Texts as numbers for their words, at the cost of one lookup for each piece that has been seen before."""

from collections.abc import Callable
from functools import cache
from itertools import chain, pairwise

import numpy as np

from nearword import limits
from nearword.arrays import Ints
from nearword.bags import Bags
from nearword.text.terms import Terms
from nearword.text.tokenizer import Tokenizer

_END = np.iinfo(np.int64).min
_END_PIECE = "\0"
_BYTES_PER_PIECE = 130  # beside its characters
_MOST_BYTES = 40 << 20


class WordReader:
    """Remembers the numbers of whatever stands between two spaces. Threads may share one."""

    def __init__(self, tokenizer: Tokenizer, terms: Terms, number: Callable[[list[str]], Ints]) -> None:
        """Start with no pieces. `number` gives a number for each of some distinct words."""
        self._tokenizer = tokenizer
        self._terms = terms
        self._number = number
        self._packed = {_END_PIECE: np.int64(_END).tobytes()}
        self._bytes = 0

    @property
    def is_full(self) -> bool:
        """Whether it is time to start a new one."""
        return self._bytes > _MOST_BYTES

    def read(self, texts: list[str]) -> Bags:
        joined = "".join([text.replace("\n", " ") + "\n" for text in texts])
        plain = self._tokenizer.without_markup(joined).replace(_END_PIECE, " ")
        pieces = plain.replace("\n", f" {_END_PIECE} ").split()
        try:
            packed = b"".join(map(self._packed.__getitem__, pieces))
        except KeyError:
            self._learn([piece for piece in dict.fromkeys(pieces) if piece not in self._packed])
            packed = b"".join(map(self._packed.__getitem__, pieces))
        stream = np.frombuffer(packed, np.int64)
        return Bags.split(stream, stream == _END)

    def _learn(self, pieces: list[str]) -> None:
        tokens = self._tokenizer.split("\n".join(pieces) + "\n")
        words = list(chain.from_iterable(map(cache(self._words_of), tokens)))
        distinct = [word for word in dict.fromkeys(words) if word != "\n"]
        numbers = dict(zip(distinct, self._number(distinct).tolist(), strict=True)) | {"\n": _END}
        stream = np.fromiter(map(numbers.__getitem__, words), np.int64, len(words))
        bags = Bags.split(stream, stream == _END)
        data = bags.rows.tobytes()
        spans = pairwise((bags.offsets * bags.rows.itemsize).tolist())
        self._packed.update(zip(pieces, [data[start:stop] for start, stop in spans], strict=True))
        self._bytes += _BYTES_PER_PIECE * len(pieces) + sum(map(len, pieces)) + len(data)

    def _words_of(self, token: str) -> list[str]:
        return self._terms.words_of(token[: limits.TOKEN_CHARACTERS])
