"""Delimited text as rows of cells: the delimiter, and quoting."""

import csv
import re
from collections import deque
from collections.abc import Collection, Iterator
from itertools import chain, repeat
from operator import add
from typing import Any, NamedTuple

from app import limits
from app.readers.containers import File
from app.readers.headers import TITLE_ROWS, row_keys, usual_width
from app.readers.table import NumberedRow, Row, column_key, first_few
from nearword.errors import BadInput, quoted

_DELIMITERS = ("\t", ";", ",", "::")  # of two that fit alike, the earlier is taken
_STAND_IN = "\0"  # decoding drops it, so no text holds it
_SHORT_NAME = re.compile(r'"?[\w.-]*( [\w.-]+)?"?')
_QUOTED_CELL = re.compile(r'(?<![^\n\t;,]) ?"(?:[^"]|"")*+(?:"(?![^\n\t;,])|\Z)')

csv.field_size_limit(limits.ROW_CHARACTERS)


def delimited_rows(
    lines: Iterator[str], file: File, names: Collection[str], may_be_spaced: bool
) -> Iterator[NumberedRow]:
    """Split lines into cells, at the delimiter that the upload states or else at the one that fits."""
    sample = first_few(lines, len)
    delimiter = file.source.delimiter or ("\t" if file.source.format == "tsv" else None)
    if sample and re.fullmatch(r"sep=[^\"]", sample[0]):  # Excel's own hint
        delimiter = delimiter or sample[0][-1]
        sample[0] = ""
    delimiter = delimiter or find_delimiter(sample, names, file.source.format == "csv", may_be_spaced)
    rows = split_rows(chain(sample, lines), delimiter or "\t", file.name)
    return rows if delimiter else ((number, ["\t".join(row)]) for number, row in rows)


def split_rows(lines: Iterator[str], delimiter: str, name: str) -> Iterator[NumberedRow]:
    """Yield each row with the number of its first line."""
    if len(delimiter) > 1:  # the csv module takes only one character
        rows = split_rows((line.replace(delimiter, _STAND_IN) for line in lines), _STAND_IN, name)
        return ((number, [cell.replace(_STAND_IN, delimiter) for cell in cells]) for number, cells in rows)
    if delimiter == " ":
        lines = (line.strip(" ") for line in lines)
    return _quoted_rows(lines, delimiter, name) if delimiter in ",; " else _maybe_quoted_rows(lines, delimiter)


def _reader(lines: Iterator[str], delimiter: str) -> Any:
    return csv.reader(
        map(add, lines, repeat("\n"), strict=False), delimiter=delimiter, skipinitialspace=True, strict=True
    )


def _quoted_rows(lines: Iterator[str], delimiter: str, name: str) -> Iterator[NumberedRow]:
    reader = _reader(lines, delimiter)
    number = 1
    try:
        for row in reader:
            yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(
            f"{quoted(name)}, line {number:,}: a quoted cell is not closed properly "
            f'({error}). Write a quote inside a cell as "".',
            "bad_table",
        ) from None


def _maybe_quoted_rows(lines: Iterator[str], delimiter: str) -> Iterator[NumberedRow]:
    """Take a quote that does not fit as text. Most programs that separate by tabs or rarer marks never quote."""
    pending: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while (line := pending.popleft() if pending else next(lines, None)) is not None:
            taken.append(line)
            yield line

    reader = _reader(feed(), delimiter)
    number = 1
    while True:
        taken.clear()
        try:
            row = next(reader, None)
            if row is None:
                return
            stray_quote = len(taken) > 1 and all(t.count(delimiter) == len(row) - 1 > 0 for t in taken[:2])
        except csv.Error:
            stray_quote = True
        if stray_quote:
            row = taken[0].split(delimiter)
            pending.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = _reader(feed(), delimiter)
        assert row is not None
        yield number, row
        number += len(taken)


def sample_rows(sample: list[str], delimiter: str) -> list[Row]:
    rows = []
    try:
        for _, row in split_rows(iter(sample), delimiter, ""):
            if any(cell.strip() for cell in row):
                rows.append(row)
    except BadInput:  # the wrong delimiter, or the sample ends inside a cell
        pass
    return rows


class _Fit(NamedTuple):
    """How well a delimiter suits some lines. The greater is the better."""

    gives_header: bool
    even_rows: int
    is_tight: bool  # with no space after it, as punctuation would have


def _fit(delimiter: str, sample: list[str], unquoted: list[str], names: Collection[str]) -> _Fit | None:
    rows = sample_rows(sample, delimiter)
    width = usual_width(rows)
    gives_header = any(len(row) > 1 and column_key(cell) in names for row in rows[:TITLE_ROWS] for cell in row)
    even_rows = sum(len(row) == width for row in rows) if width > 1 else 0
    stands_outside_quotes = 2 * sum(delimiter in line for line in unquoted) > len(unquoted)
    if not (gives_header or (2 * even_rows > len(rows) and stands_outside_quotes)):
        return None
    text = "\n".join(unquoted)
    return _Fit(gives_header, even_rows, 2 * text.count(f"{delimiter} ") < text.count(delimiter))


def find_delimiter(
    sample: list[str], names: Collection[str], is_csv: bool = False, may_be_spaced: bool = False
) -> str | None:
    """Find the delimiter that gives rows of even width. None for a table of one column.

    In a file that is stated to be CSV, the comma wins wherever it fits.
    """
    unquoted = list(filter(str.strip, _QUOTED_CELL.sub("cell", "\n".join(sample)).split("\n")))
    candidates = (*_DELIMITERS, "|", " ") if may_be_spaced else _DELIMITERS
    fits = {delimiter: fit for delimiter in candidates if (fit := _fit(delimiter, sample, unquoted, names))}
    if is_csv:
        if "," in fits and not any(fit.gives_header > fits[","].gives_header for fit in fits.values()):
            return ","
        fits = {delimiter: fit for delimiter, fit in fits.items() if fit.gives_header or fit.is_tight}
    if " " in fits and any(fit[:2] >= fits[" "][:2] for delimiter, fit in fits.items() if delimiter != " "):
        del fits[" "]
    best = max(fits, key=fits.__getitem__, default=None)
    first = next((line for line in sample if line.strip()), "")
    # Titles and lists of labels often hold bars, so only a plain header of several names tells that they separate.
    cells = first.split("|")
    if (
        len(cells) > 1
        and cells[-1]
        and all(map(_SHORT_NAME.fullmatch, cells))
        and not set(row_keys(cells)).isdisjoint(names)
    ):
        return "|"
    return None if not (best and fits[best].gives_header) and column_key(first.strip('"')) in names else best
