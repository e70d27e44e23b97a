"""Nested records, as JSON and Parquet hold them, as flat rows of text."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

from app.readers.table import LIST_SEPARATOR, Row, storable

Record = dict[str, Any]
Columns = dict[str, list[Any]]  # a batch of records, by their outermost keys
KeyPath = tuple[str, ...]

_MAX_DEPTH = 8
_MAX_NESTED_COLUMNS = 5000  # past this, an object's keys are data and not names


class Layout:
    """The keys that some records have. Those that hold values come first, then those that hold objects."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._values: dict[KeyPath, bool] = {}  # and whether any is not empty
        self._objects: dict[KeyPath, None] = {}
        for record in records:
            for key, value in record.items():
                self._note(value, (key,))
        values = [path for path, is_filled in self._values.items() if is_filled or path not in self._objects]
        self.paths = [*values, *self._objects]
        self.columns = [storable(".".join(path)) for path in values]
        self.objects = [storable(".".join(path)) for path in self._objects]

    def _note(self, value: Any, path: KeyPath) -> None:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = {key: item for part in value[:20] if isinstance(part, dict) for key, item in part.items()}
        if not (value and isinstance(value, dict)):
            self._values[path] = self._values.get(path, False) or value not in (None, "", [], {})
            return
        self._objects[path] = None
        if len(path) < _MAX_DEPTH and len(self._values) + len(self._objects) < _MAX_NESTED_COLUMNS:
            for key, item in value.items():
                self._note(item, (*path, key))

    def cells(self, record: Record, positions: Sequence[int]) -> Row:
        width = len(self.columns)
        return [storable(_as_text(_follow(record, self.paths[at]), at >= width)) for at in positions]

    def rows(self, batch: Columns, positions: Sequence[int]) -> Iterator[Row]:
        """Do what `cells` does for a whole batch, a column at a time."""
        texts = []
        for at in positions:
            key, *inner = self.paths[at]
            values = [_follow(value, inner) for value in batch[key]] if inner else batch[key]
            texts.append(map(_as_text, values, repeat(at >= len(self.columns))))
        return map(list, zip(*texts, strict=True))

    def row(self, record: Record) -> Row:
        return self.cells(record, range(len(self.paths)))


def _follow(value: Any, path: Sequence[str]) -> Any:
    """Find the value at a path. A list of objects on the way gives a list."""
    for depth, key in enumerate(path):
        if isinstance(value, list):
            return [_follow(item, path[depth:]) for item in value if not isinstance(item, list)]
        # Some exports wrap only some values in an object, as Telegram does its texts.
        value = value.get(key) if isinstance(value, dict) else value if key == "text" else None
    return value


def _as_text(value: Any, keep_objects: bool, depth: int = 0) -> str:
    if isinstance(value, str):
        return value
    if value is None or depth > _MAX_DEPTH or value == {} or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, list | tuple):
        return LIST_SEPARATOR.join([_as_text(item, keep_objects, depth + 1) for item in value])
    if isinstance(value, dict):
        return json.dumps(value, default=str) if keep_objects else _as_text(value.get("text"), False, depth + 1)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float) and value.is_integer():  # an id column that once held a gap
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)
