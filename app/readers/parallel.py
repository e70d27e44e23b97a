"""Texts or words with their translations."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from app.errors import BadInput, quoted
from app.readers.delimited import parse_number
from app.readers.documents import documents
from app.readers.pairs import word_tables
from app.readers.source import Report, Source
from app.readers.tables import Table

_LANGUAGE_NAMES = (
    *("source", "target", "src", "tgt", "word", "translation", "english", "german", "french", "spanish"),
    *("italian", "portuguese", "dutch", "russian", "chinese", "japanese", "deutsch"),
)


def aligned_files(first: Source, second: Source, columns: Sequence[str], report: Report) -> Iterator[tuple[str, str]]:
    """Row n of one with row n of the other."""
    counts = [0, 0]
    sides = [documents(source, columns[at : at + 1], report) for at, source in enumerate((first, second))]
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


def table_pairs(
    source: Source, languages: Sequence[str], columns: Sequence[str], report: Report
) -> Iterator[tuple[str, str]]:
    """From the named columns, or those named as the languages are, or the only two."""
    for table in word_tables(source, report, [*columns, *languages, *_LANGUAGE_NAMES], 2):
        positions = _language_columns(table, languages, columns)
        report.text_columns = [table.columns[at] for at in positions]
        yield from ((first.strip(), second.strip()) for _, (first, second) in table.select(positions))


def _language_columns(table: Table, languages: Sequence[str], columns: Sequence[str]) -> list[int]:
    if len(columns) == 2:
        return [table.position(name, "text_column") for name in columns]
    named = [at for language in languages for at in table.find([language])]
    wordy = [at for at in range(len(table.columns)) if any(parse_number(v) is None for v in table.values(at))]
    if len(named) != 2 and len(wordy) != 2:
        raise table.unclear(f"has no obvious pair of columns for {' and '.join(languages)}", "text_column")
    return named if len(named) == 2 else wordy
