"""Parquet files as tables."""

from collections.abc import Generator, Iterator, Sequence
from itertools import chain
from typing import Any

from app.errors import BadInput, quoted
from app.readers.containers import File, check_size, size_limit
from app.readers.records import Layout, Record
from app.readers.table import SAMPLE_LINES, NumberedRow, Table


def parquet_table(file: File) -> Table:
    reader = _batches(file)
    sample = next(reader)
    layout = Layout(sample)

    def select(positions: Sequence[int]) -> Iterator[NumberedRow]:
        if not sample:
            return iter([])
        first = reader.send([layout.paths[at][0] for at in positions])
        records = chain(first, chain.from_iterable(reader))
        return enumerate((layout.cells(record, positions) for record in records), 1)

    return Table(file.name, layout.columns, list(map(layout.row, sample)), select, layout.objects)


def _batches(file: File) -> Generator[list[Record], Any, None]:
    """Yield the first records whole, then all of them in the columns that were sent."""
    import pyarrow  # slow to import, and only this format needs it
    import pyarrow.parquet

    try:
        with file.seekable() as data:
            parquet = pyarrow.parquet.ParquetFile(data, buffer_size=1 << 20, pre_buffer=False)
            sample = next(parquet.iter_batches(SAMPLE_LINES), None)
            chosen = yield _records(sample) if sample else []
            size = 0
            limit = size_limit(file.source)
            for batch in parquet.iter_batches(1024, columns=list(dict.fromkeys(chosen))):
                size += batch.nbytes
                check_size(file.source, size, limit)
                yield _records(batch)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise BadInput(
            f"{quoted(file.name)} cannot be read as Parquet ({error}). Export it again.", "damaged_file"
        ) from error


def _records(batch: Any) -> list[Record]:
    import pyarrow

    columns = []
    for array in batch.columns:
        if pyarrow.types.is_temporal(array.type):
            array = array.cast(pyarrow.string())
        columns.append(array.to_pylist(maps_as_pydicts="lossy"))
    return [dict(zip(batch.schema.names, values, strict=True)) for values in zip(*columns, strict=True)]
