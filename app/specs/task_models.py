"""Models learned from labels, documents, translations or other models, and imported and compressed ones."""

from typing import Annotated, Literal, Self

from pydantic import ByteSize, ConfigDict, Field, model_validator

from app.readers.source import LabelOptions
from app.specs.base import (
    Column,
    Columns,
    DatasetId,
    ItemFields,
    MinCount,
    ModelRef,
    ModelSpec,
    ParentFields,
    Separator,
    SessionFields,
    SgdFields,
    TextFields,
    TokenizerFields,
)
from app.specs.search_spaces import Range, SearchSpace, log_range
from nearword.text.tokenizer import TokenizerName
from nearword.validation import Language, Strict


class LabelFields(Strict):
    label_column: Column | Annotated[list[Column], Field(max_length=10_000)] | None = None
    """For a table: the column of labels, or the columns that each flag a label. Default: the obvious one."""
    label_separator: Separator | None = None
    """What stands between several labels in one cell; an empty string for nothing. Default: the obvious mark."""
    exact_labels: bool = False
    """Keep apart labels that differ only in case, in spacing, or as 1 and 1.0 do."""

    def label_options(self, text_columns: list[str]) -> LabelOptions:
        columns = [self.label_column] if isinstance(self.label_column, str) else self.label_column or []
        return LabelOptions(text_columns, columns, self.label_separator, self.exact_labels)


class ClassifierSpec(ParentFields, SgdFields, LabelFields, TextFields, ModelSpec):
    """The pooled vectors of a text's words and word n-grams predict its labels."""

    model_config = ConfigDict(title="Classifier, from labelled texts")
    reads_cells = True

    type: Literal["classifier"]
    dataset: DatasetId
    validation_dataset: DatasetId | None = None
    """Picks the stopping point, gives the score, and calibrates. Default: parts of `dataset` are held out."""
    word_ngrams: int | None = Field(None, ge=1, le=5)
    """The longest run of words with its own vector. Default: 2, or 1 with `freeze`."""
    min_count: MinCount = 1
    """Words and n-grams seen fewer times are left out."""

    def usual_search_space(self) -> SearchSpace:
        return {"learning_rate": log_range(0.03, 1.0), "word_ngrams": [1, 2, 3], "min_count": [1, 2, 3]}


class SearchSpec(ParentFields, SgdFields, ModelSpec):
    """A searchable collection: a text encoder trained on the documents, their vectors, BM25 and their fields."""

    model_config = ConfigDict(title="Search, from documents")
    reads_cells = True

    type: Literal["search"]
    dataset: DatasetId
    """A table of documents, or text with one a line. The version holds these, and none of `init_from`'s."""
    id_column: Column | None = None
    """For search: the column of the documents' ids. Default: the obvious one, or the row's number, from 1."""
    text_column: Columns = Field([])
    """The columns to search, with any title first. Default: all that have words."""
    language: Language | None = None
    """The text's ISO 639-1 code, which picks the stemmer and the stop words. Default: guessed from the text."""
    keep_markup: bool | None = None
    """Read HTML tags, entities and terminal codes as text. Default: no, unless `init_from` does."""
    pairs_dataset: DatasetId | None = None
    """For search: rows of `query`, `id` and perhaps `relevance`, such as clicks, to learn from."""
    word_weight: float | None = Field(None, ge=0, le=1)
    """For search: the share of BM25 in a hybrid score. Default: chosen on held-out pairs, or 0.35."""

    def usual_search_space(self) -> SearchSpace:
        return {
            "word_weight": Range(low=0.0, high=0.8),
            "learning_rate": log_range(0.1, 1.5),
            "epochs": log_range(5, 150),
        }

    def unused_fields(self) -> set[str]:
        return {"learning_rate", "epochs"} if self.freeze else set()


class RecommenderSpec(ItemFields, SessionFields, SgdFields, ModelSpec):
    """What to recommend after a history: items' vectors, a sparse item-to-item term, and the items' fields."""

    model_config = ConfigDict(title="Recommendations, from histories")
    reads_cells = True

    type: Literal["recommender"]
    dataset: DatasetId
    """A table of events, such as purchases or views."""
    init_from: ModelRef | None = None
    """Continue this recommender on new events. Its columns and its items' fields carry over."""
    feature_columns: Columns | None = None
    """The columns of `items_dataset` that feed the vectors; an empty list for none. Default: all that have words."""
    repeats: bool | None = None
    """Recommend items that a history already has. Default: no, unless `init_from` does."""
    recency: float | None = Field(None, ge=0, le=4)
    """How fast a history's earlier items fade; 0 if order means nothing. Default: chosen on held-out events."""
    pair_weight: float | None = Field(None, ge=0, le=1)
    """The share of the item-to-item term in a recommendation's score. Default: chosen on held-out events."""

    @model_validator(mode="after")
    def _has_its_columns(self) -> Self:
        if not (self.init_from or (self.session_column and self.item_column)):
            raise ValueError("a recommender needs both `session_column` and `item_column`")
        if self.id_column and not self.items_dataset:
            raise ValueError("`id_column` is a column of `items_dataset`, so set that too")
        return self

    def usual_search_space(self) -> SearchSpace:
        return {"learning_rate": log_range(0.05, 0.8), "epochs": log_range(2, 30), "dim": [64, 128, 256]}


def _check_two_columns(columns: list[str]) -> None:
    if len(columns) not in (0, 2):
        raise ValueError("`text_column` needs a column for each language, in their order")


class BilingualSpec(SgdFields, TextFields, ModelSpec):
    """Two languages' words in one space, learned from translated sentences."""

    model_config = ConfigDict(title="Two languages, from translations")

    type: Literal["bilingual"]
    datasets: dict[Language, DatasetId] = Field(min_length=2, max_length=2)
    """Two line-aligned files, or the same table twice with a column per language."""
    composition: Literal["add", "bigram"] = "add"
    """A sentence is the sum of its words, or the sum of tanh over adjacent pairs."""
    min_count: MinCount = 2
    """Words seen fewer times are left out."""

    @model_validator(mode="after")
    def _one_column_each(self) -> Self:
        if self.language:
            raise ValueError("the keys of `datasets` are the languages: leave out `language`")
        _check_two_columns(self.text_column)
        return self

    def usual_search_space(self) -> SearchSpace:
        return {"learning_rate": log_range(0.1, 1.0), "epochs": log_range(5, 100), "composition": ["add", "bigram"]}


class AlignSpec(ModelSpec):
    """Rotate the first model's vectors onto the second's."""

    model_config = ConfigDict(title="Two languages, from two models")
    is_short = True
    reads_cells = True

    type: Literal["align"]
    models: dict[Language, ModelRef] = Field(min_length=2, max_length=2)
    dictionary: DatasetId | None = None
    """Word pairs, in the order of `models`. Default: the words that both models have."""
    text_column: Columns = Field([])
    """The dictionary's two columns, in the order of `models`. Default: the obvious ones."""

    @model_validator(mode="after")
    def _one_column_each(self) -> Self:
        _check_two_columns(self.text_column)
        return self


class ImportSpec(TokenizerFields, ModelSpec):
    """A nearword archive, a static model's folder, or vectors from word2vec, GloVe, fastText, NumPy or a table."""

    model_config = ConfigDict(title="Import vectors or a nearword archive")
    is_short = True

    type: Literal["import"]
    dataset: DatasetId
    limit: int | None = Field(None, ge=1, le=2**31 - 1)
    """Keep only the first words of the file."""
    tokenizer: TokenizerName | None = None
    """For the texts of queries. Default: `whitespace` for ids, `cased` if the words have capitals, or `words`."""


class CompressSpec(ModelSpec):
    """A smaller version of a model, by quantising and pruning. The result says how far its answers moved."""

    model_config = ConfigDict(title="A smaller version of a model")
    reads_cells = True

    type: Literal["compress"]
    source: ModelRef
    """The version to compress."""
    max_bytes: ByteSize | None = Field(None, ge=1, lt=2**63)
    """The most that its archive may take, as 2000000 or "2MB". Default: stop while little is lost."""
    dataset: DatasetId | None = None
    """For a classifier: new texts on which to compare the two versions' labels. Default: generated texts."""
    text_column: Columns = Field([])
    """For a table of such texts: the column, or the columns to join. Default: the obvious one."""
