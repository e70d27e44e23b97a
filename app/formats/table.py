"""Vectors in a table, as a data frame saves them: a column of words, and a list or a column for each number."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from app.arrays import Floats
from app.errors import quoted
from app.formats.base import BLOCK_FLOATS, Batch, check_dim, malformed
from app.readers.containers import File
from app.readers.decoding import head_text, lines
from app.readers.delimited import find_delimiter, split_rows
from app.readers.recognition import format_of
from app.readers.table import LIST_SEPARATOR, SAMPLE_LINES, NumberedRow, Row, Table, column_key, parse_number
from app.readers.tables import RECORD_FORMATS, read_table

_WORD_NAMES = ("word", "token", "term", "key", "item", "id", "itemid", "index", "indexlevel0", "name", "")
_COUNT_NAMES = ("count", "counts", "frequency", "freq")
_DIMENSION_NAME = re.compile(r"(\D*)(\d+)")
_LIST = re.compile(rf"\s*\[|.*{LIST_SEPARATOR}")
_HOW = "Save one column of words, and either one column of lists or only columns of the vectors' numbers."


def recognises(file: File) -> bool:
    """Whether it is a table, and not word2vec's lines, whatever its name says."""
    if file.source.delimiter or file.source.format or format_of(file) in RECORD_FORMATS:
        return file.source.format != "text" and not (
            file.suffix in ("json", "jsonl") and head_text(file)[:1] not in "[{"
        )
    sample = re.split(r"[\r\n]+", head_text(file), maxsplit=20)
    sample = sample[:-1] or sample
    delimiter = find_delimiter(sample, ())
    if delimiter == "\t":  # without a header, the faster reader of word2vec's lines takes it
        return any(map(_is_header, (line.split("\t") for line in sample[:5])))
    last = next(split_rows(iter(sample[-1:]), delimiter, file.name))[1] if delimiter else []
    return len(last) > 1 and (
        bool(_LIST.match(last[-1])) or sum(parse_number(cell) is None for cell in last) <= 1 < len(last) - 1
    )


def _is_header(row: Row) -> bool:
    """Whether its cells count the dimensions, or are names and not numbers."""
    cells = [cell.strip() for cell in row[1:]]
    counts_up = any(cells[skip:] == list(map(str, range(len(cells) - skip))) for skip in (0, 1))
    if counts_up and len(cells) > 1:
        return len(cells) > 3 or column_key(row[0]) in _WORD_NAMES or column_key(cells[0]) in _WORD_NAMES
    counts_from_one = cells == list(map(str, range(1, len(row)))) and column_key(row[0]) in ("", "word", "0")
    return bool(cells) and (counts_from_one or not any(map(_holds_numbers, cells)))


def _holds_numbers(cell: str) -> bool:
    return parse_number(cell) is not None or bool(_LIST.match(cell))


def _delimited_table(file: File) -> Table:
    """Numbers stand in a header here, as they do in no other table."""
    text = lines(file)
    sample = list(islice(text, SAMPLE_LINES))
    delimiter = file.source.delimiter or find_delimiter(sample, ()) or ","
    numbered = split_rows((line for part in (sample, text) for line in part), delimiter, file.name)
    rows = (row for row in numbered if sum(bool(cell.strip()) for cell in row[1]) > 1)
    head = list(islice(rows, SAMPLE_LINES))
    columns = head.pop(0)[1] if head and _is_header(head[0][1]) else [""] * len(head[0][1] if head else [])

    def select(positions: list[int]) -> Iterator[NumberedRow]:
        for number, row in (row for part in (head, rows) for row in part):
            if len(row) < len(columns) or any(row[len(columns) :]):
                raise malformed(file.name, f"has {len(row)} cells on line {number}, and {len(columns)} columns")
            if row != columns:  # joined files repeat their header
                yield number, [row[at] for at in positions]

    return Table(file.name, columns, [row for _, row in head], select)  # type: ignore[arg-type]


def _positions(table: Table) -> tuple[int, list[int]]:
    """Find the column of words, and those of the vectors."""
    filled = [at for at in range(len(table.columns)) if table.values(at)]
    lists = [at for at in filled if all(map(_LIST.match, table.values(at))) and _numbers(table.values(at)[:1])[1:]]
    numeric = [
        at
        for at in filled
        if 2 * sum(parse_number(cell) is not None for cell in table.values(at)) > len(table.values(at))
    ]
    wordy = [at for at in filled if at not in lists + numeric]
    named = [at for at in table.find(_WORD_NAMES) if at in filled and table.columns[at].strip()]
    words = (wordy if len(wordy) == 1 else [at for at in named if at in wordy or not wordy]) or filled[:1]
    if not (wordy or named or lists) and (not words or any("." in cell for cell in table.values(words[0]))):
        raise malformed(table.name, "has numbers but no words", "Put each row's word before its numbers.")
    # A data frame's own index has no name, and stands before the words.
    numbers = [at for at in numeric if at not in words + named + table.find(_COUNT_NAMES)]
    numbers = [at for at in numbers if at > words[0] or table.columns[at].strip() or not any(table.columns)]
    stems = {match[1] if (match := _DIMENSION_NAME.fullmatch(table.columns[at].strip())) else None for at in numbers}
    if len(words) != 1 or len(lists) > 1 or not (lists or len(stems) == 1):
        raise malformed(table.name, f"has no obvious words and vectors among {quoted(', '.join(table.columns))}", _HOW)
    return words[0], lists or numbers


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
    word, numbers = _positions(table)
    dim = len(numbers) if len(numbers) > 1 else len(_numbers(table.values(numbers[0])[:1]))
    check_dim(file.name, dim)
    rows = table.select([word, *numbers])
    while batch := list(islice(rows, max(1, BLOCK_FLOATS // dim))):
        yield Batch([cells[0].strip(" ") for _, cells in batch], _parsed(batch, dim, file.name))
