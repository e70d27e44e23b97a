"""Parquet files as tables."""

from collections.abc import Generator, Iterator, Sequence
from itertools import chain
from typing import Any

from app.errors import BadInput, quoted
from app.readers.containers import File, check_size, size_limit
from app.readers.records import Columns, Layout
from app.readers.table import SAMPLE_LINES, NumberedRow, Table


def parquet_table(file: File) -> Table:
    reader = _batches(file)
    sample = next(reader)
    records = [dict(zip(sample, values, strict=True)) for values in zip(*sample.values(), strict=True)]
    layout = Layout(records)

    def select(positions: Sequence[int]) -> Iterator[NumberedRow]:
        if not records:
            return iter([])
        first = reader.send([layout.paths[at][0] for at in positions])
        rows = (layout.rows(batch, positions) for batch in chain([first], reader))
        return enumerate(chain.from_iterable(rows), 1)

    return Table(file.name, layout.columns, list(map(layout.row, records)), select, layout.objects)


def _batches(file: File) -> Generator[Columns, Any, None]:
    """Yield the first rows whole, then all of them in the columns that were sent."""
    import pyarrow  # slow to import, and only this format needs it
    import pyarrow.parquet

    try:
        with file.seekable() as data:
            parquet = pyarrow.parquet.ParquetFile(data, buffer_size=1 << 20, pre_buffer=False)
            sample = next(parquet.iter_batches(SAMPLE_LINES), None)
            chosen = yield _columns(sample) if sample else {}
            size = 0
            limit = size_limit(file.source)
            for batch in parquet.iter_batches(1024, columns=list(dict.fromkeys(chosen))):
                size += batch.nbytes
                check_size(file.source, size, limit)
                yield _columns(batch)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise BadInput(
            f"{quoted(file.name)} cannot be read as Parquet ({error}). Export it again.", "damaged_file"
        ) from error


def _columns(batch: Any) -> Columns:
    import pyarrow

    columns = {}
    for name, array in zip(batch.schema.names, batch.columns, strict=True):
        if pyarrow.types.is_temporal(array.type):
            array = array.cast(pyarrow.string())
        columns[name] = array.to_pylist(maps_as_pydicts="lossy" if pyarrow.types.is_nested(array.type) else None)
    return columns
