"""What each query takes: the one definition of its fields, defaults and bounds."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from nearword import limits
from nearword.options import ExportFormat, Method, Pooling, SearchMode, Spaces
from nearword.validation import Language, Strict, explained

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
Limit = Annotated[int, Field(ge=1, le=10_000)]
_Value = bool | int | float | Text
_Values = Annotated[list[_Value], Field(max_length=limits.WORD_LIST, fail_fast=True)]
_Bounds = Annotated[dict[Literal["gt", "gte", "lt", "lte"], _Value], Field(min_length=1, fail_fast=True)]
_Condition = Annotated[
    _Value | _Values | _Bounds | None,
    explained('a value, a list of values, null, or bounds such as {"gte": 5, "lt": 20}, with gt, gte, lt or lte'),
]
Where = Annotated[dict[Text, _Condition], Field(max_length=limits.FIELDS, fail_fast=True)]
DEFAULT_K = 10


def weights_of(terms: Terms | None) -> list[float]:
    return list(terms.values()) if isinstance(terms, dict) else [1.0] * len(terms or ())


def _check_answer_items(queries: int, k: int) -> None:
    if queries * k > limits.ANSWER_ITEMS:
        raise ValueError(f"queries x k may not exceed {limits.ANSWER_ITEMS:,}: send smaller batches")


class NeighborQuery(Strict):
    """One of: a word, a text, a vector, or `positive` words less `negative` ones."""

    word: Text | None = None
    text: Text | None = None
    vector: Annotated[list[float], Field(fail_fast=True)] | None = None
    positive: Terms | None = None
    """Words, or an object of words and their weights."""
    negative: Terms | None = None
    method: Method = "3cosadd"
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


class FieldOptions(Strict):
    where: Where | None = Field(None, examples=[{}])
    """Conditions on the fields, all of which must hold: a value, a list of values, or gt, gte, lt and lte."""
    fields: Annotated[list[Text], Field(max_length=limits.FIELDS, fail_fast=True)] | None = Field(None, examples=[None])
    """The fields that each hit carries. Default: all."""


class NeighborSearch(FieldOptions, SearchOptions):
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
        _check_answer_items(len(self.queries), self.k)
        return self


class WordSearch(SearchOptions):
    word: Text = Field(examples=["file"])


class DocumentQuery(Strict):
    """A text, or the id of a document that the hits should be like."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    text: Text | None = None
    id: Text | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.text is None) == (self.id is None):
            raise ValueError("give exactly one of `text` and `id`")
        return self


class RankingOptions(Strict):
    k: K = DEFAULT_K
    mode: SearchMode = "hybrid"
    """Rank by `vectors`, by `words` (BM25), or by both."""


class DocumentSearch(FieldOptions, RankingOptions):
    queries: list[DocumentQuery] = Field(
        max_length=limits.BATCH, fail_fast=True, examples=[[{"text": "reset my password"}]]
    )
    exact: bool = False
    """Score every passage instead of using the index."""

    @model_validator(mode="after")
    def _answer_is_bounded(self) -> Self:
        _check_answer_items(len(self.queries), self.k)
        return self


class TextSearch(RankingOptions):
    q: Text = Field(examples=["reset my password"])


class RecommendRequest(FieldOptions):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    histories: list[WordList] = Field(max_length=limits.BATCH, fail_fast=True, examples=[[["85123A", "71053"], []]])
    """The ids of each one's items, oldest first."""
    k: K = DEFAULT_K
    allow: WordList | None = Field(None, examples=[None])
    """Only recommend these items."""
    deny: WordList | None = Field(None, examples=[None])
    """Never recommend these items."""
    explain: bool = False
    """Give each hit the items of the history that count most for it."""
    exact: bool = False
    """Score every item instead of using the index."""

    @model_validator(mode="after")
    def _answer_is_bounded(self) -> Self:
        _check_answer_items(len(self.histories), self.k)
        return self


class ItemsRequest(Strict):
    title: Text = Field(examples=["toy story"])
    k: K = DEFAULT_K


class InLanguage(Strict):
    language: Language | None = None
    """For a two-language model."""


class VocabularyRequest(InLanguage):
    prefix: Text = ""
    limit: Limit = 100
    cursor: str = Field("0", pattern="^[0-9]{1,10}$")


class VectorsRequest(InLanguage):
    words: Words = Field(examples=[["king", "queen"]])


class SimilarityRequest(InLanguage):
    pairs: list[tuple[Text, Text]] = Field(max_length=limits.BATCH, fail_fast=True, examples=[[["king", "queen"]]])
    to: Language | None = None
    """The language of each pair's second word."""


class OddOneOutRequest(InLanguage):
    words: list[Text] = Field(min_length=3, max_length=1000, examples=[["breakfast", "cereal", "dinner", "lunch"]])


class AxisRequest(InLanguage):
    positive: Terms = Field(min_length=1, examples=[["good", "excellent"]])
    """Words, or an object of words and their weights."""
    negative: Terms = Field(min_length=1, examples=[["bad", "poor"]])
    words: Words = Field([])
    """The words to place on the axis."""
    k: K = DEFAULT_K


class ContextsRequest(Strict):
    word: Text
    k: K = DEFAULT_K


class MapRequest(InLanguage):
    word: Text | None = None
    limit: int = Field(1000, ge=1, le=20_000)


class TextsRequest(InLanguage):
    texts: Words = Field(examples=[["Open the file for reading."]])


class EmbedRequest(TextsRequest):
    pooling: Pooling | None = None
    """Default: `sif`, a mean in which common words count for less, or a bilingual, search or static model's own."""


class LabelChoiceOptions(Strict):
    threshold: float | None = Field(None, ge=0, le=1)
    """Only labels whose probability reaches this."""
    precision: float | None = Field(None, gt=0, le=1)
    """Only labels that are sure enough to have been right this often on held-out texts, such as 0.95."""

    @model_validator(mode="after")
    def _one_bar(self) -> Self:
        if self.threshold is not None and self.precision is not None:
            raise ValueError("`precision` chooses the `threshold`: give only one of them")
        return self


class PredictRequest(LabelChoiceOptions, TextsRequest):
    k: K | None = None
    """At most this many labels. Default: the first, or those that apply, or all that reach `threshold`."""
    explain: bool = False
    """Give each label the words and phrases of the text that weigh for and against it."""


class FeaturesRequest(InLanguage):
    label: Text | None = None
    """Default: every label."""
    k: K = DEFAULT_K


class ExportRequest(InLanguage):
    format: ExportFormat = "word2vec-text"
    """Only `archive` holds the whole version."""
    limit: int | None = Field(None, ge=1, le=2**31)
    """Only this many of the commonest words."""
    min_count: Count | None = None
    """Only words this common; for `neighbors`, on both sides."""
    k: K = DEFAULT_K
    """For `neighbors`."""
    min_score: float = -2
    """For `neighbors`."""
    spaces: Spaces = "refuse"
    """What to do about white space in a word that the format cannot hold."""
    verbatim: bool = False
    """For `neighbors` and `projector`: do not put a ' before words that a spreadsheet would run."""
