"""What the client returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import islice
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearword.client.notices import vocabulary_note
from nearword.client.results import Epoch, Evaluation, JobResult, Origin, PrecisionStep, Validation
from nearword.options import JobState

_new_tuple = tuple.__new__  # a named tuple's own constructor takes three times as long
_SHOWN_EVIDENCE = 6
_NOTHING: Mapping[str, Any] = MappingProxyType({})


class _WordAndScore(NamedTuple):
    word: str
    score: float


class Neighbor(_WordAndScore):
    """Unpacks as (word, score)."""

    fields: Mapping[str, Any] = _NOTHING  # of an item

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, fields={self.fields!r})" if self.fields else super().__repr__()


class Neighbors(list[Neighbor]):
    """The nearest words, with what the model made of the query."""

    def __init__(self, answer: dict[str, Any]) -> None:
        super().__init__([_new_tuple(Neighbor, (item["word"], item["score"])) for item in answer["neighbors"]])
        if self and "fields" in answer["neighbors"][0]:
            for neighbor, item in zip(self, answer["neighbors"], strict=True):
                neighbor.fields = item["fields"]
        self.unknown: list[str] = answer.get("unknown", [])  # a text's words that were left out
        self.parts: dict[str, list[str]] = answer.get("parts", {})  # words that were answered from other tokens

    def __repr__(self) -> str:
        return f"{super().__repr__()} {vocabulary_note(self.unknown, self.parts)}".rstrip()


class Hit(NamedTuple):
    id: str
    score: float
    fields: dict[str, Any]


class Hits(list[Hit]):
    """The best documents, with what the model made of the query."""

    def __init__(self, answer: dict[str, Any]) -> None:
        super().__init__([_new_tuple(Hit, (hit["id"], hit["score"], hit["fields"])) for hit in answer["hits"]])
        self.unknown: list[str] = answer["unknown"]  # words that no document has
        self.corrections: dict[str, str] = answer["corrections"]  # those that look misspelt, and what was meant

    @property
    def note(self) -> str:
        """Say which words no document has. Empty if there is none."""
        words = [
            repr(word) + (f" (taken for {meant!r})" if (meant := self.corrections.get(word)) else "")
            for word in self.unknown[:10]
        ]
        return f"No document has {', '.join(words)}." if words else ""

    def __repr__(self) -> str:
        return f"{super().__repr__()} {self.note}".rstrip()


class Recommended(Hit):
    """Unpacks as (id, score, fields)."""

    evidence: Mapping[str, float] = _NOTHING  # with `explain`: the history's items that count most, and their shares

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, evidence={self.evidence!r})" if self.evidence else super().__repr__()


class Recommendations(list[Recommended]):
    """The best items, with what the model made of the history."""

    def __init__(self, answer: dict[str, Any]) -> None:
        super().__init__([_new_tuple(Recommended, (hit["id"], hit["score"], hit["fields"])) for hit in answer["hits"]])
        for own, hit in zip(self, answer["hits"], strict=True):
            if "evidence" in hit:
                own.evidence = {item["id"]: item["weight"] for item in hit["evidence"]}
        self.unknown: list[str] = answer["unknown"]  # items that the model lacks, and skipped
        self.popular: bool = answer["popular"]  # whether these are just the most popular items

    @property
    def note(self) -> str:
        """Say which items were skipped, and whether none was left. Empty if all went well."""
        skipped = [f"Unknown items were skipped: {', '.join(map(repr, self.unknown[:10]))}."] if self.unknown else []
        return " ".join(skipped + ["With no known item, these are the most popular ones."] * self.popular)

    def __repr__(self) -> str:
        return f"{super().__repr__()} {self.note}".rstrip()


class Item(NamedTuple):
    id: str
    events: int
    fields: dict[str, Any]


class _LabelAndProbability(NamedTuple):
    label: str
    probability: float


class Label(_LabelAndProbability):
    """Unpacks as (label, probability)."""

    # With `explain`. The bias and the weights of the text's words and phrases, weightiest first, add up to the score.
    evidence: Mapping[str, float] = _NOTHING
    bias: float | None = None
    score: float | None = None

    def __repr__(self) -> str:
        if not self.evidence:
            return super().__repr__()
        shown = [f"{text!r}: {weight:.2f}" for text, weight in islice(self.evidence.items(), _SHOWN_EVIDENCE)]
        more = ", ..." * (len(self.evidence) > _SHOWN_EVIDENCE)
        return f"{super().__repr__()[:-1]}, evidence={{{', '.join(shown)}{more}}})"


class _LabelsAndCoverage(NamedTuple):
    labels: list[Label]  # empty for a text with no known word, or if none is sure enough
    coverage: float


class Prediction(_LabelsAndCoverage):
    """Unpacks as (labels, coverage)."""

    unknown: Sequence[str] = ()  # the text's words that the model lacks
    unfamiliar: bool | None = None  # whether it is unlike the training texts; None if the model cannot tell
    familiarity: float | None = None  # about the share of those that are less typical

    @classmethod
    def parse(cls, answer: dict[str, Any]) -> Self:
        labels = [_new_tuple(Label, (item["label"], item["probability"])) for item in answer["labels"]]
        if labels and "evidence" in answer["labels"][0]:
            for label, item in zip(labels, answer["labels"], strict=True):
                label.evidence = {own["text"]: own["weight"] for own in item["evidence"]}
                label.bias = item["bias"]
                label.score = item["score"]
        prediction = _new_tuple(cls, (labels, answer["coverage"]))
        prediction.unknown = answer["unknown"]
        prediction.unfamiliar = answer.get("unfamiliar")
        prediction.familiarity = answer.get("familiarity")
        return prediction

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, unknown={self.unknown!r}, unfamiliar={self.unfamiliar})"


class _VectorsAndCoverage(NamedTuple):
    vectors: NDArray[np.float32]
    coverage: NDArray[np.float32]


class Embedded(_VectorsAndCoverage):
    """Unpacks as (vectors, coverage)."""

    unknown: Sequence[list[str]] = ()  # each text's words that were left out or, by a search model, guessed


@dataclass(frozen=True)
class _Record:
    @classmethod
    def parse(cls, answer: dict[str, Any]) -> Self:
        """Make a record of an answer. Fields that a newer server adds are passed over."""
        return cls(**{field.name: answer[field.name] for field in fields(cls) if field.name in answer})


@dataclass(frozen=True)
class Dataset(_Record):
    id: str
    name: str
    bytes: int
    sha256: str
    created_at: str
    tokenizer: str | None = None  # for jobs that name none; `whitespace` keeps lists of tokens as they are


@dataclass(frozen=True)
class Job(_Record):
    id: str
    type: str
    state: JobState
    spec: dict[str, Any]
    stage: str | None
    progress: float
    history: list[Epoch]
    result: JobResult | None
    error: dict[str, Any] | None
    attempts: int
    created_at: str

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")


@dataclass(frozen=True)
class ModelInfo(_Record):
    model: str
    type: str
    live: bool
    dim: int
    vocabulary_size: int
    spec: dict[str, Any]
    index: dict[str, Any]
    languages: list[dict[str, Any]]
    tokenizer: str
    subwords: bool
    labels: list[str] | None
    basis: list[str] | None
    parent: str | None
    dataset_hashes: dict[str, str]
    evaluations: list[Evaluation]
    job: str
    created_at: str
    bytes: int | None = None
    compressed: bool = False
    documents: dict[str, Any] | None = None  # what a search model holds
    items: dict[str, Any] | None = None  # the fields of its items
    recommender: dict[str, Any] | None = None
    validation: Validation | None = None  # a classifier's figures on held-out texts
    precisions: list[PrecisionStep] | None = None
    origin: Origin | None = None  # of a model that came in an archive
