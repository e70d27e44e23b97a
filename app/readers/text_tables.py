"""A table of any size with a text in each row, read a part at a time with all its columns."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple

from app.readers import fasttext_lines
from app.readers.containers import File
from app.readers.decoding import head_text
from app.readers.documents import TEXT_NAMES, text_positions
from app.readers.recognition import readable_files, refuse_vectors
from app.readers.record_tables import ID_NAMES, distinct_names, plain_rows
from app.readers.source import Report, Source
from app.readers.table import LIST_SEPARATOR, SAMPLE_LINES, NumberedRow, Table
from app.readers.tables import RECORD_FORMATS, read_table_parts
from nearword.errors import BadInput, TooLarge, quoted
from nearword.limits import FIELDS, TEXT_CHARACTERS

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
            else:
                yield _plain_table(file)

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
                if len(names) > 1 and self._report.format not in RECORD_FORMATS:  # which have no blank lines
                    filled = list(filter(any, rows))
                    self._report.drop("empty rows", len(rows) - len(filled))
                    rows = filled
                if rows:
                    self._report.rows += len(rows)
                    yield self._part(dict(zip(names, zip(*rows, strict=True), strict=True)), len(rows))

    def _part(self, own: dict[str, Sequence[str]], rows: int) -> Part:
        cells = [own.get(name) or [""] * rows for name in self.columns]
        texts = [cells[at] for at in self._text_positions]
        joined = texts[0] if len(texts) == 1 else list(map(" ".join, zip(*texts, strict=True)))
        if len(longest := max(joined, key=len)) > TEXT_CHARACTERS:
            raise TooLarge(
                f"{quoted(self._source.name)}, row {self._report.rows - rows + joined.index(longest) + 1:,}: "
                f"the text has more than {TEXT_CHARACTERS:,} characters. Shorten it, or divide it among rows."
            )
        return Part(cells, joined)


def _plain_table(file: File) -> Table:
    """Read plain text as one column or, if it is a classifier's file, as its labels and its texts."""
    if not file.source.format:
        refuse_vectors(file)
    if file.source.format or not fasttext_lines.starts_with_labels(head_text(file)):
        return Table(file.name, ["text"], [], lambda _: plain_rows(file))

    def cells(line: str) -> list[str]:
        text, labels = fasttext_lines.split_line(line, None)
        return [LIST_SEPARATOR.join(labels), text.strip()]

    return Table(file.name, ["label", "text"], [], lambda _: ((at, cells(line)) for at, [line] in plain_rows(file)))


def _runs(numbered: Iterator[NumberedRow], most_rows: int) -> Iterator[list[list[str]]]:
    """Group rows into runs of bounded size. Short rows are measured many at a time."""
    run: list[list[str]] = []
    size = 0
    at_once = 1
    while step := list(map(itemgetter(1), islice(numbered, at_once))):
        run += step
        own_size = sum(map(len, chain.from_iterable(step))) + _CHARACTERS_PER_CELL * len(step) * (1 + len(step[0]))
        size += own_size
        at_once = min(_STEP_ROWS, 2 * at_once, 1 + len(step) * _MOST_CHARACTERS // (16 * own_size))
        if size > _MOST_CHARACTERS or len(run) >= most_rows:
            yield run
            run = []
            size = 0
    yield run
