"""What the client returns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearword.client.notices import vocabulary_note
from nearword.client.results import Epoch, Evaluation, JobResult, Origin
from nearword.options import JobState

_new_tuple = tuple.__new__  # a named tuple's own constructor takes three times as long


class Neighbor(NamedTuple):
    word: str
    score: float


class Neighbors(list[Neighbor]):
    """The nearest words, with what the model made of the query."""

    def __init__(self, answer: dict[str, Any]) -> None:
        super().__init__([_new_tuple(Neighbor, (item["word"], item["score"])) for item in answer["neighbors"]])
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


class Label(NamedTuple):
    label: str
    probability: float


class _LabelsAndCoverage(NamedTuple):
    labels: list[Label]  # empty for a text with no known word
    coverage: float


class Prediction(_LabelsAndCoverage):
    """Unpacks as (labels, coverage)."""

    unknown: Sequence[str] = ()  # the text's words that the model lacks

    @classmethod
    def parse(cls, answer: dict[str, Any]) -> Self:
        labels = [_new_tuple(Label, (item["label"], item["probability"])) for item in answer["labels"]]
        prediction = _new_tuple(cls, (labels, answer["coverage"]))
        prediction.unknown = answer["unknown"]
        return prediction

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, unknown={self.unknown!r})"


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
    origin: Origin | None = None  # of a model that came in an archive
