"""What a finished attempt hands to the catalog."""

from collections.abc import Sequence
from typing import Any, NamedTuple

DATASET_FILE_NAME = "data"  # under a dataset's key
# Fields of a result that quote a dataset's rows. They stay with the job, so that no archive carries them.
_QUOTED_ROWS = ("suspects", "conflicts")


def without_quoted_rows(result: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in result.items() if name not in _QUOTED_ROWS}


class Outcome(NamedTuple):
    result: dict[str, Any]
    spec: dict[str, Any]
    history: list[dict[str, Any]]
    manifest: dict[str, Any] | None = None  # of the model under the attempt's output key
    evaluation: dict[str, Any] | None = None
    earlier_evaluations: Sequence[dict[str, Any]] = ()  # that came with an archive
    dataset: dict[str, Any] | None = None  # the catalog's fields for the file under the attempt's output key
