"""Parquet files as tables."""

from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import chain
from typing import Any

from app.readers.containers import File, check_size, size_limit
from app.readers.records import Columns, Layout, Record
from app.readers.table import SAMPLE_CHARACTERS, SAMPLE_LINES, NumberedRow, Table
from nearword.errors import BadInput, NearwordError, quoted


def parquet_table(file: File) -> Table:
    reader = _batches(file)
    sample, nested_keys = next(reader)
    records = [dict(zip(sample, values, strict=True)) for values in zip(*sample.values(), strict=True)]
    layout = Layout([*records, nested_keys])  # a struct may be null in all the first rows

    def select(positions: Sequence[int]) -> Iterator[NumberedRow]:
        if not records:
            return iter([])
        first = reader.send([layout.paths[at][0] for at in positions])
        rows = (layout.rows(batch, positions) for batch in chain([first], reader))
        return enumerate(chain.from_iterable(rows), 1)

    return Table(file.name, layout.columns, list(map(layout.row, records)), select, layout.objects)


def _batches(file: File) -> Generator[Any, Any]:
    """Yield the first rows whole with the keys of all structs, then all of them in the columns that were sent."""
    import pyarrow  # slow to import, and only this format needs it
    import pyarrow.parquet

    try:
        with file.seekable() as data:
            parquet = pyarrow.parquet.ParquetFile(data, buffer_size=1 << 20, pre_buffer=False)
            row_bytes = _bytes_per_row(parquet.metadata)
            file.source.check_row(row_bytes, file.name, "Split its rows.")
            at_once = max(1, SAMPLE_CHARACTERS // row_bytes)
            sample = next(parquet.iter_batches(min(at_once, SAMPLE_LINES)), None)
            chosen = yield (_columns(sample), _keys_of(sample.schema)) if sample else ({}, {})
            size = 0
            limit = size_limit(file.source)
            for batch in parquet.iter_batches(min(at_once, 1024), columns=list(dict.fromkeys(chosen))):
                size += batch.nbytes
                check_size(file.source, size, limit)
                yield _columns(batch)
    except NearwordError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise BadInput(
            f"{quoted(file.name)} cannot be read as Parquet ({error}). Export it again.", "damaged_file"
        ) from error


def _keys_of(fields: Any) -> Record:
    """Make a record that has every key of some Arrow fields, and no values."""
    import pyarrow

    record: Record = {}
    for field in fields:
        kind = getattr(field.type, "value_type", field.type)  # of a list's items
        record[field.name] = _keys_of(kind) if pyarrow.types.is_struct(kind) else None
    return record


def _bytes_per_row(metadata: Any) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return 1 + max((group.total_byte_size // max(1, group.num_rows) for group in groups), default=0)


def _with_times(kind: Any, change: Callable[[Any], Any]) -> Any:
    """Copy an Arrow type with each time in it changed, however deep."""
    import pyarrow

    if pyarrow.types.is_temporal(kind):
        return change(kind)
    fields = [kind.field(at).with_type(_with_times(kind.field(at).type, change)) for at in range(kind.num_fields)]
    if all(field.type == kind.field(at).type for at, field in enumerate(fields)):
        return kind
    if pyarrow.types.is_map(kind):
        return pyarrow.map_(*fields[0].type)
    return pyarrow.struct(fields) if pyarrow.types.is_struct(kind) else pyarrow.large_list(fields[0])


def _columns(batch: Any) -> Columns:
    import pyarrow

    columns = {}
    for name, array in zip(batch.schema.names, batch.columns, strict=True):
        # By way of UTC and text, since Python's own times need the zone's data, and pandas for nanoseconds.
        in_utc = _with_times(array.type, lambda kind: pyarrow.timestamp(kind.unit) if hasattr(kind, "tz") else kind)
        as_text = _with_times(array.type, lambda _: pyarrow.string())
        if as_text != array.type:
            array = array.cast(in_utc).cast(as_text)
        columns[name] = array.to_pylist(maps_as_pydicts="lossy" if pyarrow.types.is_nested(array.type) else None)
    return columns
