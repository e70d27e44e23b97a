"""Delimited text as rows of cells: the delimiter, quoting, and where the header is."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice

from app import limits
from app.errors import BadInput, quoted
from app.readers.source import Report

Row = list[str]
NumberedRow = tuple[int, Row]

SAMPLE_LINES = 200
_TITLE_ROWS = 20
_JUDGED_CHARACTERS = 1000  # of a cell, in telling a header from data
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_BARRED_HEADER = re.compile(r'("?[\w.-]*( [\w.-]+)?"?\|)+"?[\w.-]+( [\w.-]+)?"?')
_DIGITS = re.compile(r"\d+")
_WORD = re.compile(r"(?<!\S)\S*?[^\W\d]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")

csv.field_size_limit(limits.ROW_CHARACTERS)


def column_key(name: str) -> str:
    """Names match whatever their case and spacing."""
    return re.sub(r"[\s_\-\ufeff]+", "", name).casefold()


def parse_number(cell: str) -> float | None:
    """A number with a decimal point or a decimal comma."""
    cell = cell.strip().replace("\N{MINUS SIGN}", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def split_rows(lines: Iterator[str], delimiter: str, name: str) -> Iterator[NumberedRow]:
    """Each row with the number of its first line."""
    pending: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while (line := pending.popleft() if pending else next(lines, None)) is not None:
            taken.append(line)
            yield line + "\n"

    def start() -> Iterator[Row]:
        return csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)

    reader, number = start(), 1
    while True:
        taken.clear()
        try:
            row = next(reader, None)
            if row is None:
                return
            whole_rows = len(taken) > 1 and all(t.count("\t") == len(row) - 1 > 0 for t in taken[:2])
            stray_quote = delimiter == "\t" and whole_rows
        except csv.Error as error:
            if delimiter != "\t":
                raise BadInput(
                    f"{quoted(name)}, line {number:,}: a quoted cell is not closed properly "
                    f'({error}). Write a quote inside a cell as "".',
                    "bad_table",
                ) from None
            stray_quote = True
        if stray_quote:  # most programs that write TSV leave quotes as they are
            row = taken[0].split("\t")
            pending.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = start()
        assert row is not None
        yield number, row
        number += len(taken)


def _sample_rows(sample: list[str], delimiter: str) -> list[Row]:
    rows = []
    try:
        for _, row in split_rows(iter(sample), delimiter, ""):
            if any(cell.strip() for cell in row):
                rows.append(row)
    except BadInput:  # the wrong delimiter, or the sample ends inside a cell
        pass
    return rows


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def find_delimiter(sample: list[str], names: Collection[str]) -> str | None:
    """The one that gives rows of even width. None for a table of one column."""
    best, best_score = None, (False, 0.0)
    for delimiter in "\t;,":
        rows = _sample_rows(sample, delimiter)
        width = _usual_width(rows)
        named = any(len(row) > 1 and column_key(cell) in names for row in rows[:_TITLE_ROWS] for cell in row)
        even = sum(len(row) == width for row in rows) if width > 1 else 0
        if (named or even > len(rows) / 2) and (named, even) > best_score:
            best, best_score = delimiter, (named, even)
    first = next((line for line in sample if line.strip()), "")
    # Titles and lists of labels often hold bars, so only a plain header of several names tells that they separate.
    if _BARRED_HEADER.fullmatch(first) and not set(_keys(first.split("|"))).isdisjoint(names):
        return "|"
    return None if not best_score[0] and column_key(first.strip('"')) in names else best


def rough_words(cell: str) -> int:
    """A URL or an id is one word. In scripts without spaces, two characters are about one."""
    return len(_WORD.findall(cell[:200])) + len(_UNSPACED.findall(cell[:200])) // 2


def _recurs(row: Row, below: list[Row], form: Callable[[str], str] = str.strip) -> bool:
    keys, forms = _keys(row), [form(cell[:_JUDGED_CHARACTERS]) for cell in row]
    return any(
        own and own == form(cell[:_JUDGED_CHARACTERS])
        for other in below
        if _keys(other) != keys  # joined exports repeat their header
        for own, cell in zip(forms, other, strict=False)
    )


def _keys(row: Row) -> list[str]:
    return [column_key(cell[:_JUDGED_CHARACTERS]).strip('"') for cell in row]


def _shape(cell: str) -> str:
    """Ids and dates that differ only in their digits have one shape. Names such as word1 keep their own."""
    return _DIGITS.sub("0", cell.strip()) if sum(map(str.isdigit, cell)) > 1 else cell.strip()


def _looks_like_data(row: Row, below: list[Row]) -> bool:
    return _recurs(row, below, _shape) or any(parse_number(cell) is not None or rough_words(cell) > 3 for cell in row)


def _is_number(cell: str) -> bool:
    return parse_number(cell) is not None


def _stands_out(row: Row, below: list[Row], test: Callable[[str], object]) -> bool:
    """Whether one of its cells fails a test that all those below it pass."""
    columns = zip(row, zip(*below, strict=False), strict=False)
    return any(cell.strip() and not test(cell) and all(map(test, column)) for cell, column in columns)


def _column_numbers(rows: list[Row], names: Collection[str]) -> set[str]:
    """The names that count columns from 1. A data frame's unnamed columns are saved under 0, 1, 2 instead."""
    first, asked = [key for key in _keys(rows[0]) if key], set(filter(str.isdigit, names))
    if first == list(map(str, range(len(first)))) and asked <= set(first):
        over_words = _stands_out(rows[0], rows[1:], lambda cell: not _is_number(cell))
        if over_words or len(first) > 2 or "0" in asked or not rows[0][0]:
            return set()
    return asked.intersection(map(str, range(1, _usual_width(rows) + 1)))


def find_header(rows: list[Row], names: Collection[str], expect_header: bool) -> tuple[int, bool]:
    """Where the table starts, below any title, and whether its first row is a header."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = Counter(filled).most_common(1)[0][0]
    enough = min(2, max(filled)) if usual <= 2 else usual - 1
    start = next(at for at, count in enumerate(filled) if count >= enough)
    for at, row in enumerate(rows[:_TITLE_ROWS]):
        if not (named := sum(key in names for key in _keys(row))):
            continue
        below = rows[at + 1 :]
        if at < start:  # a data frame's header has no name over its index
            is_header = at == start - 1 and not row[0].strip() and len(row) == len(rows[start])
        elif at == start and expect_header:
            is_header = named > 1 or not _recurs(row, below)
        else:
            widest = expect_header and filled[at] > max(filled[:at], default=0)
            is_header = (named > 1 or widest) and not _looks_like_data(row, below)
        if is_header:
            return at, True
    return start, expect_header and not _looks_like_data(rows[start], rows[start + 1 :])


def _without_repeats(rows: Iterator[NumberedRow], header: Row, report: Report) -> Iterator[NumberedRow]:
    keys = _keys(header)
    for number, row in rows:
        if len(row) == len(keys) and len(row[-1]) <= len(header[-1]) + 4 and _keys(row) == keys:
            report.drop("repeated headers")
        else:
            yield number, row


def read_delimited(
    lines: Iterator[str], name: str, names: Collection[str], expect_header: bool, report: Report
) -> tuple[Row, Iterator[NumberedRow]]:
    """The column names and the rows.

    `names` are column keys that mark a header. Without a header, columns are named 1, 2, ...
    """
    sample = list(islice(lines, SAMPLE_LINES))
    if sample and re.fullmatch(r"sep=.", sample[0]):  # Excel's own hint
        delimiter: str | None = sample[0][-1]
        sample[0] = ""
    else:
        delimiter = find_delimiter(sample, names)
    rows = split_rows(chain(sample, lines), delimiter or "\t", name)
    if delimiter is None:
        rows = ((number, ["\t".join(row)]) for number, row in rows)
    head: list[NumberedRow] = []
    filled: list[NumberedRow] = []
    for numbered in rows:
        head.append(numbered)
        if any(cell.strip() for cell in numbered[1]):
            filled.append(numbered)
        if len(filled) == SAMPLE_LINES or len(head) == 100 * SAMPLE_LINES:
            break
    if not filled:
        return [], iter([])
    top = [row for _, row in filled]
    numbers = _column_numbers(top, names)
    start, has_header = find_header(top, set(names) - numbers, expect_header)
    line, first = filled[start]
    if has_header and (set(names) - numbers).isdisjoint(_keys(first)):  # so it is only a guess
        has_header = not numbers or _stands_out(first, top[start + 1 :], _DIGITS.search)
        if has_header and not _stands_out(first, top[start + 1 :], _is_number):
            report.drop("first rows, taken for a header (if they are data, name the columns by number)")
    if has_header:
        columns = [cell.strip() or ("" if str(at) in first else str(at)) for at, cell in enumerate(first, 1)]
    else:
        columns = [str(at + 1) for at in range(_usual_width(top[start:]))]
    body = [numbered for numbered in head if numbered[0] >= line + has_header]
    report.drop("title rows", start)
    return columns, _without_repeats(chain(body, rows), first, report) if has_header else chain(body, rows)
