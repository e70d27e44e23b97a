"""What a text, or a document, asks of a collection."""

from dataclasses import dataclass, field
from itertools import chain, compress, islice
from typing import NamedTuple

import numpy as np

from nearword import limits
from nearword.arrays import Floats, Ints, unit_rows
from nearword.bags import Bags
from nearword.models.documents.collection import Documents
from nearword.models.text_encoder import TextEncoder, with_leads
from nearword.text.terms import is_code
from nearword.text.tokenizer import Tokenizer

_MOST_CORRECTIONS = 8  # each takes about a millisecond
_MOST_TERMS = 256  # of a text, for BM25
_MOST_TERMS_OF_DOCUMENT = 32
_DOCUMENT_CHARACTERS = 100_000  # that those are chosen from
# This outweighs any cosine, so a query that is one rare word finds its documents first.
_RARE_BONUS = 2.0
_CODE_BONUS = 1.0


class RareWord(NamedTuple):
    documents: Ints  # that have it
    bonus: float  # for their hybrid scores


@dataclass
class Query:
    vector: Floats  # of length 1, or zero if the query has no word
    places: Ints  # of its terms in the word index
    rare_words: list[RareWord] = field(default_factory=list)
    source: int | None = None  # the document that it was made from
    unknown: list[str] = field(default_factory=list)
    corrections: dict[str, str] = field(default_factory=dict)


class QueryReader:
    def __init__(self, documents: Documents, encoder: TextEncoder, tokenizer: Tokenizer) -> None:
        self._documents = documents
        self._index = documents.words
        self._encoder = encoder
        self._terms = encoder.terms
        self._tokenizer = tokenizer

    def of_text(self, text: str) -> Query:
        tokens = self._tokens(text)
        words_of = {token: self._terms.words_of(token) for token in dict.fromkeys(tokens)}
        wholes = {token: words[-1] for token, words in words_of.items()}
        is_missing = self._places(list(wholes.values())) < 0
        unknown = [token for token in compress(wholes, is_missing) if self._is_unknown(words_of[token])]
        suspects = islice((token for token in unknown if not self._encoder.knows(wholes[token])), _MOST_CORRECTIONS)
        guesses = ((token, self._index.correction(wholes[token])) for token in suspects)
        corrections = {token: word for token, word in guesses if word}
        # A correction may be wrong, so the word itself stays too.
        words = [*chain.from_iterable(map(words_of.__getitem__, tokens)), *corrections.values()]
        [vector] = self._encoder.encode_words(words, with_leads(Bags(np.arange(len(words)), np.array([0, len(words)]))))
        rare_words = self._rare_words(self._content(list(dict.fromkeys(wholes.values()))))
        return Query(vector, self._best_places(words, _MOST_TERMS), rare_words, None, unknown, corrections)

    def of_document(self, document: int) -> Query:
        passages = self._documents.passages_of(np.array([document]))
        [vector] = unit_rows(passages.sum(self._documents.vectors))
        tokens = self._tokens(self._documents.text_of(document)[:_DOCUMENT_CHARACTERS])
        words = [word for token in tokens for word in self._terms.words_of(token)]
        return Query(vector, self._best_places(words, _MOST_TERMS_OF_DOCUMENT), source=document)

    def _tokens(self, text: str) -> list[str]:
        return [token[: limits.TOKEN_CHARACTERS] for token in self._tokenizer.tokenize(text)]

    def _places(self, words: list[str]) -> Ints:
        return self._index.places(self._terms.of_words(words))

    def _is_unknown(self, words: list[str]) -> bool:
        """Judge the words of a token that no text has as a whole. It may still be an id, or "well-known"."""
        *parts, whole = words
        if whole in self._terms.stops or len(self._index.documents_of_rare(whole)):
            return False
        return not (whole.isalpha() and "".join(parts) == whole and (self._places(parts) >= 0).all())

    def _content(self, words: list[str]) -> list[str]:
        """Leave out the stop words, unless there is nothing else."""
        return [word for word in words if word not in self._terms.stops] or words

    def _best_places(self, words: list[str], count: int) -> Ints:
        """Find the words' terms in the index. Of more than `count` terms, keep those that say most."""
        places = self._places(self._content(words))
        places = places[places >= 0]
        if len(places) <= count:
            return places
        distinct, counts = np.unique(places, return_counts=True)
        best = np.argsort(-(1 + np.log(counts)) * self._index.rarity(distinct), kind="stable")[:count]
        return distinct[best].repeat(counts[best])

    def _rare_words(self, words: list[str]) -> list[RareWord]:
        """Find the rare words among a query's, rarest first. Each counts the more, the less else the query says."""
        found = []
        for word in words[:_MOST_TERMS]:
            if len(documents := self._index.documents_of_rare(word)):
                found.append(
                    RareWord(documents, max(_RARE_BONUS / len(words) ** 2, _CODE_BONUS * is_code(word) / len(words)))
                )
        return sorted(found, key=lambda rare: len(rare.documents))
