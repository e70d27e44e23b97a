"""Texts with their labels: fastText's __label__ lines, or a table."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice

from app import limits
from app.errors import BadInput, quoted
from app.readers.decoding import lines
from app.readers.delimited import SAMPLE_LINES
from app.readers.documents import TEXT_NAMES, text_positions
from app.readers.recognition import readable_files
from app.readers.source import LabelOptions, Report, Source
from app.readers.tables import LIST_SEPARATOR, Table, delimited_table, list_items, read_table

_PREFIX = "__label__"
_LABEL = re.compile(rf"(?<!\S){_PREFIX}(\S+)")
_FASTTEXT_LINE = re.compile(rf"({_PREFIX}[^\s,;]+ +)++")
_NUMBERS = re.compile(r"\s*\[[\d\s,]+\]\s*")  # one label, such as a range or a one-hot row
_LABEL_NAMES = (
    "label",
    "labels",
    "class",
    "category",
    "categories",
    "tag",
    "tags",
    "target",
    "sentiment",
    "intent",
    "topic",
)
_FORMS = "Start each line with __label__NAME, or upload CSV, TSV or JSON Lines with a text column and a label column."

Example = tuple[str, list[str]]


def labelled_texts(source: Source, options: LabelOptions, report: Report) -> Iterator[Example]:
    names = [
        "text",
        *(options.text_columns or TEXT_NAMES),
        *([options.label_column] if options.label_column else _LABEL_NAMES),
    ]
    for file, format in readable_files(source, report):
        if format in ("jsonl", "parquet"):
            table = read_table(file, format, report, names)
            examples = (
                map(_from_line, table.lines()) if len(table.columns) == 1 else _from_table(table, options, report)
            )
        else:
            rows = lines(file)
            sample = list(islice(rows, SAMPLE_LINES))
            rows = chain(sample, rows)
            # A table may hold such labels too, with a delimiter straight after them.
            marked = any(map(_LABEL.search, sample))
            if marked and (format == "text" or all(map(_FASTTEXT_LINE.match, filter(str.strip, sample)))):
                examples = map(_from_line, rows)
            else:
                table = delimited_table(rows, file.name, report, names, expect_header=True)
                if format == "text" and not (table.find(names) or any("\t" in line for line in sample)):
                    table.columns = table.columns[:1]  # commas in plain text are only commas
                examples = _from_table(table, options, report)
        for text, labels in examples:
            if long := next((label for label in labels if len(label) > limits.TOKEN_CHARACTERS), None):
                raise BadInput(
                    f"{quoted(file.name)} has a label as long as a text: {quoted(long)}. Check `label_column`.",
                    "no_labels",
                )
            if labels:
                report.rows += 1
                yield text, list(dict.fromkeys(unicodedata.normalize("NFC", label) for label in labels))
            else:
                report.drop("rows with no label" if text.strip() else "empty rows")
    if not report.rows:
        raise BadInput(f"{quoted(source.name)} has no labels. {_FORMS}", "no_labels")


def _from_line(line: str) -> Example:
    parts = _LABEL.split(line.lstrip("\ufeff"))
    return " ".join(parts[::2]), [label.rstrip(",") or label for label in parts[1::2]]


def _from_table(table: Table, options: LabelOptions, report: Report) -> Iterator[Example]:
    if len(table.columns) < 2:
        return
    label = _label_position(table, options)
    positions = text_positions(table, options.text_columns, [label])
    if label in positions:
        raise table.unclear(f"has its labels in {quoted(table.columns[label])}, which is also text", "text_column")
    report.text_columns = [table.columns[at] for at in positions]
    for _, (written, *texts) in table.select([label, *positions]):
        items = [written] if _NUMBERS.fullmatch(written) else list_items(written)
        labels = [part for item in items for part in item.split(options.separator or LIST_SEPARATOR)]
        if labels and labels[0].lstrip().startswith(_PREFIX):
            labels = _LABEL.findall(" ".join(labels))
        yield " ".join(texts), [label.strip() for label in labels if label.strip()]


def _label_position(table: Table, options: LabelOptions) -> int:
    if options.label_column:
        return table.position(options.label_column, "label_column")
    named = table.find(["label", "labels"]) or table.find(_LABEL_NAMES)
    if len(named) > 1:
        named = [at for at in named if at not in table.find(options.text_columns)]
    if not named:
        texts = text_positions(table, options.text_columns)
        named = [at for at in range(len(table.columns)) if at not in texts and table.values(at)]
    if len(named) != 1:
        raise table.unclear("has no one obvious column of labels", "label_column")
    return named[0]
