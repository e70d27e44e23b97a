"""What a search matches: tokens become lower-case words, and words become terms. Stored models depend on both steps.

getUserNames -> get, user, names, getusernames -> get, user, name, getusernam
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import regex

# An acronym's plural, an acronym, a word, or a number.
_PART = regex.compile(
    r"\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{Lm}\p{M}]+|\p{N}+(?:[.,]\p{N}+)*"
)
_MOST_PARTS = 8  # more make a checksum or an address, whose parts mean nothing
_ACCENTS = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True)
class Terms:
    stemmer: str | None = None  # the name of a Snowball algorithm
    stop_words: tuple[str, ...] = ()  # they count for next to nothing, and are never stemmed
    dotless_i: bool = False  # as in Turkish, where I is the capital of ı

    @cached_property
    def stops(self) -> frozenset[str]:
        return frozenset(self.stop_words)

    def words_of(self, token: str) -> list[str]:
        """Give a token's parts, if it has several, and last the whole of it. XJ-9000 and xj9000 then match."""
        if token.isalpha() and (token.islower() or token.istitle()):
            return [token.lower() if token.isascii() and not self.dotless_i else self._lower(token)]
        token = token.removesuffix("'s")
        parts = _PART.findall(token, concurrent=False)
        if len(parts) < 2:
            return [self._lower(token.lstrip("#@") or token)]
        kept = [part for part in parts if len(part) > 1] if len(parts) <= _MOST_PARTS else []
        return list(map(self._lower, [*kept, "".join(parts)]))

    def _lower(self, word: str) -> str:
        if self.dotless_i:
            word = word.replace("I", "ı")
        return word.replace("İ", "i").lower()

    def of_words(self, words: list[str]) -> list[str]:
        """Give each word's term: its stem, without accents."""
        stems = words
        if self.stemmer:
            from Stemmer import Stemmer  # only search models need it

            stems = Stemmer(self.stemmer, 0).stemWords(words)  # a new one, since threads cannot share them
        stops = self.stops
        plain = (stem if stem.isascii() else _without_accents(stem) for stem in stems)
        # "cans" must not become the stop word "can".
        return [word if word in stops or stem in stops else stem for word, stem in zip(words, plain, strict=True)]

    def of_tokens(self, tokens: list[str]) -> list[str]:
        return self.of_words([word for token in tokens for word in self.words_of(token)])


def stemmer_names() -> list[str]:
    from Stemmer import algorithms

    return list(algorithms())


def _without_accents(word: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word))) or word
