"""What the worker hands to its runner: one attempt at a job, with its inputs looked up."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from app.readers.source import Source


class StoredDataset(NamedTuple):
    key: str
    source: Source  # its path is relative to the key's folder
    sha256: str


@dataclass
class Assignment:
    job_id: str
    spec: dict[str, Any]
    datasets: dict[str, StoredDataset]  # by id
    model_keys: dict[str, str]  # by ref
    output_key: str
    checkpoint_folder: str
    checkpoint_key: str | None = None
    result: dict[str, Any] | None = None  # what an earlier attempt recorded of it
