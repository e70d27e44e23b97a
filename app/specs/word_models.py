"""Models learned from which words stand near each other."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from app.specs.base import DEFAULT_DIM, CorpusSpec, Dim, ParentFields, SgdFields, Window
from app.specs.search_spaces import Range, SearchSpace, log_range

_WORD2VEC_SPACE: SearchSpace = {
    "window": log_range(2, 20),
    "learning_rate": log_range(0.01, 0.1),
    "sample": log_range(1e-5, 1e-3),
    "negative": log_range(3, 20),
    "ns_exponent": Range(low=0.25, high=1.0),
    "epochs": log_range(3, 50),
}
# Items want other settings than words do (Caselles-Dupré et al. 2018).
_SESSION_SPACE: SearchSpace = _WORD2VEC_SPACE | {
    "window": log_range(3, 100),
    "sample": log_range(1e-4, 1e-2),
    "ns_exponent": Range(low=-1.0, high=1.0),
    "min_count": log_range(1, 50),
    "dim": [16, 32, 64, 128],
}


class WindowSpec(ParentFields, SgdFields, CorpusSpec):
    window: Window = 5
    """How many words to either side are context."""
    sample: float | None = Field(None, ge=0, le=1)
    """Thin out words more frequent than this; 0 for none. Default: chosen from the corpus."""
    negative: int = Field(5, ge=1, le=1000)
    """Sampled words that each real one is set against."""
    ns_exponent: float = Field(0.75, ge=-2, le=2)
    """Negatives are drawn in proportion to their count to this power."""


class Word2VecSpec(WindowSpec):
    dynamic_window: bool = True
    """Draw each window's reach from 1 to `window`, so that near words count for more."""
    loss: Literal["negative", "hierarchical", "softmax"] = "negative"
    subwords: bool | None = None
    """Also learn character n-grams, so that unseen words get vectors. Default: only if `init_from` has them."""

    @model_validator(mode="after")
    def _subwords_can_move(self) -> Self:
        if self.subwords and self.freeze:
            raise ValueError("words share n-grams, so `subwords` cannot be trained with `freeze`: leave it out")
        if self.subwords is None and (self.freeze or not self.init_from):
            self.subwords = False
        return self

    def usual_search_space(self) -> SearchSpace:
        return _SESSION_SPACE if self.session_column else _WORD2VEC_SPACE

    def unused_fields(self) -> set[str]:
        return set() if self.loss == "negative" else {"negative", "ns_exponent"}


class SkipGramSpec(Word2VecSpec):
    """Each word predicts the words around it."""

    model_config = ConfigDict(title="Word vectors (skip-gram)")

    type: Literal["skipgram"]


class CbowSpec(Word2VecSpec):
    """The mean of a window's words predicts the word in its middle."""

    model_config = ConfigDict(title="Word vectors, faster (CBOW)")

    type: Literal["cbow"]


class CollobertWestonSpec(WindowSpec):
    """A small network scores real windows above windows whose middle word was replaced."""

    model_config = ConfigDict(title="Word vectors (Collobert & Weston)")

    type: Literal["cw"]
    window: int = Field(2, ge=1, le=50)
    """How many words to either side the network sees."""
    hidden: int = Field(64, ge=1, le=4096)
    """Units in the hidden layer."""
    negative: int = Field(16, ge=1, le=1000)
    """Corruptions of each window."""
    ns_exponent: float = Field(1.0, ge=-2, le=2)
    """Corrupting words are drawn in proportion to their subsampled count to this power."""

    def usual_search_space(self) -> SearchSpace:
        return {"window": Range(low=1, high=5), "learning_rate": log_range(0.2, 3.0), "hidden": [32, 64, 128]}


BasisWord = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]


class CountSpec(CorpusSpec):
    """Counts of the basis words near each word."""

    model_config = ConfigDict(title="Word vectors from counts")

    type: Literal["count"]
    window: Window = 10
    """How many words to either side are counted."""
    basis: (
        Annotated[int, Field(ge=1, le=10**7)]
        | Annotated[list[BasisWord], Field(min_length=1, max_length=10**6, fail_fast=True)]
    ) = 50_000
    """The context words: a list, or how many of the commonest."""
    weighting: Literal["raw", "ppmi"] = "ppmi"
    dim: Dim | None = DEFAULT_DIM
    """Reduce to this length by SVD. An explicit null keeps one dimension per basis word."""

    def usual_search_space(self) -> SearchSpace:
        return {"window": log_range(1, 20), "basis": log_range(2000, 200_000)}
