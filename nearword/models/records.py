"""Rows with ids and fields, stored by column and mapped, and the `where` that chooses among them."""

import math
import operator
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import orjson

from nearword import limits
from nearword.arrays import Array, Flags, Floats, Ints, rounded
from nearword.errors import BadInput, TooLarge, quoted
from nearword.models.files import Files
from nearword.models.manifest import FieldType, RecordsInfo
from nearword.models.vocabulary import Vocabulary
from nearword.text.hashing import combine_hashes, hash_words
from nearword.text.rules import ITEM_IDS

Value = bool | int | float | str
Condition = Value | list[Value] | Mapping[Any, Value] | None

ORDERED_TYPES = ("number", "time", "boolean")  # their values are also stored as numbers
_COMPARISONS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_EXAMPLES = {"number": "a number", "time": "a date such as 2024-01-31", "boolean": "true or false"}
_SHOWN_FIELDS = 50


def as_number(value: Value, kind: FieldType) -> float:
    """Give the number by which a value of an ordered type is compared. Raises ValueError if it has another type."""
    if kind == "time":
        time = datetime.fromisoformat(value if isinstance(value, str) else "")
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    if kind == "boolean":
        return float(("false", "true").index(str(value).lower()))
    if isinstance(value, bool) or not math.isfinite(number := float(value)):
        raise ValueError(value)
    return number


def value_hashes(field: int, values: Iterable[str]) -> Array:
    """Hash the texts of one field, by its place among the fields."""
    hashes = hash_words([unicodedata.normalize("NFC", value.strip()) for value in values])
    return combine_hashes(hashes, np.array(field, np.uint64))


class Records:
    def __init__(self, files: Files, info: RecordsInfo) -> None:
        self.info = info
        self.ids = Vocabulary(files.under("ids"))
        self._places = {name: place for place, name in enumerate(info.fields)}
        self._cells = files["cells.bin"]  # each as JSON, one field after another
        self.bytes_per_row = len(self._cells) / info.count
        self._cell_offsets = files.array("cell_offsets")
        ordered = [name for name, kind in info.fields.items() if kind in ORDERED_TYPES]
        self._numbers = dict(zip(ordered, files.array("numbers"), strict=True))
        self._value_hashes = files.array("value_hashes")
        self._value_rows = files.array("value_rows")

    def rows(self, ids: Sequence[str]) -> Ints:
        """Find the rows of some ids, or -1."""
        return rows_of_ids(self.ids, ids)

    def _spans(self, rows: Ints, names: Sequence[str]) -> tuple[Ints, Ints]:
        cells = rows[:, None] + self.info.count * np.array(list(map(self._place, names)), np.int64)
        return self._cell_offsets[cells], self._cell_offsets[cells + 1]

    def size_of(self, rows: Ints, names: Sequence[str]) -> int:
        """Count the bytes that some rows' fields would take in an answer."""
        starts, stops = self._spans(rows, names)
        return int((stops - starts).sum()) + len(rows) * sum(map(len, names))

    def fields(self, rows: Ints, names: Sequence[str]) -> list[dict[str, Any]]:
        """Give some fields of some rows. A missing value is None."""
        starts, stops = self._spans(rows, names)
        spans = zip(starts.ravel().tolist(), stops.ravel().tolist(), strict=True)
        values = iter([orjson.loads(self._cells[start:stop]) if stop > start else None for start, stop in spans])
        return [dict(zip(names, values, strict=False)) for _ in range(len(rows))]

    def _place(self, name: str) -> int:
        if name not in self._places:
            names = list(self._places)[:_SHOWN_FIELDS]
            raise BadInput(
                f"There is no field {quoted(name)}. Use one of: {', '.join(map(quoted, names))}.",
                "unknown_field",
                fields=names,
            )
        return self._places[name]

    def matching(self, where: Mapping[str, Condition]) -> Flags:
        """Flag the rows for which every condition holds."""
        flags = np.ones(self.info.count, bool)
        for name, condition in where.items():
            if isinstance(condition, Mapping):
                flags &= self._within(name, condition)
            elif condition is None:
                flags &= self._lacking(name)
            else:
                flags &= self._equal_to_any(name, condition if isinstance(condition, list) else [condition])
        return flags

    def _is_id(self, name: str) -> bool:
        return name in ("id", self.info.id_column) and name not in self._places

    def _lacking(self, name: str) -> Flags:
        if self._is_id(name):
            return np.zeros(self.info.count, bool)
        first = self._place(name) * self.info.count
        return np.asarray(np.diff(self._cell_offsets[first : first + self.info.count + 1]) == 0)

    def _equal_to_any(self, name: str, values: list[Value]) -> Flags:
        if name in self._numbers:
            return np.isin(self._numbers[name], [self._number(name, value) for value in values])
        texts = [str(value).lower() if isinstance(value, bool) else str(value) for value in values]
        flags = np.zeros(self.info.count + 1, bool)  # the last takes unknown ids
        if self._is_id(name):
            flags[self.rows(texts)] = True
            return flags[:-1]
        hashes = np.unique(value_hashes(self._place(name), texts))
        starts = self._value_hashes.searchsorted(hashes)
        stops = self._value_hashes.searchsorted(hashes, side="right")
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
            flags[self._value_rows[start:stop]] = True
        return flags[:-1]

    def _within(self, name: str, bounds: Mapping[str, Value]) -> Flags:
        if name not in self._numbers:
            raise BadInput(
                f"{quoted(name)} is {self._kind_of_text(name)}, so it cannot be compared with "
                f"`{next(iter(bounds))}`. Give a value, or a list of values. To compare it, train again with "
                "only plain numbers, or dates such as 2024-01-31, in that column.",
                "not_comparable",
            )
        flags = np.ones(self.info.count, bool)
        for comparison, bound in bounds.items():
            flags &= _COMPARISONS[comparison](self._numbers[name], self._number(name, bound))
        return flags

    def _kind_of_text(self, name: str) -> str:
        """Describe a field by a value that is no number, since one stray cell makes a whole column text."""
        if self.info.fields.get(name) == "list":
            return "a list"
        if self._is_id(name):
            return "text"
        cells = (str(row[name]) for row in self.fields(np.flatnonzero(~self._lacking(name))[:10_000], [name]))
        stray = next((cell for cell in cells if not cell.replace(".", "", 1).lstrip("-").isdigit()), None)
        return f"text, such as {quoted(stray)}" if stray else "text"

    def _number(self, name: str, value: Value) -> float:
        kind = self.info.fields[name]
        try:
            return as_number(value, kind)
        except ValueError, OverflowError:
            message = f"In `where`, {quoted(name)} takes {_EXAMPLES[kind]}, and not {quoted(str(value))}."
            raise BadInput(message, "not_comparable") from None


class FieldReader:
    """Gives the fields of one answer's hits, up to the limit on their size."""

    def __init__(self, records: Records | None, names: Sequence[str] | None = None) -> None:
        """Without `names`, a hit carries every field."""
        if names and not records:
            raise no_fields("fields")
        self._records = records
        self.names = list(records.info.fields if records and names is None else dict.fromkeys(names or ()))
        self._bytes = 0

    def of(self, rows: Ints) -> list[dict[str, Any]]:
        if not (self._records and self.names):
            return [{} for _ in range(len(rows))]
        self._bytes += self._records.size_of(rows, self.names)
        if self._bytes > limits.ANSWER_FIELD_BYTES:
            raise TooLarge(
                f"The hits' fields are over the limit of {limits.ANSWER_FIELD_BYTES:,} bytes. "
                "Name the `fields` that you need, lower `k`, or send smaller batches."
            )
        return self._records.fields(rows, self.names)


def listed_hits(ids: Vocabulary, fields: FieldReader, rows: Ints, scores: Floats) -> list[dict[str, Any]]:
    columns = ids.words(rows), rounded(scores, 6).tolist(), fields.of(rows)
    return [{"id": id, "score": score, "fields": own} for id, score, own in zip(*columns, strict=True)]


def no_fields(option: str) -> BadInput:
    return BadInput(
        f"This model has no fields for `{option}`. Leave it out, or train on item sessions with `items_dataset`.",
        "no_fields",
    )


def rows_of_ids(known: Vocabulary, ids: Sequence[str]) -> Ints:
    """Find the rows of ids as they stand, or else as they were before a spreadsheet made 101.0 of 101."""
    rows = known.rows(ids)
    if len(missing := np.flatnonzero(rows < 0)):
        rows[missing] = known.rows([ITEM_IDS.normalize(ids[at].strip()) for at in missing.tolist()])
    return rows
