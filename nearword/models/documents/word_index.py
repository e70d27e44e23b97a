"""Finding passages by their words: BM25's postings, the documents of rare words, and close spellings."""

import numpy as np

from nearword.arrays import Array, Floats, Ints
from nearword.models.files import Files
from nearword.models.vocabulary import Vocabulary
from nearword.text.hashing import find_hashes, hash_word, hash_words

RARE_DOCUMENTS = 10  # a word in no more of them is rare
_SHORTEST_CORRECTED = 4
_SHORTEST_WITH_TWO_SLIPS = 8


class WordIndex:
    def __init__(self, files: Files, passages: int) -> None:
        self._passages = passages
        self._term_hashes = files.array("term_hashes")
        # The term at place t is in the passages posting_rows[offsets[t]:offsets[t + 1]].
        self._offsets = files.array("posting_offsets")
        self._rows = files.array("posting_rows")
        self._scores = files.array("posting_scores")
        self._rare_hashes = files.array("rare_hashes")
        self._rare_documents = files.array("rare_documents")
        self._spellings = Vocabulary(files.under("spellings"))

    def places(self, terms: list[str]) -> Ints:
        """Find each term's place, or -1 if no document has it."""
        return find_hashes(self._term_hashes, hash_words(terms))

    def rarity(self, places: Ints) -> Array:
        """Give terms' inverse document frequencies."""
        counts = self._offsets[places + 1] - self._offsets[places]
        return np.asarray(np.log((self._passages + 1) / (counts + 0.5)))

    def bm25(self, places: Ints) -> Floats:
        """Score every passage. A term counts as often as it is given."""
        scores = np.zeros(self._passages, np.float32)
        for place, count in zip(*np.unique(places, return_counts=True), strict=True):
            postings = slice(self._offsets[place], self._offsets[place + 1])
            np.add.at(scores, self._rows[postings], self._scores[postings] * np.float32(count))
        return scores

    def having_all(self, places: Ints) -> Ints:
        """Find the passages that have every one of some terms."""
        postings = sorted((self._rows[slice(*self._offsets[at : at + 2])] for at in np.unique(places)), key=len)
        common = postings[0] if postings else self._rows[:0]
        for rows in postings[1:]:
            common = common[find_hashes(rows, common) >= 0]
        return common

    def documents_of_rare(self, word: str) -> Ints:
        """Find the documents that have exactly this word. None are given for a common one."""
        hashed = np.uint64(hash_word(word))
        start = self._rare_hashes.searchsorted(hashed)
        return np.unique(self._rare_documents[start : self._rare_hashes.searchsorted(hashed, side="right")])

    def correction(self, word: str) -> str | None:
        """Find the documents' word that was probably meant. A number that is nearly the same is another thing."""
        if len(word) < _SHORTEST_CORRECTED or any(map(str.isdigit, word)):
            return None
        return self._spellings.closest(word, 1 if len(word) < _SHORTEST_WITH_TWO_SLIPS else 2)
