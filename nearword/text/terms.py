"""What a search matches: tokens become lower-case words, and words become terms. Stored models depend on both steps.

getUserNames -> get, user, names, getusernames -> get, user, name, getusernam
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import regex

_NUMBER = r"\p{N}{1,3}(?:,\p{N}{3})+(?!\p{N})(?:\.\p{N}+)?|\p{N}+,\p{N}{1,2}(?![\p{N},])|\p{N}+(?:\.\p{N}+)*"
# An acronym's plural, an acronym, a word, or a number.
_PART = regex.compile(
    rf"\p{{Lu}}{{2,}}s(?!\p{{Ll}})|\p{{Lu}}+(?!\p{{Ll}})|\p{{Lu}}?[\p{{Ll}}\p{{Lo}}\p{{Lm}}\p{{M}}]+|{_NUMBER}"
)
_SEGMENT = re.compile(r"[^\W_]+")
_MOST_PARTS = 8  # more make a checksum or an address, of which only what stands between marks is kept
_SHORTEST_CODE = 5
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
        kept = parts if len(parts) <= _MOST_PARTS else []
        if not token.isalnum():  # LV4109-RED also has LV4109
            kept = kept + [own for own in _SEGMENT.findall(token) if not kept or not (own.isalpha() or own.isdigit())]
        return [self._lower(word) for word in kept if len(word) > 1] + [self._lower("".join(parts))]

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


def is_code(word: str) -> bool:
    """Tell whether a word looks like a part number."""
    return len(word) >= _SHORTEST_CODE and any(map(str.isdigit, word))


def stemmer_names() -> list[str]:
    from Stemmer import algorithms

    return list(algorithms())


def _without_accents(word: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word))) or word
