"""The places in a spec that take a dataset, and so also take data to upload."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from nearword.errors import InvalidRequest
from nearword.records import Dataset

READING_FIELDS = ("format", "encoding", "document", "delimiter", "member")
_DATASET_FIELDS = ("dataset", "validation_dataset", "target_dataset", "dictionary")
_DATASET_ID = re.compile(r"ds_[0-9a-f]{21}")

# From data, the options of its upload, and whether its rows are cells: a dataset's id.
Uploader = Callable[[Any, dict[str, Any], bool], str]


def is_dataset_id(value: Any) -> bool:
    return isinstance(value, str) and bool(_DATASET_ID.fullmatch(value))


def with_dataset_ids(spec: Mapping[str, Any], upload: Uploader) -> dict[str, Any]:
    """Copy a spec, with an id in place of each dataset or piece of data."""
    stated: set[str] = set()
    used: set[str] = set()

    def convert(spec: Mapping[str, Any], outer_reading: dict[str, Any]) -> dict[str, Any]:
        fields = dict(spec)
        own_reading = {name: fields.pop(name) for name in READING_FIELDS if name in fields}
        stated.update(name for name, value in own_reading.items() if value is not None)
        reading = outer_reading | own_reading
        # Evaluations, dictionaries and labelled texts are tables. Anything else is a corpus.
        cells = "task" in fields or fields.get("type") in ("align", "classifier") or bool(fields.get("session_column"))

        def dataset_id(data: Any) -> str:
            if isinstance(data, Dataset) or is_dataset_id(data):
                return str(getattr(data, "id", data))
            used.update(reading)
            return upload(data, reading, cells)

        for name, value in list(fields.items()):
            if name in _DATASET_FIELDS and value is not None:
                fields[name] = dataset_id(value)
            elif name == "datasets":
                fields[name] = {language: dataset_id(data) for language, data in value.items()}
            elif name in ("spec", "objective"):
                fields[name] = convert(value, reading)
        return fields

    converted = convert(spec, {})
    if ignored := sorted(stated - used):
        raise InvalidRequest(
            f"`{ignored[0]}` is an option of the upload, and this dataset is already uploaded. "
            "Give the file itself, or leave the option out."
        )
    return converted
