"""Opening a file of any format as a table."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain

from app.readers.containers import File
from app.readers.decoding import lines
from app.readers.delimited import delimited_rows
from app.readers.headers import split_header
from app.readers.json_files import json_table, json_table_parts
from app.readers.parquet import parquet_table
from app.readers.source import Format
from app.readers.table import NumberedRow, Table, column_key, first_few, row_size
from nearword.errors import BadInput, quoted

RECORD_FORMATS = ("json", "jsonl", "parquet")  # they name their own columns, and have no lines of cells


def read_table(file: File, format: Format, names: Collection[str], may_be_spaced: bool = False) -> Table:
    """Read a file as a table. `names` are the column names that the caller hopes for. They help to find the header."""
    if format == "parquet":
        table = parquet_table(file)
    elif format in RECORD_FORMATS:
        table = json_table(file, format, names)
    else:
        table = delimited_table(lines(file), file, names, may_be_spaced=may_be_spaced)
    table.in_archive = file.in_archive and not file.source.member
    file.report.columns = file.report.columns or table.columns
    return table


def read_table_parts(file: File, format: Format, names: Collection[str]) -> Iterator[Table]:
    """Read all of a file's columns. JSON comes as several tables, since a key may first appear in its last record."""
    return (
        json_table_parts(file, format, names)
        if format in ("json", "jsonl")
        else iter([read_table(file, format, names)])
    )


def delimited_table(
    text: Iterator[str], file: File, names: Collection[str], expect_header: bool = True, may_be_spaced: bool = False
) -> Table:
    """Read delimited lines as a table.

    Without `expect_header`, a first row is a header only if it has several of the names.
    """
    keys = set(map(column_key, names))
    columns, rows = split_header(delimited_rows(text, file, keys, may_be_spaced), keys, expect_header, file.report)
    head = first_few(rows, row_size)
    width = len(columns)

    def select(positions: Sequence[int]) -> Iterator[NumberedRow]:
        is_whole = list(positions) == list(range(width))
        for number, row in chain(head, rows):
            if len(row) != width:
                if any(cell.strip() for cell in row[width:]) and not file.is_sheet:  # there, they are side notes
                    raise BadInput(
                        f"{quoted(file.name)}, line {number:,}: the row has {len(row)} cells, but the table has "
                        f"{width} columns. Put quotes around cells that hold the delimiter, or upload the file with "
                        "the right `delimiter`. If it is no table but plain text, set `format` to text.",
                        "bad_table",
                    )
                row = row + [""] * (width - len(row))
            yield number, row if is_whole and len(row) == width else [row[at] for at in positions]

    return Table(file.name, columns, [row for _, row in head], select)
