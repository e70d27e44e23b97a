"""Everything that a model did to its corpus, to be done again to each query."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress

from nearword.arrays import Flags
from nearword.text.phrases import JOINER, Phrases, join_phrases
from nearword.text.terms import Terms
from nearword.text.tokenizer import PIECE_OR_BREAK, Tokenizer

_OPENING_MARKS = "\"'([{“‘«¿¡"
_CLOSING_MARKS = "\"')]}”’»,;:!?"


@dataclass(frozen=True)
class Pipeline:
    tokenizer: Tokenizer
    phrases: Phrases = frozenset()
    foreign_words: bool = False  # the vocabulary came from another program's tokenizer
    # Which of some words the vocabulary has, for a tokenizer that keeps known pieces.
    knows: Callable[[Sequence[str]], Flags] | None = field(default=None, compare=False)
    terms: Terms | None = None  # a search model's

    def tokenize(self, text: str) -> list[str]:
        return self.tokenize_all([text])[:-1]

    def tokenize_all(self, texts: list[str]) -> list[str]:
        """Tokenise all the texts into one list, with a line break after each: faster than a call per text."""
        tokens = self.split(self.tokenizer.plain_lines(texts))
        return join_phrases(tokens, self.phrases) if self.phrases else tokens

    def split(self, text: str) -> list[str]:
        """Tokenise text that has no markup, keeping its line breaks and joining no phrases."""
        if self.terms:
            return self.terms.of_tokens(self.tokenizer.split(text))
        if not (self.tokenizer.keeps_known_pieces and self.knows):
            return self.tokenizer.split(text)
        pieces = PIECE_OR_BREAK.findall(text)
        tokens_of = self._split_pieces(list(set(pieces) - {"\n"}), self.knows)
        tokens_of["\n"] = ["\n"]
        return list(chain.from_iterable(map(tokens_of.__getitem__, pieces)))

    def _split_pieces(self, pieces: list[str], knows: Callable[[Sequence[str]], Flags]) -> dict[str, list[str]]:
        """Give each piece's tokens. One that the vocabulary has, such as e-mail or u.s., is not split."""
        tokens_of: dict[str, list[str]] = {}
        for respell in (str, self.tokenizer.normalize, self._without_marks, self._without_marks_or_stop):
            spellings = list(map(respell, pieces))
            known = knows(spellings)
            tokens_of.update((piece, [word]) for piece, word in compress(zip(pieces, spellings, strict=True), known))
            pieces = list(compress(pieces, ~known))
        lines = " ".join(self.tokenizer.split("\n".join(pieces))).split("\n")
        return tokens_of | dict(zip(pieces, map(str.split, lines), strict=False))

    def _without_marks(self, piece: str) -> str:
        return self.tokenizer.normalize(piece).lstrip(_OPENING_MARKS).rstrip(_CLOSING_MARKS)

    def _without_marks_or_stop(self, piece: str) -> str:
        return self._without_marks(piece).rstrip(_CLOSING_MARKS + ".")

    def spelling(self, word: str) -> str:
        """Spell a word that was typed in a query as the vocabulary would."""
        if self.foreign_words:  # where "c++" is missing, "c" is not the answer
            return self.tokenizer.normalize(word.strip())
        return JOINER.join(self.tokenizer.tokenize(word)) or word
