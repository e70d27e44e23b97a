"""The description of a model folder. docs/architecture.md gives the whole layout.

manifest.json
spaces/<n>/   one language: vocabulary, phrases, vectors.npy, norms.npy, index.faiss, extras
heads/*.npy   whatever else the model keeps: output vectors, a classifier, a window scorer
"""

from typing import Any, Literal

from pydantic import BaseModel, model_validator

from app.embeddings.index import IndexInfo
from app.embeddings.upgrades import upgraded
from app.inference.calibration import Calibration
from app.text.subwords import Ngrams
from app.text.tokenizer import Tokenizer

FORMAT_VERSION = 2


class SpaceInfo(BaseModel):
    language: str | None = None  # only in a model of two
    tokenizer: Tokenizer
    foreign_words: bool = False
    subwords: Ngrams | None = None
    vocabulary_size: int
    total_count: int
    index: IndexInfo


class Traits(BaseModel):
    """What queries need to know about a model's heads."""

    loss: Literal["negative", "hierarchical", "softmax"] | None = None
    composition: Literal["add", "bigram"] | None = None
    basis: list[str] | None = None
    labels: list[str] | None = None
    multi_label: bool = False
    word_ngrams: int = 1
    calibration: Calibration = Calibration()


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    spec: dict[str, Any]
    dim: int
    parent: str | None = None
    dataset_hashes: dict[str, str] = {}
    dataset_options: dict[str, str] = {}  # how each was read
    spaces: list[SpaceInfo]
    traits: Traits = Traits()
    icu_version: str | None = None  # whose dictionaries split its unspaced scripts

    @model_validator(mode="before")
    @classmethod
    def _in_present_format(cls, fields: Any) -> Any:
        return upgraded(fields)
