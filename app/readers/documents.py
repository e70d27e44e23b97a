"""A corpus as a stream of text in which each line is one document."""

import re
from collections.abc import Collection, Iterator, Sequence

from app.readers import fasttext_lines
from app.readers.containers import File
from app.readers.decoding import BLOCK_BYTES, head_text, text_blocks, whole_lines
from app.readers.headers import rough_words
from app.readers.recognition import PLAINEST_TEXT_NAMES, readable_files, refuse_vectors
from app.readers.source import Document, Report, Source
from app.readers.table import Table, column_key
from app.readers.tables import RECORD_FORMATS, read_table

TEXT_NAMES = (
    *PLAINEST_TEXT_NAMES,
    *("description", "abstract", "title", "question", "answer", "article", "summary", "tokens", "query"),
)
_BLANK_LINE = re.compile(r"\n\s*\n")


def text_positions(
    table: Table, chosen: Sequence[str], exclude: Collection[int] = (), has_labels: bool = False
) -> list[int]:
    """Find the columns that the user chose, or else the one column that obviously holds the text."""
    if chosen:
        return [table.position(name, "text_column") for name in chosen]
    candidates = [at for at in range(len(table.columns)) if at not in exclude]
    named_text = [at for at in table.find(["text"]) if at in candidates]
    prose = [at for at in candidates if _is_prose(table.values(at))]
    named = [at for at in table.find(TEXT_NAMES) if at in candidates]
    # Nested keys yield to outer ones.
    if not (named_text or named or any("." not in table.columns[at] for at in prose)):
        named_text = [at for at in table.find_nested(["text"]) if at in candidates]
        named = [at for at in table.find_nested(TEXT_NAMES) if at in candidates]
    wordy = [at for at in candidates if table.has_words(at)]
    if len(prose) == 1 and not any(name in column_key(table.columns[prose[0]]) for name in TEXT_NAMES):
        # Such as a log's user agents or dates, beside its short messages.
        rivals = table.find([*PLAINEST_TEXT_NAMES, "query"])
        prose += [at for at in rivals if at in wordy and len(set(table.values(at))) > 1]
    values = (value for at in wordy for value in table.values(at))
    if not exclude and len(candidates) > 1 and all(max(len(v.split()), rough_words(v)) < 2 for v in values):
        wordy = []  # a column of ids is no corpus
    if len(wordy) == 2 == len(table.columns) and has_labels:  # however short the texts, the labels are shorter
        wordy = [at for at in wordy if any(" " in value.strip() for value in table.values(at))] or wordy
    # Beside labels, a column of numbers is an id.
    for found in (named_text, prose, named, wordy, [] if exclude else candidates):
        if len(found) == 1:
            return found
        if found:
            break
    others = "" if exclude or prose else ", or train a skipgram on items with `session_column` and `item_column`"
    raise table.unclear(f"has no one obvious column of text (you may name several{others})", "text_column")


def _is_prose(values: list[str]) -> bool:
    return sum(map(rough_words, values)) >= 2.5 * len(values) > 0


def document_blocks(source: Source, text_columns: Sequence[str], report: Report) -> Iterator[str]:
    """Yield the text in pieces of bounded size. A document may span many of them, and ends with \\n."""
    for file, format in readable_files(source, report):
        if not (file.source.format or text_columns or format in RECORD_FORMATS):
            refuse_vectors(file)
        if format == "text" and not text_columns:
            last = "\n"
            for block in _regroup(_unlabelled_blocks(file), source.document):
                last = block[-1:] or last
                yield block
            if last != "\n":
                yield "\n"
        else:
            table = read_table(file, format, ["text", *(text_columns or TEXT_NAMES)])
            if table.columns:
                yield from _table_blocks(table, text_positions(table, text_columns), report)


def documents(source: Source, text_columns: Sequence[str], report: Report) -> Iterator[str]:
    """Yield whole documents, empty ones included, for jobs that need each in one piece."""
    for block in whole_lines(document_blocks(source, text_columns, report), source, source.name):
        yield from block.split("\n")


def _unlabelled_blocks(file: File) -> Iterator[str]:
    """Yield plain text, less the labels if it is a classifier's file."""
    if file.source.format or not fasttext_lines.starts_with_labels(head_text(file)):
        yield from text_blocks(file)
        return
    for block in whole_lines(text_blocks(file), file.source, file.name):
        text, labels = fasttext_lines.LABEL.subn("", block)
        file.report.drop("fastText labels", labels)
        yield text + "\n"


def _table_blocks(table: Table, positions: list[int], report: Report) -> Iterator[str]:
    report.text_columns = [table.columns[at] for at in positions]
    batch = []
    size = 0
    for _, cells in table.select(positions):
        batch.append(" ".join(cells).replace("\n", " ") + "\n")
        size += len(batch[-1])
        if size > BLOCK_BYTES:
            yield "".join(batch)
            batch = []
            size = 0
    yield "".join(batch)


def _regroup(blocks: Iterator[str], document: Document) -> Iterator[str]:
    held = ""  # trailing white space, which the next block may turn into a blank line
    for block in blocks:
        if document == "line":
            yield block
        elif document == "file":
            yield block.replace("\n", " ")
        else:
            text = held + block
            body = text.rstrip()
            tail = text[len(body) :]
            held = "\n" * min(2, tail.count("\n")) or tail[:1]
            yield "\n".join(part.replace("\n", " ") for part in _BLANK_LINE.split(body))
