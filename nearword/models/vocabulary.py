"""Words and their rows, in files that are mapped and shared rather than loaded."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from nearword.arrays import Array, Flags, Ints
from nearword.models.files import Files
from nearword.text.hashing import find_hashes, hash_word, hash_words

UNKNOWN = -1
_MARK = b"\xff"  # stands before and after each word; UTF-8 never uses this byte
SUGGEST_AMONG = 100_000
_LONGEST_PREFIX = 10_000  # in bytes, which is more than any word has


def find_marks(text: bytes | memoryview) -> Ints:
    return np.flatnonzero(np.frombuffer(text, np.uint8) == _MARK[0])


def _narrowed(numbers: Array) -> Ints:
    return numbers.astype(np.int32 if numbers.max(initial=0) < 2**31 else np.int64)


class Vocabulary:
    """Commonest first. Counts are 0 where they are not known, as in most imported files."""

    def __init__(self, files: Files) -> None:
        self._text = files["words.bin"]
        self.counts = files.array("counts")
        self._marks = files.array("marks")
        self._hashes = files.array("hashes")
        self._hash_rows = files.array("hash_rows")
        # For one word at a time, a memoryview is several times faster than NumPy.
        self._mark_at = self._marks.data
        self._hash_at = self._hashes.data

    @staticmethod
    def write(folder: Path, words: Sequence[str], counts: Array) -> None:
        """Save a vocabulary's files."""
        text = _MARK + b"".join([word.encode() + _MARK for word in words])
        hashes = hash_words(words)
        order = np.argsort(hashes)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "words.bin").write_bytes(text)
        np.save(folder / "counts.npy", _narrowed(counts))
        np.save(folder / "marks.npy", _narrowed(find_marks(text)))
        np.save(folder / "hashes.npy", hashes[order])
        np.save(folder / "hash_rows.npy", order.astype(np.int32))

    def __len__(self) -> int:
        return len(self.counts)

    def words(self, rows: Sequence[int] | Ints) -> list[str]:
        text = self._text
        marks = self._mark_at
        if isinstance(rows, range) and rows and rows.step == 1:
            return list(map(bytes.decode, bytes(text[marks[rows.start] + 1 : marks[rows.stop]]).split(_MARK)))
        listed = rows.tolist() if isinstance(rows, np.ndarray) else rows
        return [str(text[marks[row] + 1 : marks[row + 1]], "utf-8") for row in listed]

    def row(self, word: str) -> int:
        """Find the row of exactly this spelling, or UNKNOWN."""
        hashed = hash_word(word)
        at = bisect_left(self._hash_at, hashed)
        while at < len(self._hash_at) and self._hash_at[at] == hashed:
            row = int(self._hash_rows[at])
            if self.words([row]) == [word]:
                return row
            at += 1
        return UNKNOWN

    def rows(self, words: Sequence[str]) -> Ints:
        """Find the rows of many words. It trusts the 64-bit hash, which errs once in 10^12 lookups."""
        at = find_hashes(self._hashes, hash_words(words))
        return np.where(at >= 0, self._hash_rows.take(at), at)

    def knows(self, words: Sequence[str]) -> Flags:
        return np.asarray(find_hashes(self._hashes, hash_words(words)) >= 0)

    def containing(self, word: str, count: int) -> list[str]:
        """Find the commonest entries in which the word stands between separators."""
        spelling = re.escape(word[:100].encode())
        matches = re.finditer(b"%b(?<=[\xff/:_|-]%b)(?=[\xff/_| ])" % (spelling, spelling), self._text)
        rows = (bisect_right(self._mark_at, found.start()) - 1 for found in matches)
        return self.words(list(islice(rows, count))) if word else []

    def with_prefix(self, prefix: str, start: int = 0) -> Iterator[int]:
        """Yield rows from `start` on whose words begin with the prefix."""
        return self._having(_MARK + prefix.encode()[:_LONGEST_PREFIX], start)

    def with_part(self, part: str) -> Iterator[int]:
        """Yield the rows whose words have this text anywhere in them."""
        return self._having(part.encode(), 0)

    def _having(self, spelling: bytes, row: int) -> Iterator[int]:
        pattern = re.compile(re.escape(spelling))
        while row < len(self) and (found := pattern.search(self._text, self._mark_at[row])):
            row = bisect_right(self._mark_at, found.start())
            yield row - 1

    def close_spellings(self, word: str) -> list[str]:
        from rapidfuzz import distance, process

        scorer = distance.OSA.normalized_similarity
        found = process.extract(word[:100], self._common_words, scorer=scorer, score_cutoff=0.6)
        return [spelling for spelling, _, _ in found]

    def closest(self, word: str, most_edits: int) -> str | None:
        """Find the commonest of the words that are fewest edits away."""
        from rapidfuzz import distance, process

        found = process.extractOne(word, self._common_words, scorer=distance.OSA.distance, score_cutoff=most_edits)
        return found[0] if found else None

    @cached_property
    def _common_words(self) -> list[str]:
        return self.words(range(min(len(self), SUGGEST_AMONG)))
