"""Text to token ids.

Compiled code splits the text at spaces and numbers the pieces. Only pieces not seen before go
through the tokenizer, the very one that queries use; the rest cost a lookup.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from app.readers.source import Report
from nearword import limits
from nearword.arrays import Ints
from nearword.text.blocks import plain_blocks
from nearword.text.pipeline import Pipeline
from workers.machine import release_freed_memory
from workers.training.corpus.interning import LINE_BREAK, Interner, Pieces, grown
from workers.training.corpus.token_file import TOKENS_NAME, WordList, write_summary
from workers.training.kernels.compiler import kernel

# Pieces of unspaced text hardly ever repeat, so the memory of them is bounded.
_MAX_PIECES = 1_200_000
_MAX_PIECE_BYTES = 32 << 20
_MAX_TOKENS_PER_BYTE = 2  # normalising can make two tokens of one character, but no more
_BLOCKS_PER_RELEASE = 32
_TOO_LONG = "\t"  # stands in for a token over the limit; no tokenizer gives it
_TOO_LONG_ID = 1


class Encoder:
    def __init__(self, pipeline: Pipeline, keeps_all: bool = False) -> None:
        """Start with no words. With `keeps_all`, it keeps empty documents and overlong tokens, as a query does."""
        self._pipeline = pipeline
        self._keeps_all = keeps_all
        self.words = Interner()
        self.words.intern(Pieces.of(_TOO_LONG))
        self.counts = np.zeros(2, np.int64)
        self._last = LINE_BREAK
        self._forget_pieces()

    def _forget_pieces(self) -> None:
        self._pieces = Interner()
        # Piece p stands for the word ids expansions[starts[p]:starts[p + 1]].
        self._expansions = np.array([LINE_BREAK], np.int32)
        self._starts = np.array([0, 1], np.int32)

    def encode(self, text: Pieces) -> Ints:
        """Turn text into token ids.

        The text must have no markup, and end where a token does. Empty documents leave no trace but in `counts`.
        """
        if self._pieces.size > _MAX_PIECES or len(self._pieces.text) > _MAX_PIECE_BYTES:
            self._forget_pieces()
        first_new = self._pieces.size
        pieces = self._pieces.intern(text)
        if self._pieces.size > first_new:
            self._learn(first_new)
        tokens = np.empty(_MAX_TOKENS_PER_BYTE * len(text.data), np.int32)
        count = _expand(pieces, self._starts, self._expansions, self.counts, self._last, self._keeps_all, tokens)
        self._last = int(tokens[count - 1]) if count else self._last
        return tokens[:count]

    def _learn(self, first_new: int) -> None:
        tokens = self._pipeline.split(self._pieces.text_since(first_new))
        if not self._keeps_all and max(map(len, tokens)) > limits.TOKEN_CHARACTERS:
            tokens = [t if len(t) <= limits.TOKEN_CHARACTERS else _TOO_LONG for t in tokens]
        ids = self.words.intern(Pieces.of(" ".join(tokens)))
        breaks = np.flatnonzero(ids == LINE_BREAK)
        used = self._starts[first_new]
        added = len(ids) - len(breaks)
        self._expansions = grown(self._expansions, used + added)
        self._expansions[used : used + added] = ids[ids != LINE_BREAK]
        self._starts = grown(self._starts, self._pieces.size + 1)
        self._starts[first_new + 1 : self._pieces.size + 1] = used + breaks - np.arange(len(breaks))
        self.counts = grown(self.counts, self.words.size)


@kernel
def _expand(
    pieces: Ints, starts: Ints, expansions: Ints, counts: Ints, last: int, keeps_all: bool, tokens: Ints
) -> int:
    count = 0
    for piece in pieces:
        for at in range(starts[np.uint32(piece)], starts[np.uint32(piece + 1)]):
            token = expansions[np.uint32(at)]
            if token > _TOO_LONG_ID or (token == LINE_BREAK and (keeps_all or last != LINE_BREAK)):
                tokens[np.uint64(count)] = last = token
                count += 1
            else:
                counts[token] += 1
    for at in range(count):  # a loop of its own, where the cache misses overlap
        counts[np.uint32(tokens[at])] += 1
    return count


def _ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Make the next item on another thread while this one is used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def encode_text(blocks: Iterable[str], pipeline: Pipeline, folder: Path, report: Report) -> None:
    encoder = Encoder(pipeline)
    written = 0
    with (folder / TOKENS_NAME).open("wb") as file:
        for number, text in enumerate(_ahead(map(Pieces.of, plain_blocks(blocks, pipeline.tokenizer))), 1):
            written += file.write(encoder.encode(text).data) // 4
            if number % _BLOCKS_PER_RELEASE == 0:
                release_freed_memory()
    size = encoder.words.size
    counts = encoder.counts[:size]
    offsets = encoder.words.offsets[: size + 1]
    report.tokens = int(counts[_TOO_LONG_ID + 1 :].sum())
    report.rows = written - report.tokens
    report.drop("rows with no words", counts[LINE_BREAK] - report.rows)
    report.drop(f"tokens over {limits.TOKEN_CHARACTERS} characters", counts[_TOO_LONG_ID])
    counts[_TOO_LONG_ID] = 0
    write_summary(folder, WordList(encoder.words.text[: offsets[-1]], offsets), counts, report)
