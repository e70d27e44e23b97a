"""A search model's vectors for texts: the sum of their terms' vectors, at length 1. Every word has a vector."""

import numpy as np

from nearword.arrays import Array, Floats, Ints, batches_by_cost, unit_rows
from nearword.bags import Bags, offsets_of
from nearword.models.piece_table import PieceTable
from nearword.models.space import Space
from nearword.text.hashing import combine_hashes, hash_words
from nearword.text.subwords import Ngrams
from nearword.text.terms import Terms
from nearword.text.word_reader import WordReader
from nearword.vector_store import VectorStore

# A text's first words are its title, or say what it is about.
LEAD_WORDS = 16
LEAD_COUNT = 3
SPELLING_SHARE = 0.25  # of a pretrained vector, so that two part numbers with the same digits differ
_NGRAMS = Ngrams(4, 4, 2**31 - 1)
_SPELT_CHARACTERS = 1 << 13  # at once: each takes a row of floats on the way


def spelling_vectors(terms: list[str], dim: int) -> Floats:
    """Give unit vectors that depend on nothing but spelling. Terms that share letters get near ones."""
    vectors = np.empty((len(terms), dim), np.float32)
    for part in batches_by_cost(map(len, terms), _SPELT_CHARACTERS):
        buckets, offsets = _NGRAMS.of([term.encode() for term in terms[part]])
        ngrams = Bags(np.arange(len(buckets)), offsets).sum(_random_signs(buckets.astype(np.uint64), dim))
        vectors[part] = unit_rows(ngrams) + _random_signs(hash_words(terms[part]), dim) / np.float32(dim**0.5)
    return unit_rows(vectors)


def _random_signs(hashes: Array, dim: int) -> Floats:
    salts = np.arange(1, -(-dim // 64) + 1, dtype=np.uint64)
    words = combine_hashes(combine_hashes(hashes[:, None].repeat(len(salts), axis=1), salts), salts)
    bits = np.unpackbits(words.view(np.uint8), axis=1, count=dim).view(np.int8)
    return (2 * bits - 1).astype(np.float32)


def with_leads(texts: Bags, lead_words: Ints | int = LEAD_WORDS) -> Bags:
    """Repeat each text's first words, so that they count for more."""
    in_lead = texts.places() < texts.spread(np.broadcast_to(lead_words, texts.size))
    repeats = np.where(in_lead, LEAD_COUNT, 1)
    return Bags(texts.rows.repeat(repeats), offsets_of(repeats)[texts.offsets])


class _Reading:
    """Numbers a known word by its term's row, and any other by a hash below zero."""

    def __init__(self, space: Space, terms: Terms) -> None:
        self.unseen: dict[int, str] = {}
        unseen = self.unseen

        def number(words: list[str]) -> Ints:
            rows = space.vocabulary.rows(terms.of_words(words))
            missing = np.flatnonzero(rows < 0)
            spellings = [words[at] for at in missing.tolist()]
            rows[missing] = ~(hash_words(spellings) >> np.uint64(2)).astype(np.int64)
            unseen.update(zip(rows[missing].tolist(), spellings, strict=True))
            return rows

        self.reader = WordReader(space.info.tokenizer, terms, number)


class TextEncoder:
    """A term's weight is the length of its vector."""

    def __init__(self, space: Space, pretrained: PieceTable | None, unseen_length: float) -> None:
        assert space.info.terms
        self.terms = space.info.terms
        self.dim = space.vectors.shape[1]
        self._space = space
        self._unseen_length = np.float32(unseen_length)
        self._pretrained = pretrained
        self._reading = _Reading(space, self.terms)

    def knows(self, word: str) -> bool:
        """Tell whether a word has a trained vector, or a pretrained one of its own."""
        if self._space.vocabulary.knows(self.terms.of_words([word]))[0]:
            return True
        return bool(self._pretrained and len(self._pretrained.tokenizer.split([word]).rows) == 1)

    def read(self, texts: list[str]) -> tuple[Bags, list[str]]:
        """Give the texts' terms as rows, and the words that have none. Such a word's row is ~its place in that list."""
        reading = self._reading
        if reading.reader.is_full:
            reading = self._reading = _Reading(self._space, self.terms)
        bags = reading.reader.read(texts)
        missing = np.flatnonzero(bags.rows < 0)
        if not len(missing):
            return bags, []
        hashes, places = np.unique(bags.rows[missing], return_inverse=True)
        bags.rows[missing] = ~places
        return bags, [reading.unseen[hashed] for hashed in hashes.tolist()]

    def encode_words(self, words: list[str], texts: Bags) -> Floats:
        """Encode texts that are given as places in a list of words. Their leads must be repeated already."""
        rows = self._space.vocabulary.rows(self.terms.of_words(words))
        missing = np.flatnonzero(rows < 0)
        rows[missing] = ~np.arange(len(missing))
        return self.encode(Bags(rows[texts.rows], texts.offsets), [words[at] for at in missing.tolist()])

    def encode(self, texts: Bags, unseen: list[str]) -> Floats:
        """Encode what `read` gave, once the leads are repeated. A text with no word gets zeros."""
        if not unseen:
            return unit_rows(_sum_terms(texts, self._space.vectors))
        is_known = texts.rows >= 0
        others = texts.where(~is_known)
        sums = _sum_terms(texts.where(is_known), self._space.vectors)
        return unit_rows(sums + _sum_terms(Bags(~others.rows, others.offsets), self.guess(unseen)))

    def guess(self, words: list[str]) -> Floats:
        """Make vectors for words that training never saw: from their spelling, and any pretrained table."""
        vectors = spelling_vectors(self.terms.of_words(words), self.dim)
        if self._pretrained:
            pretrained = unit_rows(self._pretrained.word_vectors(words))
            vectors = unit_rows(pretrained + SPELLING_SHARE * vectors)
        return vectors * self._unseen_length


def _sum_terms(texts: Bags, vectors: VectorStore) -> Floats:
    distinct, counts = texts.counted()
    return distinct.sum(vectors, 1 + np.log(counts, dtype=np.float32))
