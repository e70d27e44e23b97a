"""CSV, TSV, JSON Lines and Parquet behind one interface: named columns, and cells as text."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from app.errors import BadInput, quoted
from app.readers.containers import File, check_size, size_limit
from app.readers.decoding import lines
from app.readers.delimited import SAMPLE_LINES, NumberedRow, Row, column_key, read_delimited
from app.readers.source import Format, Report

LIST_SEPARATOR = "\x1f"  # between the items of a list in one cell; tokenizers take it for a space
_LIST_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[0-9]++""")
_SPELT_LIST = re.compile(rf"\[\s*+(?:(?:{_LIST_ITEM.pattern})[\s,]*+)*+\]")

Select = Callable[[Sequence[int]], Iterator[NumberedRow]]


@dataclass
class Table:
    name: str
    columns: list[str]
    sample: list[Row]
    select: Select  # the rows, cut down to these columns; may be called once

    def find(self, names: Collection[str]) -> list[int]:
        keys = set(map(column_key, names))
        return [at for at, column in enumerate(self.columns) if column_key(column) in keys]

    def position(self, name: str, option: str) -> int:
        exact = [at for at, column in enumerate(self.columns) if column == name]
        found = exact or self.find([name]) or [at for at in range(len(self.columns)) if str(at + 1) == name]
        if len(found) != 1:
            raise self.unclear(f"has {'several columns' if found else 'no column'} {quoted(name)}", option)
        return found[0]

    def unclear(self, problem: str, option: str) -> BadInput:
        listed = ", ".join(map(quoted, self.columns[:50]))
        return BadInput(
            f"{quoted(self.name)} {problem}. Set `{option}` to one of its columns: {listed}.",
            "unclear_column",
            columns=self.columns[:1000],
        )

    def lines(self) -> Iterator[str]:
        """Each row as a line, with tabs between its cells."""
        return ("\t".join(cells).replace("\n", " ") for _, cells in self.select(range(len(self.columns))))

    def values(self, column: int) -> list[str]:
        return [row[column] for row in self.sample if column < len(row) and row[column].strip()]


def _unquoted(item: str) -> str:
    text: str = json.loads(item) if item[0] == '"' else ast.literal_eval(item) if item[0] == "'" else item
    return text.encode(errors="replace").decode()


def list_items(cell: str) -> list[str]:
    """A list's items, or the cell alone. In a CSV, a list is spelt as JSON, Python or NumPy prints it."""
    if cell.lstrip().startswith("[") and _SPELT_LIST.fullmatch(cell.strip()):
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            return list(map(_unquoted, _LIST_ITEM.findall(cell)))
    return cell.split(LIST_SEPARATOR)


def read_table(file: File, format: Format, report: Report, names: Collection[str]) -> Table:
    """`names` are the column names that the caller hopes for. They help to find the header."""
    if format == "parquet":
        table = _parquet(file)
    elif format == "jsonl":
        table = _json_lines(file)
    else:
        table = delimited_table(lines(file), file.name, report, names, expect_header=True)
    report.columns = report.columns or table.columns
    return table


def delimited_table(
    text: Iterator[str], name: str, report: Report, names: Collection[str], expect_header: bool
) -> Table:
    """Without `expect_header`, a first row is a header only if it has several of the names."""
    columns, rows = read_delimited(text, name, set(map(column_key, names)), expect_header, report)
    head = list(islice(rows, SAMPLE_LINES))
    width = len(columns)

    def select(positions: Sequence[int]) -> Iterator[NumberedRow]:
        for number, row in chain(head, rows):
            if len(row) != width:
                if any(cell.strip() for cell in row[width:]):
                    raise BadInput(
                        f"{quoted(name)}, line {number:,}: the row has {len(row)} cells, but "
                        f"the table has {width} columns. Put quotes around cells that hold the "
                        "delimiter or, if this is not a table, upload it with `format` set to text.",
                        "bad_table",
                    )
                row = row + [""] * (width - len(row))
            yield number, [row[at] for at in positions]

    return Table(name, columns, [row for _, row in head], select)


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, list):
        return LIST_SEPARATOR.join(map(_as_text, value))
    if isinstance(value, dict):
        return _as_text(list(value.values()))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float) and value.is_integer():  # an id column that once held a gap
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _json_records(file: File) -> Iterator[tuple[int, dict[str, Any]]]:
    # Numbers stay as written: an id may be longer than any float.
    decode = json.JSONDecoder(parse_int=str, parse_float=str).decode
    for number, line in enumerate(lines(file), 1):
        if not line.strip():
            continue
        try:
            record = decode(line.lstrip("\ufeff"))
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, str) or (isinstance(record, list) and all(isinstance(token, str) for token in record)):
            record = {"text": record}
        if not isinstance(record, dict):
            raise BadInput(
                f"{quoted(file.name)}, line {number:,} is not one whole JSON object. Save the file "
                "as JSON Lines, with an object on each line and no brackets around them.",
                "bad_table",
            )
        yield number, record


def _json_lines(file: File) -> Table:
    records = _json_records(file)
    head = list(islice(records, 50 * SAMPLE_LINES))
    columns = list(dict.fromkeys(key for _, record in head for key in record))

    def cells(record: dict[str, Any], keys: list[str]) -> Row:
        # JSON can spell half a character, which no encoding can store.
        return [_as_text(record.get(key)).encode(errors="replace").decode() for key in keys]

    def select(positions: Sequence[int]) -> Iterator[NumberedRow]:
        keys = [columns[at] for at in positions]
        return ((number, cells(record, keys)) for number, record in chain(head, records))

    return Table(file.name, columns, [cells(record, columns) for _, record in head[:SAMPLE_LINES]], select)


def _parquet(file: File) -> Table:
    import pyarrow  # slow to import, and only this format needs it
    import pyarrow.parquet

    def batches() -> Generator[Any, Any, None]:
        """First the open file, then its rows in the columns that were sent."""
        try:
            with file.seekable() as data:
                parquet = pyarrow.parquet.ParquetFile(data, buffer_size=1 << 20, pre_buffer=False)
                sample = next(parquet.iter_batches(SAMPLE_LINES), None)
                chosen = yield parquet.schema_arrow.names, as_rows(sample.columns) if sample else []
                size, limit = 0, size_limit(file.source)
                for batch in parquet.iter_batches(1024, columns=list(dict.fromkeys(chosen))):
                    size += batch.nbytes
                    check_size(file.source, size, limit)
                    yield as_rows([batch.column(name) for name in chosen])
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise BadInput(
                f"{quoted(file.name)} cannot be read as Parquet ({error}). Export it again.", "damaged_file"
            ) from error

    def as_rows(arrays: list[Any]) -> list[Row]:
        texts = []
        for array in arrays:
            if pyarrow.types.is_temporal(array.type):
                array = array.cast(pyarrow.string())
            texts.append(map(_as_text, array.to_pylist()))
        return list(map(list, zip(*texts, strict=True)))

    reader = batches()
    columns, sample = next(reader)

    def select(positions: Sequence[int]) -> Iterator[NumberedRow]:
        if not sample:
            return iter([])
        first = reader.send([columns[at] for at in positions])
        return enumerate(chain(first, chain.from_iterable(reader)), 1)

    return Table(file.name, columns, sample, select)
