"""A corpus on disk: int32 token ids, and the words and counts that they stand for.

Ids are in order of first appearance, so the file serves any `min_count`. Id 0 ends a document.
"""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.readers.source import Report
from nearword.arrays import Array, Ints, batches
from nearword.models.files import map_file

TOKENS_NAME = "tokens.i32"
FINGERPRINTS_NAME = "fingerprints.u64"  # of item sessions: one for each token, and 0 where a session ends
# In place of a vocabulary row.
BREAK = -1
DROPPED = -2
_BLOCK_TOKENS = 1 << 20


@dataclass
class WordList:
    """Compact, since most distinct words are too rare ever to be needed as strings."""

    text: Array  # UTF-8, with one byte after each word
    offsets: Ints

    @classmethod
    def of(cls, words: Sequence[str]) -> WordList:
        spellings = [word.encode() + b"\n" for word in words]
        offsets = np.cumsum([0, *map(len, spellings)])
        return cls(np.frombuffer(b"".join(spellings), np.uint8), offsets)

    def __add__(self, other: WordList) -> WordList:
        offsets = np.concatenate([self.offsets, other.offsets[1:] + len(self.text)])
        return WordList(np.concatenate([self.text, other.text]), offsets)

    def take(self, ids: Ints) -> list[str]:
        text = self.text.tobytes()
        spans = zip(self.offsets[ids].tolist(), self.offsets[ids + 1].tolist(), strict=True)
        return [text[start : stop - 1].decode() for start, stop in spans]


def write_summary(
    folder: Path, words: WordList, counts: Ints, report: Report, phrases: Sequence[Sequence[str]] = ()
) -> None:
    np.savez(folder / "words.npz", text=words.text, offsets=words.offsets, counts=counts)
    (folder / "summary.json").write_text(json.dumps({**report.summary(), "phrases": phrases}))


class TokenFile:
    def __init__(self, folder: Path) -> None:
        self._file = (folder / TOKENS_NAME).open("rb")  # stays readable if the cache drops it
        self.length = os.fstat(self._file.fileno()).st_size // 4
        with np.load(folder / "words.npz") as stored:
            self.words = WordList(stored["text"], stored["offsets"])
            self.counts: Ints = stored["counts"]
        self.counts[0] = 0
        path = folder / FINGERPRINTS_NAME
        self._fingerprints = path.open("rb") if path.exists() else None
        self.holds_items = bool(self._fingerprints)
        summary = json.loads((folder / "summary.json").read_bytes())
        self.report = Report(summary["rows"], summary["tokens"], Counter(summary["dropped"]))
        self.report.text_columns = summary.get("text_columns", [])
        self.phrases = frozenset(map(tuple, summary["phrases"]))

    def __del__(self) -> None:
        for name in ("_file", "_fingerprints"):
            if file := getattr(self, name, None):
                file.close()

    def fingerprints(self) -> Array:
        """Map the events' fingerprints. They leave memory with the array."""
        assert self._fingerprints
        return np.frombuffer(map_file(self._fingerprints), np.uint64)

    def read(self, start: int, stop: int) -> Ints:
        """Read, not mapped: the process then holds none of the corpus, by any measure of memory."""
        tokens = np.empty(min(stop, self.length) - start, np.int32)
        os.preadv(self._file.fileno(), [tokens.data], 4 * start)
        return tokens

    def blocks(self) -> Iterator[Ints]:
        return (self.read(block.start, block.stop) for block in batches(self.length, _BLOCK_TOKENS))
