"""One language's words and vectors."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Flags, Floats, Ints, batches_by_cost, has_direction, unit_rows
from nearword.bags import Bags, offsets_of
from nearword.errors import BadInput, NearwordError, UnknownWord, quoted
from nearword.models import unknown_words
from nearword.models.files import Files
from nearword.models.items.titles import Titles
from nearword.models.manifest import HISTORY_DEPTH, SpaceInfo
from nearword.models.nearest.indexed_rows import IndexedRows
from nearword.models.records import Records
from nearword.models.vocabulary import UNKNOWN, Vocabulary
from nearword.text.phrases import JOINER
from nearword.text.pieces import PieceEncoder, PieceTokenizer
from nearword.text.pipeline import Pipeline
from nearword.vector_store import VectorStore

_LONGEST_GUESSED_WORD = 256
_LONGEST_RESPELT_WORD = 10_000  # more than _MAX_PARTS of the longest tokens
_GUESSED_CHARACTERS = 1 << 16  # at once: each takes some 300 bytes on the way
_MAX_PARTS = 16  # more make a text, which has routes of its own

Parts = dict[str, list[str]]


class Lookup(NamedTuple):
    vectors: Floats  # zero where nothing was found
    rows: Ints  # UNKNOWN for words that the vocabulary lacks
    found: Flags  # known, or put together from parts or subwords
    parts: Parts  # for each word that was not answered as it stands: the tokens that answered for it


class Space(IndexedRows):
    """The words of one language, with their vectors and their index."""

    info: SpaceInfo
    sample_depth = HISTORY_DEPTH  # only a recommender's has sample queries

    def __init__(self, files: Files, info: SpaceInfo, spec: dict[str, Any]) -> None:
        super().__init__(files)
        self.info = info
        self.holds_items = bool(spec.get("session_column"))
        self.remedy_for_unknown = unknown_words.remedy(spec)
        self.vocabulary = Vocabulary(files)
        phrases = frozenset(map(tuple, json.loads(bytes(files["phrases.json"]))))
        self.pipeline = Pipeline(info.tokenizer, phrases, info.foreign_words, self.vocabulary.knows, info.terms)
        self.extras = files.under("extras").arrays()
        self.records = Records(files.under("records"), info.items) if info.items else None
        self.titles = Titles(files.under("records/titles")) if info.items and info.items.title_column else None

    @cached_property
    def pieces(self) -> PieceTokenizer | None:
        """The tokenizer of an imported static model, whose ids are this space's rows."""
        return PieceTokenizer(self.extras["piece_tokenizer"]) if self.info.piece_pooling else None

    @cached_property
    def piece_encoder(self) -> PieceEncoder | None:
        """The quick way to an imported static model's text vectors. A compressed table has none."""
        if not (self.info.piece_pooling and isinstance(self.vectors, np.ndarray)):
            return None
        return PieceEncoder(self.extras["piece_tokenizer"], self.vectors, self.info.piece_pooling)

    def row(self, word: str) -> int:
        """Find the row of a word as it stands, but for its case and such."""
        row = self.vocabulary.row(word)
        return self.vocabulary.row(self._plain(word)) if row == UNKNOWN else row

    def _plain(self, word: str) -> str:
        plain = self.info.tokenizer.normalize(word.strip())
        return plain if self.info.foreign_words else JOINER.join(plain.split())

    def rows(self, words: Sequence[str]) -> Ints:
        """Find the rows of words as a user typed them."""
        rows = self.vocabulary.rows(words)
        for respell in (self.info.tokenizer.normalize, self.pipeline.spelling):
            if len(missing := np.flatnonzero(rows == UNKNOWN)):
                missing = missing[[len(words[at]) <= _LONGEST_RESPELT_WORD for at in missing.tolist()]]
                for part in batches_by_cost((len(words[at]) + 10 for at in missing.tolist()), _GUESSED_CHARACTERS):
                    rows[missing[part]] = self.vocabulary.rows([respell(words[at]) for at in missing[part].tolist()])
        return rows

    def lookup(self, words: Sequence[str]) -> Lookup:
        """Find each word's vector: its own, else the mean of its parts, else that of its subwords."""
        exact = self.vocabulary.rows(words)
        lookup = Lookup(self.vectors[exact], exact, exact != UNKNOWN, {})
        missing = np.flatnonzero(~lookup.found)
        if len(missing):
            typed = [words[at] for at in missing.tolist()]
            lookup.rows[missing] = rows = self.rows(typed)
            tokens = list(map(self._tokens_for, typed, rows.tolist(), strict=True))
            lookup.vectors[missing], lookup.found[missing] = self._mean_vectors(tokens)
            for word, own, found in zip(typed, tokens, lookup.found[missing], strict=True):
                if found and own not in ([self._plain(word)], [self.info.tokenizer.normalize(word)]):
                    lookup.parts[word] = own
        return lookup

    def _tokens_for(self, word: str, row: int) -> list[str]:
        """Choose the tokens that stand for a word which the vocabulary does not have in that spelling."""
        if row == UNKNOWN and self.titles:
            row = self.titles.row(word)
        if row != UNKNOWN:
            return self.vocabulary.words([row])
        if len(word) > _LONGEST_RESPELT_WORD:
            return [word]
        # fastText and static models have a vector of their own for anything without a space.
        is_guessed_whole = self.info.foreign_words and self.info.guesses_words and len(word.split()) == 1
        tokens = [] if self.holds_items or is_guessed_whole else self.pipeline.tokenize(word)
        return tokens if 1 < len(tokens) <= _MAX_PARTS else [self.pipeline.spelling(word)]

    def _mean_vectors(self, groups: list[list[str]]) -> tuple[Floats, Flags]:
        """Average each group of tokens. A group is found only if all of them are."""
        tokens = [token for group in groups for token in group]
        matrix, positions, found = self.token_vectors(tokens)
        bags = Bags(positions, offsets_of(np.array(list(map(len, groups)))))
        whole = bags.where(~found).lengths == 0
        return bags.where(bags.spread(whole)).mean(matrix), whole

    def token_vectors(self, tokens: Sequence[str]) -> tuple[VectorStore, Ints, Flags]:
        """Return a matrix, each token's row in it, and whether the token has a vector."""
        rows = self.vocabulary.rows(tokens)
        found = rows != UNKNOWN
        if not self.info.guesses_words or found.all():
            return self.vectors, rows, found
        matrix = self.vectors[rows]
        missing = np.flatnonzero(~found)
        for part in batches_by_cost((len(tokens[at]) for at in missing.tolist()), _GUESSED_CHARACTERS):
            chosen = missing[part]
            matrix[chosen], found[chosen] = self._from_subwords([tokens[at] for at in chosen.tolist()])
        return matrix, np.arange(len(tokens)), found

    def _from_subwords(self, words: Sequence[str]) -> tuple[Floats, Flags]:
        """Give the mean of each word's n-grams or pieces, and whether it had any that the model knows."""
        if self.pieces:
            vectors = self.pieces.split([word[:_LONGEST_GUESSED_WORD] for word in words]).mean(self.vectors)
            return vectors, has_direction(vectors)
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

    def directions(self, words: Sequence[str]) -> Lookup:
        """Look up words that must all have a vector, and scale those to length 1."""
        lookup = self.lookup(words)
        for at in np.flatnonzero(~has_direction(lookup.vectors)).tolist():
            raise self.unusable_word(words[at], lookup.found[at])
        return lookup._replace(vectors=unit_rows(lookup.vectors))

    def unusable_word(self, word: str, found: bool, suggest: bool = True) -> NearwordError:
        if found:
            return BadInput(
                f"The vector of {quoted(word)} is zero, so it is near to nothing. Use another word.", "zero_vector"
            )
        tokens = self._tokens_for(word, UNKNOWN)
        unknown = [token for token, found in zip(tokens, self.token_vectors(tokens)[2], strict=True) if not found]
        problem = f"{quoted(word)} is not in the vocabulary"
        if len(tokens) > 1:
            problem += f", nor is its part {quoted(unknown[0])}"
        close = self._suggestions(word, tokens, unknown[0]) if suggest and len(word) <= _LONGEST_RESPELT_WORD else []
        remedy = f"Did you mean {', '.join(map(quoted, close))}?" if close else self.remedy_for_unknown
        if suggest and not close and (titled := self._with_title(word)):
            close = list(titled)
            remedy = f"Did you mean {', '.join(f'{quoted(id)} for {quoted(title)}' for id, title in titled.items())}?"
        return UnknownWord(f"{problem}. {remedy}", unknown=unknown, suggestions=close)

    def _with_title(self, text: str) -> dict[str, str]:
        """Give the ids and titles of a few items whose titles have a text's words. A number is taken for an id."""
        column = self.info.items and self.info.items.title_column
        if not (column and self.titles and self.records) or text.isdigit():
            return {}
        rows = np.array(self.titles.search(text, unknown_words.SUGGESTIONS), np.int64)
        titles = (str(fields[column]) for fields in self.records.fields(rows, [column]))
        return dict(zip(self.vocabulary.words(rows), titles, strict=True))

    def _suggestions(self, word: str, tokens: list[str], unknown: str) -> list[str]:
        holds_ids = self.holds_items or (self.info.foreign_words and self.info.tokenizer.name == "whitespace")

        def close_to(spelling: str) -> list[str]:
            return unknown_words.suggestions(self.vocabulary, spelling, holds_ids, self.info.foreign_words)

        whole = close_to(word if self.holds_items else self.pipeline.spelling(word))
        if whole or len(tokens) == 1:
            return whole
        return [" ".join(close if token == unknown else token for token in tokens) for close in close_to(unknown)]
