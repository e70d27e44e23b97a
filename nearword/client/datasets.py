"""The places in a spec that take a dataset, and so also take data to upload."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from nearword.client.records import Dataset
from nearword.client.settings import DATASET_FIELDS, READING_FIELDS, TYPES_THAT_READ_CELLS
from nearword.errors import InvalidRequest

_DATASET_ID = re.compile(r"ds_[0-9a-f]{21}")


class Unsent(NamedTuple):
    """Data that a spec has in place of a dataset."""

    data: Any
    reading: dict[str, Any]  # the options of its upload
    cells: bool  # whether its rows are those of a table

    @property
    def identity(self) -> str | int:
        """What is the same wherever a spec names the same data."""
        return str(os.fspath(self.data)) if isinstance(self.data, str | os.PathLike) else id(self.data)


def is_dataset_id(value: Any) -> bool:
    return isinstance(value, str) and bool(_DATASET_ID.fullmatch(value))


def with_dataset_ids(spec: Mapping[str, Any], id_of: Callable[[Unsent], str]) -> dict[str, Any]:
    """Copy a spec, with an id in place of each dataset or piece of data."""
    stated: set[str] = set()
    used: set[str] = set()

    def convert(spec: Mapping[str, Any], outer_reading: dict[str, Any]) -> dict[str, Any]:
        fields = dict(spec)
        own_reading = {name: fields.pop(name) for name in READING_FIELDS if name in fields}
        stated.update(name for name, value in own_reading.items() if value is not None)
        reading = outer_reading | own_reading
        # Evaluations, dictionaries and labelled texts are tables. Anything else is a corpus.
        cells = "task" in fields or fields.get("type") in TYPES_THAT_READ_CELLS or bool(fields.get("session_column"))

        def dataset_id(data: Any) -> str:
            if isinstance(data, Dataset) or is_dataset_id(data):
                return str(getattr(data, "id", data))
            used.update(reading)
            return id_of(Unsent(data, reading, cells))

        for name, value in list(fields.items()):
            if name == "datasets":
                fields[name] = {language: dataset_id(data) for language, data in value.items()}
            elif name in DATASET_FIELDS and value is not None:
                fields[name] = dataset_id(value)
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
