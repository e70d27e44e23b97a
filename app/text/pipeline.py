"""Everything that a model did to its corpus, to be done again to each query."""

from dataclasses import dataclass

from app.text.phrases import JOINER, Phrases, join_phrases
from app.text.tokenizer import Tokenizer, normalize, tokenize, tokens_and_breaks


@dataclass(frozen=True)
class Pipeline:
    tokenizer: Tokenizer
    phrases: Phrases = frozenset()
    foreign_words: bool = False  # the vocabulary came from another program's tokenizer

    def tokenize(self, text: str) -> list[str]:
        tokens = tokenize(text, self.tokenizer)
        return join_phrases(tokens, self.phrases) if self.phrases else tokens

    def tokenize_all(self, texts: list[str]) -> list[str]:
        """One list for all the texts, with a line break after each: faster than a call per text."""
        joined = "".join([text.replace("\n", " ") + "\n" for text in texts])
        tokens = tokens_and_breaks(joined, self.tokenizer)
        return join_phrases(tokens, self.phrases) if self.phrases else tokens

    def spelling(self, word: str) -> str:
        """How the vocabulary would spell a word that was typed in a query."""
        if self.foreign_words:  # where "c++" is missing, "c" is not the answer
            return normalize(word.strip(), self.tokenizer)
        return JOINER.join(tokenize(word, self.tokenizer)) or word
