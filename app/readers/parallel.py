"""Texts or words with their translations."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from app.readers.documents import documents
from app.readers.pairs import word_tables
from app.readers.source import Report, Source
from app.readers.table import Table, column_key
from nearword.errors import BadInput, quoted

_SIDE_NAMES = ("source", "target", "src", "tgt", "word", "translation")
_LANGUAGE_CODES = {
    name: names.split()[0]
    for names in (
        *("en eng english", "de deu ger german deutsch", "fr fra french français", "es spa spanish español"),
        *("it ita italian", "pt por portuguese", "nl nld dutch", "ru rus russian", "zh zho chinese", "ja jpn japanese"),
    )
    for name in names.split()
}
_COMMON_WORDS = {"it", "es", "por", "en", "de"}  # "it, es" is a row of an English-German dictionary


def aligned_files(first: Source, second: Source, columns: Sequence[str], report: Report) -> Iterator[tuple[str, str]]:
    """Pair row n of one with row n of the other."""
    counts = [0, 0]
    sides = [_side(source, columns[at : at + 1], report) for at, source in enumerate((first, second))]
    for number, pair in enumerate(zip_longest(*sides), 1):
        for side, text in enumerate(pair):
            # Blank lines at the end of one file are not rows that the other lacks.
            if text is not None and (None not in pair or text.strip()):
                counts[side] = number
        if None not in pair:
            yield pair[0], pair[1]
    if counts[0] != counts[1]:
        raise BadInput(
            f"{quoted(first.name)} has {counts[0]} lines and {quoted(second.name)} has {counts[1]}. "
            "Line n of one must translate line n of the other.",
            "unequal_files",
        )


def _side(source: Source, columns: Sequence[str], report: Report) -> Iterator[str]:
    try:
        yield from documents(source, columns, report)
    except BadInput as error:
        if error.code == "unclear_column":
            error.args = (f"{error} With two files, `text_column` takes a column for each, in their order.",)
        raise


def table_pairs(
    source: Source, languages: Sequence[str], columns: Sequence[str], report: Report
) -> Iterator[tuple[str, str]]:
    """Read pairs from the named columns, or those named as the languages are, or the only two."""
    names = {*columns, *languages, *map(_code, languages), *_SIDE_NAMES, *(_LANGUAGE_CODES.keys() - _COMMON_WORDS)}
    for table in word_tables(source, report, names, 2):
        positions = _language_columns(table, languages, columns)
        report.text_columns = [table.columns[at] for at in positions]
        yield from ((first.strip(), second.strip()) for _, (first, second) in table.select(positions))


def _language_columns(table: Table, languages: Sequence[str], columns: Sequence[str]) -> list[int]:
    if len(columns) == 2:
        return [table.position(name, "text_column") for name in columns]
    wordy = [at for at in range(len(table.columns)) if table.has_words(at)]
    wanted = list(map(_code, languages))
    headers = [_code(column.rpartition(".")[2]) for column in table.columns]
    named = [headers.index(code) if headers.count(code) == 1 else None for code in wanted]
    unnamed = (at for at in wordy if at not in named)
    # Where the header names languages, their order is not guessed.
    contradicts = named == [None, None] and any(header in _LANGUAGE_CODES for header in headers)
    if None in named and (contradicts or len({*wordy, *named} - {None}) != 2):
        raise table.unclear(f"has no obvious pair of columns for {' and '.join(languages)}", "text_column", "two")
    return [next(unnamed) if at is None else at for at in named]


def _code(name: str) -> str:
    return _LANGUAGE_CODES.get(column_key(name), column_key(name))
