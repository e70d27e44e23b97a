"""The description of a model. docs/architecture.md gives the whole layout of its files.

manifest.json
spaces/<n>/   one language: vocabulary, phrases, vectors, norms, index, extras; or items, with their records
documents/    a search model's collection: records, passages' vectors and index, BM25
heads/*.npy   whatever else the model keeps: output vectors, a classifier, a window scorer, pairs of items
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from nearword.models.inference.calibration import Calibration
from nearword.models.inference.familiarity import FamiliarityScale
from nearword.models.upgrades import upgraded_manifest
from nearword.text.pieces import PiecePooling
from nearword.text.subwords import Ngrams
from nearword.text.terms import Terms
from nearword.text.tokenizer import Tokenizer
from nearword.validation import Language

FORMAT_VERSION = 3
MANIFEST_NAME = "manifest.json"
INDEX_FILE_NAMES = ("index_centres.npy", "index_codebooks.npy", "list_sizes.npy", "lists.bin")
CALIBRATED_DEPTH = 11  # a word and its ten neighbours
HISTORY_DEPTH = 32  # the least for a history, whose nearest items are mostly its own
MOST_CANDIDATES = 20_000
MOST_FLOATS_ENCODED_ON_OPENING = 30_000_000  # about a second's work
_FLAT_FLOATS = 500_000  # a matrix this small is scanned as fast as an index is searched
_FLAT_ROWS = 4_000


def fits_flat_index(rows: int, dim: int) -> bool:
    return rows <= _FLAT_ROWS or rows * dim <= _FLAT_FLOATS


class Stored(BaseModel):
    """Fields that are read from a file. Their bounds matter where that is someone else's archive."""

    model_config = ConfigDict(allow_inf_nan=False)


class Band(Stored):
    """How far a search for ten neighbours goes, for the words from row `start` on."""

    start: int = Field(ge=0, lt=2**31)
    margin: float = Field(ge=0, le=1e30)
    """Lists are visited up to this `remoteness`."""
    max_probes: int = Field(ge=1, lt=2**31)


class IndexInfo(Stored):
    kind: Literal["flat", "ivf-pq", "none"]
    recall: float = 1.0
    """Recall@10 against exact search, measured when the index was built."""
    bands: list[Band] = Field([], max_length=100)
    """Common words' neighbours are more scattered than rare words'."""
    farthest: float = 0.0
    """The greatest squared distance from a word to its nearest list, among those that were tried."""
    candidates: int = Field(CALIBRATED_DEPTH, ge=CALIBRATED_DEPTH, le=MOST_CANDIDATES)
    """Rows that a search for ten neighbours rescores."""
    has_stored_lists: bool = True
    """Otherwise they are made from the matrix when the index is opened."""


FieldType = Literal["text", "list", "number", "time", "boolean"]


class RecordsInfo(Stored):
    count: int = Field(ge=1, lt=2**31)
    id_column: str | None
    """Null if the ids are the rows' numbers, or their files' names."""
    fields: dict[str, FieldType]


class ItemsInfo(RecordsInfo):
    title_column: str | None


class SpaceInfo(Stored):
    language: Language | None = None  # only in a model of two
    tokenizer: Tokenizer
    foreign_words: bool = False
    subwords: Ngrams | None = None
    terms: Terms | None = None
    piece_pooling: PiecePooling | None = None  # of an imported static model
    items: ItemsInfo | None = None  # its rows' fields
    vocabulary_size: int = Field(ge=1, lt=2**31)
    total_count: int = Field(ge=0)
    index: IndexInfo

    @property
    def guesses_words(self) -> bool:
        """Whether a word that the vocabulary lacks may still get a vector."""
        return bool(self.subwords or self.piece_pooling)


class DocumentsInfo(RecordsInfo):
    text_columns: list[str]
    """The fields whose words are searched, in order."""
    passages: int = Field(ge=1, lt=2**31)
    word_weight: float = Field(ge=0, le=1)
    """The share of BM25 in a hybrid score."""
    index: IndexInfo


class RecommenderInfo(Stored):
    """How a history is read. The defaults are those of item vectors from a word model."""

    recency: float = Field(0, ge=0, le=4)
    """The item that is n from the end weighs 1 / n to this power. At 0, order does not matter."""
    longest_history: int = Field(5, ge=1, le=10_000)
    """Earlier items only count as seen."""
    pair_weight: float = Field(0, ge=0, le=1)
    """The share of the item-to-item term in a score."""
    untouched_discount: float = Field(1, ge=0, le=1)
    """What the cosine of an item with no events is multiplied by."""
    repeats: bool = False


class PrecisionStep(Stored):
    """Held-out labels whose probability reached `threshold` were right at least as often as `precision` says."""

    precision: float = Field(ge=0, le=1)
    threshold: float = Field(ge=0, le=1)
    coverage: float = Field(ge=0, le=1)
    """The share of the texts that had such a label."""


class LabelFigures(Stored):
    label: str
    precision: float
    recall: float
    f1: float
    support: int


class Validation(Stored):
    """How a classifier did on texts that it was not trained on."""

    score: float
    """How often the first label was right."""
    score_interval: tuple[float, float]
    majority_baseline: float
    """The score of always giving the commonest answer."""
    macro_f1: float
    texts: int
    labels: list[LabelFigures] | None = None
    """Left out of lists."""


class HeadConfig(Stored):
    """What queries need to know about a model's heads."""

    loss: Literal["negative", "hierarchical", "softmax"] | None = None
    composition: Literal["add", "bigram"] | None = None
    basis: list[str] | None = None
    labels: list[str] | None = None
    multi_label: bool = False
    word_ngrams: int = Field(1, ge=1, le=5)
    calibration: Calibration = Calibration()
    may_have_no_label: bool | None = None  # whether some training texts had none; null if that was not kept
    precisions: list[PrecisionStep] | None = Field(None, max_length=1000)  # ascending; null if never measured
    familiarity: FamiliarityScale | None = None
    unseen_length: float = Field(1.0, gt=0, le=1e6)  # of a search model's vector for a word that it never saw
    recommender: RecommenderInfo | None = None


class Origin(Stored):
    """A version on the server that made it."""

    model: str = Field(pattern=r"^[\w.@-]{1,80}$")
    job: str = Field(pattern=r"^[\w-]{1,64}$")
    created_at: str = Field(pattern=r"^[0-9T:.+Z-]{1,40}$")


class Manifest(Stored):
    format_version: int = FORMAT_VERSION
    spec: dict[str, Any]  # of the job that trained it, also once it has been compressed or moved
    dim: int = Field(ge=1)
    parent: str | None = None
    dataset_hashes: dict[str, str] = {}
    dataset_options: dict[str, str] = {}  # how each was read
    spaces: list[SpaceInfo] = Field(min_length=1, max_length=2)
    documents: DocumentsInfo | None = None
    head_config: HeadConfig = Field(default_factory=HeadConfig)
    validation: Validation | None = None
    icu_version: str | None = None  # whose dictionaries split its unspaced scripts
    compressed: bool = False
    origin: Origin | None = None  # of one that came in an archive

    @model_validator(mode="before")
    @classmethod
    def _in_present_format(cls, fields: Any) -> Any:
        return upgraded_manifest(fields)

    def as_json(self) -> bytes:
        return self.model_dump_json(indent=1).encode()

    def summary(self) -> dict[str, Any]:
        """Describe the model as its users see it."""
        spaces = [space.model_dump(include={"language", "vocabulary_size", "index"}) for space in self.spaces]
        return {
            "type": self.spec["type"],
            "dim": self.dim,
            "vocabulary_size": sum(space.vocabulary_size for space in self.spaces),
            "spec": self.spec,
            "index": min((space["index"] for space in spaces), key=lambda index: index["recall"]),
            "languages": [space for space in spaces if space["language"]],
            "tokenizer": self.spaces[0].tokenizer.name,
            "subwords": self.spaces[0].guesses_words,
            "documents": self.documents and self.documents.model_dump(),
            "items": (items := self.spaces[0].items) and items.model_dump(),
            "recommender": (recommender := self.head_config.recommender) and recommender.model_dump(),
            "labels": self.head_config.labels,
            "validation": self.validation and self.validation.model_dump(mode="json"),
            "precisions": self.head_config.model_dump(include={"precisions"})["precisions"],
            "basis": self.head_config.basis,
            "parent": self.parent,
            "dataset_hashes": self.dataset_hashes,
            "compressed": self.compressed,
            "origin": self.origin and self.origin.model_dump(),
        }
