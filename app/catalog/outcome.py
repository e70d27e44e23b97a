"""What a finished attempt hands to the catalog."""

from collections.abc import Sequence
from typing import Any, NamedTuple

DATASET_FILE_NAME = "data"  # under a dataset's key


class Outcome(NamedTuple):
    result: dict[str, Any]
    spec: dict[str, Any]
    history: list[dict[str, Any]]
    manifest: dict[str, Any] | None = None  # of the model under the attempt's output key
    evaluation: dict[str, Any] | None = None
    earlier_evaluations: Sequence[dict[str, Any]] = ()  # that came with an archive
    dataset: dict[str, Any] | None = None  # the catalog's fields for the file under the attempt's output key
