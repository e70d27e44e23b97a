"""A table of any size with a text in each row, read a part at a time with all its columns."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from app.readers.documents import TEXT_NAMES, text_positions
from app.readers.recognition import readable_files, refuse_vectors
from app.readers.record_tables import ID_NAMES, distinct_names, is_id_name, plain_rows
from app.readers.source import Report, Source
from app.readers.table import SAMPLE_LINES, NumberedRow, Table, column_key
from app.readers.tables import read_table_parts
from nearword.errors import BadInput, TooLarge, quoted
from nearword.limits import FIELDS

_NAME = re.compile(r"([^\W\d][\w.#-]*( [\w.#-]+){0,2})?")
_MOST_HEADER_CHARACTERS = 100_000
_STEP_ROWS = 100  # between looks at a part's size
_MOST_CHARACTERS = 1 << 21
_CHARACTERS_PER_CELL = 10


class Part(NamedTuple):
    cells: list[Sequence[str]]  # by column
    texts: Sequence[str]


class TextTable:
    """Plain text is a table of one column, in which an empty line is a row too."""

    def __init__(self, source: Source, named: Sequence[str], usual: Sequence[str], report: Report) -> None:
        """Find the columns. The `usual` ones hold the text if none is `named` and the table has them all."""
        self._source = source
        self._names = [*named, *usual]
        self._is_table = bool(named)
        self._report = report
        whole = self._survey()
        chosen = named or (usual if all(whole.find([name]) for name in usual) else ())
        self.columns = whole.columns
        self._text_positions = text_positions(whole, chosen)
        report.text_columns = [self.columns[at] for at in self._text_positions]

    def _tables(self, report: Report) -> Iterator[Table]:
        for file, format in readable_files(self._source, report):
            if format != "text" or self._is_table:
                yield from read_table_parts(file, format, [*ID_NAMES, *TEXT_NAMES, *self._names])
                continue
            if not file.source.format:
                refuse_vectors(file)
            yield Table(file.name, ["text"], [], lambda _, file=file: plain_rows(file))  # type: ignore[misc]

    def _survey(self) -> Table:
        """Gather the columns of every file, and the first rows. In JSON, a key may first appear in the last record."""
        columns: dict[str, None] = {}
        records: list[dict[str, str]] = []
        for table in self._tables(Report()):
            names = distinct_names(table.columns)
            columns |= dict.fromkeys(names)
            records += [dict(zip(names, row, strict=False)) for row in table.sample[: SAMPLE_LINES - len(records)]]
            if len(columns) > FIELDS:
                raise TooLarge(f"{quoted(table.name)} has more than {FIELDS:,} columns. Keep those that you need.")
        if not columns:
            raise BadInput(f"{quoted(self._source.name)} has no rows.", "no_text")
        sample = [[record.get(name, "") for name in columns] for record in records]
        return Table(self._source.name, list(columns), sample, lambda _: iter(()))

    def parts(self, most_rows: int) -> Iterator[Part]:
        for table in self._tables(self._report):
            names = distinct_names(table.columns)
            for rows in _runs(table.select(range(len(names))), most_rows):
                if len(names) > 1:
                    filled = list(filter(any, rows))
                    self._report.drop("empty rows", len(rows) - len(filled))
                    rows = filled
                if rows:
                    self._report.rows += len(rows)
                    yield self._part(dict(zip(names, zip(*rows, strict=True), strict=True)), len(rows))

    def _part(self, own: dict[str, Sequence[str]], rows: int) -> Part:
        cells = [own.get(name) or [""] * rows for name in self.columns]
        texts = [cells[at] for at in self._text_positions]
        return Part(cells, texts[0] if len(texts) == 1 else list(map(" ".join, zip(*texts, strict=True))))


def starts_with_header(path: Path) -> bool:
    """Tell whether a file's first line names columns. With commas alone, it might as well be a sentence."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        line = file.readline(_MOST_HEADER_CHARACTERS).strip()
    names = [name.strip(' "') for name in re.split("[,;\t]", line)]
    if len(names) == 1:
        return column_key(names[0]) in TEXT_NAMES
    has_known_name = any(column_key(name) in TEXT_NAMES or is_id_name(name) for name in names)
    return all(map(_NAME.fullmatch, names)) and (has_known_name or " " not in line)


def _runs(numbered: Iterator[NumberedRow], most_rows: int) -> Iterator[list[list[str]]]:
    """Group rows into runs of bounded size."""
    run: list[list[str]] = []
    size = 0
    while step := list(map(itemgetter(1), islice(numbered, _STEP_ROWS))):
        run += step
        size += sum(map(len, chain.from_iterable(step))) + _CHARACTERS_PER_CELL * len(step) * len(step[0])
        if size > _MOST_CHARACTERS or len(run) >= most_rows:
            yield run
            run = []
            size = 0
    yield run
