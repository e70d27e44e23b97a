"""One language's words and vectors."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.arrays import Flags, Floats, Ints, has_direction, map_array, map_folder, unit_rows
from app.embeddings.index import Index
from app.embeddings.manifest import SpaceInfo
from app.embeddings.search import Searcher
from app.embeddings.vocabulary import UNKNOWN, Vocabulary
from app.errors import BadInput, NearwordError, NotFound, quoted
from app.inference.pooling import Bags
from app.text.pipeline import Pipeline

_LONGEST_GUESSED_WORD = 256


class Lookup(NamedTuple):
    vectors: Floats  # zero where nothing was found
    rows: Ints  # UNKNOWN for words that the vocabulary lacks
    found: Flags  # known, or put together from subwords


class Space:
    """Opens every file at once, so that it keeps answering if the model is deleted meanwhile."""

    def __init__(self, folder: Path, info: SpaceInfo) -> None:
        self.info = info
        phrases = frozenset(map(tuple, json.loads((folder / "phrases.json").read_bytes())))
        self.pipeline = Pipeline(info.tokenizer, phrases, info.foreign_words)
        self.vocabulary = Vocabulary(folder)
        self.vectors: Floats = map_array(folder / "vectors.npy")
        self.norms: Floats = map_array(folder / "norms.npy")
        self.extras = map_folder(folder / "extras")
        index = None if info.index.kind == "none" else Index.open(folder, info.index)
        self.searcher = Searcher(self.vectors, self.norms, index)

    def row(self, word: str) -> int:
        """The row for a word as a user typed it."""
        row = self.vocabulary.row(word)
        return self.vocabulary.row(self.pipeline.spelling(word)) if row == UNKNOWN else row

    def rows(self, words: Sequence[str]) -> Ints:
        rows = self.vocabulary.rows(words)
        missing = np.flatnonzero(rows == UNKNOWN)
        if len(missing):
            rows[missing] = self.vocabulary.rows([self.pipeline.spelling(words[at]) for at in missing.tolist()])
        return rows

    def lookup(self, words: Sequence[str]) -> Lookup:
        rows = self.rows(words)
        vectors, found = self.vectors[rows], rows != UNKNOWN
        missing = np.flatnonzero(~found)
        vectors[missing] = 0
        if self.info.subwords and len(missing):
            spellings = [self.pipeline.spelling(words[at]) for at in missing.tolist()]
            vectors[missing], found[missing] = self.from_subwords(spellings)
        return Lookup(vectors, rows, found)

    def from_subwords(self, words: Sequence[str]) -> tuple[Floats, Flags]:
        """The mean of each word's n-gram vectors, and whether it had any that the model knows."""
        assert self.info.subwords
        spellings = [word.encode() if len(word) <= _LONGEST_GUESSED_WORD else b"" for word in words]
        buckets, offsets = self.info.subwords.of(spellings)
        stored = self.extras["subword_buckets"]
        if not len(stored):
            return np.zeros((len(words), self.vectors.shape[1]), np.float32), np.zeros(len(words), bool)
        rows = np.searchsorted(stored, buckets).clip(max=len(stored) - 1)
        lengths = np.diff(offsets)
        weights = (stored[rows] == buckets) / np.repeat(lengths, lengths)
        vectors = Bags(rows, offsets).sum(self.extras["subword_vectors"], weights)
        return vectors, has_direction(vectors)

    def directions(self, words: Sequence[str]) -> Floats:
        """The words' unit vectors. Raises if one has none."""
        lookup = self.lookup(words)
        for at in np.flatnonzero(~has_direction(lookup.vectors)).tolist():
            raise self.unusable_word(words[at], lookup.found[at])
        return unit_rows(lookup.vectors)

    def unusable_word(self, word: str, found: bool, suggest: bool = True) -> NearwordError:
        if found:
            return BadInput(
                f"The vector of {quoted(word)} is zero, so it is near to nothing. Use another word.", "zero_vector"
            )
        close = self.vocabulary.close_spellings(self.pipeline.spelling(word)) if suggest else []
        remedy = (
            f"Did you mean {', '.join(map(quoted, close))}?"
            if close
            else "List the vocabulary, or train with a lower `min_count` or with `subwords`."
        )
        return NotFound(f"{quoted(word)} is not in the vocabulary. {remedy}", "unknown_word", suggestions=close)
