"""A table of records as the files that nearword.models.records reads."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import orjson

from app.readers.field_types import Column
from nearword.arrays import Array, Ints
from nearword.bags import offsets_of
from nearword.models.manifest import FieldType, RecordsInfo
from nearword.models.records import ORDERED_TYPES, as_number, value_hashes
from nearword.models.vocabulary import Vocabulary
from workers.training.drafts import save_all


def write_records(
    ids: list[str], id_column: str | None, columns: Iterable[tuple[str, Column]], folder: Path
) -> RecordsInfo:
    """Save some ids, and their fields by name."""
    count = len(ids)
    Vocabulary.write(folder / "ids", ids, np.zeros(count, np.int32))
    fields: dict[str, FieldType] = {}
    lengths = [np.empty(0, np.int64)]
    numbers = [np.empty((0, count))]
    hashes = [np.empty(0, np.uint64)]
    rows: list[Ints] = [np.empty(0, np.int32)]
    with (folder / "cells.bin").open("wb") as file:
        for place, (name, column) in enumerate(columns):
            fields[name] = column.type
            cells = (b"" if value is None else orjson.dumps(value) for value in column.values)
            lengths.append(np.fromiter(map(file.write, cells), np.int64, count))
            if column.type in ORDERED_TYPES:
                numbers.append(_numbers(column)[None])
            else:
                own_rows, values = _values(column)
                hashes.append(value_hashes(place, values))
                rows.append(own_rows)
    all_hashes = np.concatenate(hashes)
    order = np.argsort(all_hashes, kind="stable")
    arrays = {
        "cell_offsets": offsets_of(np.concatenate(lengths)),
        "value_hashes": all_hashes[order],
        "value_rows": np.concatenate(rows)[order],
    }
    save_all(folder, arrays)
    np.save(folder / "numbers.npy", np.concatenate(numbers))  # with NaN, which `save_all` takes for divergence
    return RecordsInfo(count=count, id_column=id_column, fields=fields)


def _numbers(column: Column) -> Array:
    return np.array([np.nan if value is None else as_number(value, column.type) for value in column.values])


def _values(column: Column) -> tuple[Ints, list[str]]:
    """List the texts that `where` can ask for, with the row of each."""
    if column.type == "list":
        counts = [len(items or ()) for items in column.values]
        values = [item for items in column.values for item in items or ()]
    else:
        counts = [value is not None for value in column.values]
        values = [value for value in column.values if value is not None]
    return np.arange(len(counts), dtype=np.int32).repeat(counts), values
