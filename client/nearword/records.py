"""What the client returns."""

from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, Self


class Neighbor(NamedTuple):
    word: str
    score: float


class Label(NamedTuple):
    label: str
    probability: float


class Prediction(NamedTuple):
    labels: list[Label]  # empty for a text with no known word
    coverage: float


@dataclass(frozen=True)
class _Record:
    @classmethod
    def parse(cls, answer: dict[str, Any]) -> Self:
        """Fields that a newer server adds are passed over."""
        return cls(**{field.name: answer[field.name] for field in fields(cls) if field.name in answer})


@dataclass(frozen=True)
class Dataset(_Record):
    id: str
    name: str
    bytes: int
    sha256: str
    created_at: str
    tokenizer: str | None = None  # what keeps uploaded lists of tokens as they are


@dataclass(frozen=True)
class Job(_Record):
    id: str
    type: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    spec: dict[str, Any]
    stage: str | None
    progress: float
    history: list[dict[str, float]]
    result: dict[str, Any] | None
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
    evaluations: list[dict[str, Any]]
    job: str
    created_at: str
