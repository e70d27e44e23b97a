"""A pretrained static model inside another model, which then has a vector for any word."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from nearword import limits
from nearword.arrays import Floats
from nearword.text.pieces import PieceTokenizer
from nearword.vector_store import VectorStore


class PieceTable:
    def __init__(self, tokenizer: VectorStore, vectors: VectorStore) -> None:
        """Take the bytes of a tokenizer.json, and a row for each of its pieces."""
        self.heads = {"piece_tokenizer": tokenizer, "piece_vectors": vectors}
        self.vectors = vectors
        self.dim = vectors.shape[1]

    @classmethod
    def among(cls, heads: Mapping[str, VectorStore]) -> PieceTable | None:
        return cls(heads["piece_tokenizer"], heads["piece_vectors"]) if "piece_vectors" in heads else None

    @cached_property
    def tokenizer(self) -> PieceTokenizer:
        return PieceTokenizer(self.heads["piece_tokenizer"][:])

    def word_vectors(self, words: Sequence[str]) -> Floats:
        """Add up each word's pieces. A word that has none gets zeros."""
        return self.tokenizer.split([word[: limits.TOKEN_CHARACTERS] for word in words]).sum(self.vectors)
