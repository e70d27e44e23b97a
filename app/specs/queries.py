"""What a neighbour search can ask for."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from app import limits
from app.specs.base import Language, Strict

Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
# Without fail_fast, a long list of numbers would cost an error for each, on the event loop.
Words = Annotated[list[Text], Field(max_length=limits.BATCH, fail_fast=True)]
WordList = Annotated[list[Text], Field(max_length=limits.WORD_LIST, fail_fast=True)]
Weight = Annotated[float, Field(ge=-1e6, le=1e6)]
Terms = (
    Annotated[list[Text], Field(max_length=1000, fail_fast=True)]
    | Annotated[dict[Text, Weight], Field(max_length=1000, fail_fast=True)]
)
K = Annotated[int, Field(ge=1, le=limits.K)]
Count = Annotated[int, Field(ge=0, le=2**62)]
Pooling = Literal["sif", "mean"]
DEFAULT_K = 10


def weights_of(terms: Terms | None) -> list[float]:
    return list(terms.values()) if isinstance(terms, dict) else [1.0] * len(terms or ())


class NeighborQuery(Strict):
    """One of: a word, a text, a vector, or `positive` words less `negative` ones."""

    word: Text | None = None
    text: Text | None = None
    vector: Annotated[list[float], Field(fail_fast=True)] | None = None
    positive: Terms | None = None
    """Words, or an object of words and their weights."""
    negative: Terms | None = None
    method: Literal["3cosadd", "3cosmul", "add", "mul"] = "3cosadd"
    """How `positive` and `negative` combine. `add` and `mul` are short for the other two."""
    deny: WordList | None = None
    """Words that this query may not find, such as items already seen."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = (self.word, self.text, self.vector, self.positive or self.negative or None)
        if given.count(None) != 3:
            raise ValueError("give exactly one of `word`, `text`, `vector`, or `positive` and `negative`")
        return self

    def signed_weights(self) -> list[float]:
        return [*weights_of(self.positive), *(-weight for weight in weights_of(self.negative))]


class SearchOptions(Strict):
    k: K = DEFAULT_K
    exact: bool = False
    """Scan the whole matrix instead of using the index."""
    min_score: float | None = None
    min_count: Count | None = None
    """Only find words that the corpus had this often."""
    language: Language | None = None
    """The language of the queries, for a two-language model."""
    to: Language | None = None
    """The language of the answers. Default: that of the queries."""
    csls: bool = True
    """Across languages, rank by CSLS, which marks down words that are near to everything."""


class NeighborSearch(SearchOptions):
    queries: list[NeighborQuery] = Field(
        max_length=limits.BATCH,
        fail_fast=True,
        examples=[[{"word": "paris"}, {"positive": ["king", "woman"], "negative": ["man"]}]],
    )
    allow: WordList | None = None
    """Only find these words."""
    deny: WordList | None = None
    """Never find these words."""

    @model_validator(mode="after")
    def _answer_is_bounded(self) -> Self:
        if len(self.queries) * self.k > limits.ANSWER_ITEMS:
            raise ValueError(f"queries x k may not exceed {limits.ANSWER_ITEMS:,}: send smaller batches")
        return self
