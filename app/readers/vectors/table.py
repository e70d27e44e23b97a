"""Vectors in a table, as a data frame saves them: a column of words, and a list or a column for each number."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, dropwhile, islice

import numpy as np

from app.readers.containers import File
from app.readers.decoding import first_lines, lines
from app.readers.delimited import delimited_rows, find_delimiter, sample_rows
from app.readers.headers import without_total
from app.readers.recognition import format_of, trailing_numbers
from app.readers.table import (
    LIST_SEPARATOR,
    NumberedRow,
    Row,
    Table,
    column_key,
    first_few,
    is_number,
    parse_number,
    row_size,
)
from app.readers.tables import RECORD_FORMATS, read_table
from app.readers.vectors.base import check_dim, malformed
from nearword.arrays import Floats
from nearword.errors import quoted
from nearword.formats.vector_files import BLOCK_FLOATS, Batch

_WORD_NAMES = ("word", "token", "term", "key", "item", "id", "itemid", "index", "indexlevel0", "name")
_COUNT_NAMES = ("count", "counts", "frequency", "freq")
_DIMENSION_NAME = re.compile(r"(\D*)(\d+(?:\.0+)?)")
_LIST = re.compile(
    rf"\s*\[\s*-?[\d.]|-?[\d.][\d.e+-]*+[ {LIST_SEPARATOR}]-?[\d.]+(?:[ e{LIST_SEPARATOR}]|$)|-?\d\.[\d.e+-]*+,"
)
_HOW = "Save one column of words, and either one column of lists or numbered columns of the vectors' numbers."


def recognises(file: File) -> bool:
    """Whether it is a table, and not word2vec's lines, whatever its name says."""
    if file.source.delimiter or file.source.format not in (None, "tsv", "text"):
        return True
    sample = first_lines(file, 20)
    if format_of(file) in RECORD_FORMATS:
        return file.head.startswith(b"PAR1") or sample[0].startswith(("[", "{"))
    delimiter = find_delimiter(sample, ())
    rows = sample_rows(sample, delimiter) if delimiter else []
    if delimiter == "\t" and any(map(_is_header, rows[:5])):
        return True
    are_word2vec_lines = 2 * sum(trailing_numbers(line.split()) > 1 for line in sample) >= len(sample)
    return not are_word2vec_lines and 2 * sum(map(_holds_a_vector, rows)) >= len(rows) > 0


def _holds_a_vector(row: Row) -> bool:
    return any(map(_LIST.match, row)) or sum(map(is_number, row)) >= max(2, len(row) / 2)


def _is_header(row: Row) -> bool:
    """Whether its cells are names, or numbers that count the dimensions."""
    numbers = [number for number in map(parse_number, row) if number is not None]
    if not numbers:
        return len(row) > 1 and not any(map(_LIST.match, row))
    counts_up = len(numbers) > 1 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
    names = {column_key(cell) for cell in row if not is_number(cell)}
    return counts_up and (len(numbers) > 3 or names <= {"", *_WORD_NAMES})


def _delimited_table(file: File) -> Table:
    """Read the cells. Unlike in any other table, a row of numbers may be the header."""
    numbered = delimited_rows(lines(file), file, (), may_be_spaced=False)
    below_title = dropwhile(lambda row: sum(bool(cell.strip()) for cell in row[1]) < 2, numbered)
    rows: Iterator[NumberedRow] = (row for row in below_title if any(map(str.strip, row[1])))
    rows = without_total(rows, file.report)
    head = first_few(rows, row_size)
    first = head[0][1] if head else []
    columns = head.pop(0)[1] if _is_header(first) else [""] * len(first)

    def select(positions: Sequence[int]) -> Iterator[NumberedRow]:
        for line, row in chain(head, rows):
            if len(row) <= max(positions) or any(row[len(columns) :]):
                raise malformed(file.name, f"has {len(row)} cells on line {line}, and {len(columns)} columns")
            if row != columns:  # joined files repeat their header
                yield line, [row[at] for at in positions]

    return Table(file.name, [name.strip() for name in columns], [row for _, row in head], select)


def _columns_of(table: Table, is_of_kind: Callable[[str], object]) -> list[int]:
    """Find the columns in which most cells are of one kind."""
    values = map(table.values, range(len(table.columns)))
    return [at for at, cells in enumerate(values) if 2 * sum(map(bool, map(is_of_kind, cells))) > len(cells)]


def _word_column(table: Table) -> int:
    wordy = _columns_of(table, lambda cell: not (is_number(cell) or _LIST.match(cell)))
    named = [at for name in _WORD_NAMES for at in table.find([name])]
    for found in ([at for at in named if at in wordy], wordy[:1] if wordy[:1] == [0] else wordy, named):
        if len(found) == 1 or (found and found[0] in named):
            return found[0]
    if wordy:
        raise malformed(table.name, "has several columns that could be its words", _HOW)
    if not all(cell.strip().isdigit() for cell in table.values(0)):  # ids
        raise malformed(table.name, "has numbers but no words", "Put each row's word before its numbers.")
    return 0


def _number_columns(table: Table, word: int) -> list[int]:
    lists = _columns_of(table, _LIST.match)
    others = [word, *table.find([*_WORD_NAMES, *_COUNT_NAMES])]
    numeric = [at for at in _columns_of(table, is_number) if at not in others]
    if any(table.columns):
        numeric = [at for at in numeric if at or table.columns[at]]  # a data frame's own index has no name
    names = {at: _DIMENSION_NAME.fullmatch(table.columns[at]) for at in numeric}
    stems = {name and name[1] for name in names.values()}
    if len(lists) > 1 or not (lists or len(stems) == 1):
        raise malformed(table.name, f"has no obvious vectors among {quoted(', '.join(table.columns))}", _HOW)
    return lists or sorted(numeric, key=lambda at: float(name[2]) if (name := names[at]) else at)


def _numbers(cells: Row) -> list[str]:
    if len(cells) == 1:
        return cells[0].strip().strip("[]").replace(",", " ").split()
    return [cell.replace(",", ".") for cell in cells]


def _parsed(rows: list[NumberedRow], dim: int, name: str) -> Floats:
    vectors = np.empty((len(rows), dim), np.float32)
    for at, (line, (word, *cells)) in enumerate(rows):
        try:
            with np.errstate(over="ignore"):
                vectors[at] = np.array(list(map(float, _numbers(cells)))).reshape(dim)
        except ValueError:
            raise malformed(name, f"does not have {dim} numbers on line {line}, for {quoted(word)}") from None
    return vectors


def read(file: File) -> Iterator[Batch]:
    format = format_of(file)
    table = read_table(file, format, ()) if format in RECORD_FORMATS else _delimited_table(file)
    if not table.sample:
        return
    word = _word_column(table)
    numbers = _number_columns(table, word)
    dim = len(numbers) if len(numbers) > 1 else len(_numbers(table.values(numbers[0])[:1]))
    check_dim(file.name, dim)
    rows = table.select([word, *numbers])
    while batch := list(islice(rows, max(1, BLOCK_FLOATS // dim))):
        yield Batch([cells[0].strip(" ") for _, cells in batch], _parsed(batch, dim, file.name))
