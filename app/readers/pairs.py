"""Small lists of words: similarity judgements, dictionaries and analogy questions."""

import re
from collections.abc import Collection, Iterator
from itertools import chain

from app.readers.decoding import lines
from app.readers.recognition import readable_files
from app.readers.source import Report, Source
from app.readers.table import Table, first_few, is_number, parse_number
from app.readers.tables import RECORD_FORMATS, delimited_table, read_table
from nearword.errors import BadInput, quoted

_WORD_NAMES = ("word1", "word2", "w1", "w2", "term1", "term2", "item1", "item2", "source", "target", "src", "tgt")
_SCORE_NAMES = ("score", "similarity", "sim", "relatedness", "rating", "gold", "mean", "human(mean)", "simlex999")
_DELIMITED = re.compile(r";|,\D|\D,")


def word_tables(source: Source, report: Report, names: Collection[str], width: int) -> Iterator[Table]:
    """Like any table, but spaces may separate the cells and # starts a comment."""
    for file, format in readable_files(source, report):
        table = read_table(file, format, names) if format in RECORD_FORMATS else None
        if table and len(table.columns) > 1:
            yield table
            continue
        rows: Iterator[str] = map(_uncommented, table.lines() if table else lines(file))
        if not file.source.delimiter and file.source.format not in ("csv", "tsv"):
            rows = _spaces_to_tabs(rows, width, report)
        yield delimited_table(rows, file, names, expect_header=False)


def _spaces_to_tabs(rows: Iterator[str], width: int, report: Report) -> Iterator[str]:
    """Put tabs between the cells, if most lines are `width` cells with only white space between them.

    A dictionary's two words may be followed by a score.
    """
    sample = first_few(rows, len)
    is_dictionary = width == 2
    if is_dictionary and 2 * sum(map(_ends_in_score, sample)) > sum(map(bool, sample)):
        width = 3
    spaced = [at for at, line in enumerate(sample) if len(line.split()) == width and not _DELIMITED.search(line)]
    if 2 * len(spaced) <= sum(map(bool, sample)):
        yield from chain(sample, rows)
        return
    for at, line in enumerate(chain(sample, rows)):
        cells = line.split()
        if (at < spaced[0] and not is_dictionary) or ("\t" in line.strip() and len(cells) != width):  # a title
            yield line
        elif is_dictionary and len(cells) > width:
            report.drop("lines with more than two words")
            yield ""
        else:
            yield "\t".join(cells)


def _ends_in_score(line: str) -> bool:
    cells = line.split()
    return len(cells) == 3 and is_number(cells[2])


def _uncommented(line: str) -> str:
    return "" if re.match(r"#(\s|#|$)", line) or not line.strip() else line


def scored_pairs(source: Source, score_column: str | None, report: Report) -> list[tuple[str, str, float]]:
    pairs = []
    for table in word_tables(source, report, [*_WORD_NAMES, *_SCORE_NAMES, *filter(None, [score_column])], 3):
        for at, (line, cells) in enumerate(table.select(_pair_columns(table, score_column))):
            first, second, written = map(str.strip, cells)
            if not (first or second or written):
                report.drop("empty rows")
            elif (score := parse_number(written)) is not None and first and second:
                pairs.append((first, second, score))
            elif at == 0 and table.columns[0] == "1":  # a header in words that we do not know
                report.drop("title rows")
            else:
                raise BadInput(
                    f"{quoted(table.name)}, line {line:,}: {quoted(' '.join(cells))} is not two words "
                    "and a score. Correct or remove that row.",
                    "bad_table",
                )
    report.rows = len(pairs)
    return pairs


def _pair_columns(table: Table, score_column: str | None) -> list[int]:
    filled = [at for at in range(len(table.columns)) if table.values(at)]
    numeric = [at for at in filled if 2 * sum(map(is_number, table.values(at))) >= len(table.values(at))]
    named = [at for name in _WORD_NAMES for at in table.find([name])]
    if score_column:
        scores = [table.position(score_column, "score_column")]
    else:
        words = named or [at for at in filled if at not in numeric] or filled[:2]
        scores = table.find(_SCORE_NAMES)[:1] or [at for at in numeric if at > max(words[:2], default=0)]
    others = [at for at in filled if at not in scores]
    words = next((f for f in (named, [at for at in others if at not in numeric], others) if len(f) >= 2), [])
    if not (words and scores):
        raise BadInput(
            f"{quoted(table.name)} does not have two words and a score on each row. Check the file and `task`.",
            "bad_table",
        )
    if len(scores) > 1:
        raise table.unclear("has several columns that could be the score", "score_column")
    return [*words[:2], *scores]


def analogy_questions(source: Source, report: Report) -> dict[str, list[list[str]]]:
    """Read analogies, by section. A line `: name` opens one, and `a b c d` asks: a is to b as c is to what?"""
    sections: dict[str, list[list[str]]] = {}
    for file, format in readable_files(source, report):
        section = ""
        delimiter = re.compile(re.escape(file.source.delimiter or "") or r"[\t;,]")
        rows = read_table(file, format, ()).lines() if format in RECORD_FORMATS else lines(file)
        for number, line in enumerate(map(_uncommented, rows), 1):
            cells = delimiter.split(line) if delimiter.search(line) else []
            words = [word for cell in cells if (word := cell.strip().strip('"'))]
            words = words if len(words) == 4 else " ".join(words).split() if cells else line.split()
            if words and words[0].startswith(":"):
                section = " ".join(words)[1:].strip()
            elif len(words) == 4:
                sections.setdefault(section, []).append(words)
                report.rows += 1
            elif words and report.rows:
                raise BadInput(
                    f"{quoted(file.name)}, line {number:,}: {quoted(line)} is not four words. Correct or remove it.",
                    "bad_table",
                )
            elif words:
                report.drop("title rows")
    if not sections:
        raise BadInput(f"{quoted(source.name)} has no line of four words. Check the file and `task`.", "bad_table")
    return sections
