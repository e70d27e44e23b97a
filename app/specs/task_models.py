"""Models learned from labels, translations or other models, and imported ones."""

from typing import Literal, Self

from pydantic import Field, model_validator

from app.readers.source import LabelOptions
from app.specs.base import (
    Column,
    DatasetId,
    Language,
    MinCount,
    ModelRef,
    ModelSpec,
    ParentFields,
    SgdFields,
    Strict,
    TextFields,
)
from app.text.tokenizer import Tokenizer


class LabelFields(Strict):
    label_column: Column | None = None
    """For a table: the column of labels. Default: the obvious one."""
    label_separator: str | None = Field(None, pattern=r"^[^\x00]{1,10}$")
    """What stands between several labels in one cell."""

    def label_options(self, text_columns: list[str]) -> LabelOptions:
        return LabelOptions(text_columns, self.label_column, self.label_separator)


class ClassifierSpec(ParentFields, SgdFields, LabelFields, TextFields, ModelSpec):
    """The pooled vectors of a text's words and word n-grams predict its labels."""

    type: Literal["classifier"]
    dataset: DatasetId
    validation_dataset: DatasetId | None = None
    """Picks the stopping point. Default: a part of `dataset` is held out."""
    word_ngrams: int | None = Field(None, ge=1, le=5)
    """The longest run of words with its own vector. Default: 2, or 1 with `freeze`."""
    min_count: MinCount = 1
    """Words and n-grams seen fewer times are left out."""
    language: Language | None = None
    """The language of the texts, when `init_from` has two."""


class BilingualSpec(SgdFields, TextFields, ModelSpec):
    """Two languages' words in one space, learned from translated sentences."""

    type: Literal["bilingual"]
    datasets: dict[Language, DatasetId] = Field(min_length=2, max_length=2)
    """Two line-aligned files, or the same table twice with a column per language."""
    composition: Literal["add", "bigram"] = "add"
    """A sentence is the sum of its words, or the sum of tanh over adjacent pairs."""
    min_count: MinCount = 2
    """Words seen fewer times are left out."""

    @model_validator(mode="after")
    def _one_column_each(self) -> Self:
        if len(self.text_column) not in (0, 2):
            raise ValueError("`text_column` needs a column for each language, in their order")
        return self


class AlignSpec(ModelSpec):
    """Rotate the first model's vectors onto the second's."""

    type: Literal["align"]
    models: dict[Language, ModelRef] = Field(min_length=2, max_length=2)
    dictionary: DatasetId | None = None
    """Word pairs, in the order of `models`. Default: the words that both models have."""


class ImportSpec(ModelSpec):
    """Vectors from word2vec, GloVe, fastText or NumPy."""

    type: Literal["import"]
    dataset: DatasetId
    limit: int | None = Field(None, ge=1, le=2**31 - 1)
    """Keep only the first words of the file."""
    tokenizer: Tokenizer | None = None
    """For the texts of queries. Default: `whitespace` for ids, `cased` if the words have capitals, or `words`."""
