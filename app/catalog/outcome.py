"""What a finished attempt hands to the catalog."""

from typing import Any, NamedTuple


class Outcome(NamedTuple):
    result: dict[str, Any]
    spec: dict[str, Any]
    history: list[dict[str, Any]]
    manifest: dict[str, Any] | None = None  # of the model under the attempt's output key
    evaluation: dict[str, Any] | None = None
