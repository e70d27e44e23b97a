"""Where a table of cells starts, and whether its first row names its columns."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import chain

from app.readers.fasttext_lines import PREFIX
from app.readers.source import Report
from app.readers.table import (
    SAMPLE_CHARACTERS,
    SAMPLE_LINES,
    NumberedRow,
    Row,
    column_key,
    is_number,
    row_size,
)

TITLE_ROWS = 20
GUESSED_HEADER = "first rows, taken for a header (if they are data, name the columns by number)"
_JUDGED_CHARACTERS = 1000  # of a cell, in telling a header from data
_TOTAL = re.compile(r"(Grand )?Totals?:?|(GRAND )?TOTALS?:?")
_DIGITS = re.compile(r"\d+")
_WORD = re.compile(r"(?<!\S)\S*?[^\W\d]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")


def usual_width(rows: list[Row]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def rough_words(cell: str) -> int:
    """Estimate a cell's words. A URL or an id is one word. In scripts without spaces, two characters are about one."""
    return len(_WORD.findall(cell[:200])) + len(_UNSPACED.findall(cell[:200])) // 2


def _recurs(row: Row, below: list[Row], form: Callable[[str], str] = str.strip) -> bool:
    keys = row_keys(row)
    forms = [form(cell[:_JUDGED_CHARACTERS]) for cell in row]
    return any(
        own and own == form(cell[:_JUDGED_CHARACTERS])
        for other in below
        if row_keys(other) != keys  # joined exports repeat their header
        for own, cell in zip(forms, other, strict=False)
    )


def row_keys(row: Row) -> list[str]:
    return [column_key(cell[:_JUDGED_CHARACTERS]).strip('"') for cell in row]


def _shape(cell: str) -> str:
    """Reduce a cell to its shape.

    Ids and dates that differ only in their digits have one shape. Names such as word1 keep their own.
    """
    return _DIGITS.sub("0", cell.strip()) if sum(map(str.isdigit, cell)) > 1 else cell.strip()


def _looks_like_data(row: Row, below: list[Row]) -> bool:
    if _recurs(row, below, _shape):
        return True
    return any(is_number(cell) or rough_words(cell) > 3 or cell.startswith(PREFIX) for cell in row)


def _stands_out(row: Row, below: list[Row], test: Callable[[str], object]) -> bool:
    """Whether one of its cells fails a test that all those below it pass."""
    columns = zip(row, zip(*below, strict=False), strict=False)
    return any(cell.strip() and not test(cell) and all(map(test, column)) for cell, column in columns)


def _column_numbers(rows: list[Row], names: Collection[str]) -> set[str]:
    """Give the names that count columns from 1. A data frame's unnamed columns are saved under 0, 1, 2 instead."""
    first = [key for key in row_keys(rows[0]) if key]
    asked = set(filter(str.isdigit, names))
    if first == list(map(str, range(len(first)))) and asked <= set(first):
        over_words = _stands_out(rows[0], rows[1:], lambda cell: not is_number(cell))
        if over_words or len(first) > 2 or "0" in asked or not rows[0][0]:
            return set()
    return asked.intersection(map(str, range(1, usual_width(rows) + 1)))


def find_header(rows: list[Row], names: Collection[str], expect_header: bool) -> tuple[int, bool]:
    """Find where the table starts, below any title, and whether its first row is a header."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = Counter(filled).most_common(1)[0][0]
    enough = min(2, max(filled)) if usual <= 2 else usual - 1
    start = next(at for at, count in enumerate(filled) if count >= enough)
    for at, row in enumerate(rows[:TITLE_ROWS]):
        if not (named := sum(key in names for key in row_keys(row))):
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
    keys = row_keys(header)
    longest = len(header[-1]) + 4
    letters = set(keys[-1])
    for numbered in rows:
        row = numbered[1]
        may_be_header = len(row) == len(keys) and len(row[-1]) <= longest and letters.issubset(row[-1].casefold())
        if may_be_header and row_keys(row) == keys:
            report.drop("repeated headers")
        else:
            yield numbered


def without_total(rows: Iterator[NumberedRow], report: Report) -> Iterator[NumberedRow]:
    """Leave out a spreadsheet's last row, if it only adds up the others."""
    held = next(rows, None)
    for row in rows:
        assert held
        yield held
        held = row
    if held:
        first, *others = [cell for cell in held[1] if cell.strip()] or [""]
        if others and _TOTAL.fullmatch(first.strip()) and all(map(is_number, others)):
            report.drop("rows of totals")
        else:
            yield held


def split_header(
    rows: Iterator[NumberedRow], names: Collection[str], expect_header: bool, report: Report
) -> tuple[Row, Iterator[NumberedRow]]:
    """Return the column names and the rows below them.

    `names` are column keys that mark a header. Without a header, columns are named 1, 2, ...
    """
    head: list[NumberedRow] = []
    filled: list[NumberedRow] = []
    size = 0
    for numbered in rows:
        head.append(numbered)
        if any(cell.strip() for cell in numbered[1]):
            filled.append(numbered)
        size += row_size(numbered)
        if len(filled) == SAMPLE_LINES or len(head) == 100 * SAMPLE_LINES or size > SAMPLE_CHARACTERS:
            break
    if not filled:
        return [], iter([])
    top = [row for _, row in filled]
    numbers = _column_numbers(top, names)
    start, has_header = find_header(top, set(names) - numbers, expect_header)
    line, first = filled[start]
    if has_header and (set(names) - numbers).isdisjoint(row_keys(first)):  # so it is only a guess
        has_header = not numbers or _stands_out(first, top[start + 1 :], _DIGITS.search)
        if has_header and not _stands_out(first, top[start + 1 :], is_number):
            report.drop(GUESSED_HEADER)
    if has_header:
        columns = [cell.strip() or ("" if str(at) in first else str(at)) for at, cell in enumerate(first, 1)]
    else:
        columns = [str(at + 1) for at in range(usual_width(top[start:]))]
    body = [numbered for numbered in head if numbered[0] >= line + has_header]
    report.drop("title rows", start)
    if not has_header:
        return columns, chain(body, rows)
    return columns, without_total(_without_repeats(chain(body, rows), first, report), report)
