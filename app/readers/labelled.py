"""Texts with their labels: fastText's __label__ lines, or a table."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import NamedTuple

from app.readers import fasttext_lines
from app.readers.containers import File
from app.readers.decoding import lines
from app.readers.documents import TEXT_NAMES, text_positions
from app.readers.label_cells import Labels, UnclearLabels, cell_reader, is_flag
from app.readers.label_names import name_labels
from app.readers.recognition import readable_files, refuse_vectors
from app.readers.source import Format, LabelOptions, Report, Source
from app.readers.table import Table, first_few
from app.readers.tables import RECORD_FORMATS, delimited_table, read_table
from nearword.errors import BadInput, quoted

_PLAINEST_NAMES = ("label", "labels")
_LABEL_NAMES = (
    *_PLAINEST_NAMES,
    *("class", "category", "categories", "cats", "tag", "tags", "target", "sentiment", "intent", "topic"),
)
_FORMS = "Start each line with __label__NAME, or upload CSV, Excel or JSON with a text column and a label column."

Example = tuple[str, list[str]]
_Row = tuple[str, Labels] | None  # None for a blank line in a table


class LabelledRow(NamedTuple):
    number: int  # among the rows of data, from 1. Those that lack a text or a label count too
    text: str
    labels: tuple[str, ...]  # as they were written, which `name_labels` then settles


def labelled_texts(source: Source, options: LabelOptions, report: Report, known: Collection[str] = ()) -> list[Example]:
    """Read a whole file. `known` are the labels of a model."""
    _, texts, written = zip(*labelled_rows(source, options, report), strict=True)
    return list(zip(texts, name_labels(written, options, source.name, known).labels, strict=True))


def labelled_rows(source: Source, options: LabelOptions, report: Report) -> Iterator[LabelledRow]:
    """Yield each row that has a text and its labels."""
    has_labels = False
    number = 0
    for file, format in readable_files(source, report):
        for row in _file_rows(file, format, options):
            number += row is not None
            text, labels = row or ("", None)
            if labels is None:
                report.drop("rows with no label" if text.strip() else "empty rows")
            elif not text.strip():
                report.drop("rows with no text")
            else:
                report.rows += 1
                has_labels = has_labels or bool(labels)
                yield LabelledRow(number, text, labels)
    if "rows with no text" in report.dropped and not report.rows:
        raise BadInput(f"{quoted(source.name)} has labels but no texts. {_FORMS} Or check `text_column`.", "no_text")
    if not has_labels:
        raise BadInput(f"{quoted(source.name)} has no labels. {_FORMS}", "no_labels")


def _file_rows(file: File, format: Format, options: LabelOptions) -> Iterator[_Row]:
    label_names = [part for name in options.label_columns for part in {name, *name.split(",")}]
    names = ["text", *(options.text_columns or TEXT_NAMES), *(label_names or _LABEL_NAMES)]
    if format in RECORD_FORMATS:
        return _from_table(read_table(file, format, names), options, file.report)
    if format == "text" and not file.source.format:
        refuse_vectors(file)
    rows = lines(file)
    sample = first_few(rows, len)
    rows = chain(sample, rows)
    if _are_fasttext_lines(sample, format):
        return _from_lines(rows, options)
    table = delimited_table(rows, file, names)
    file.report.columns = file.report.columns or table.columns
    if format == "text" and not (table.find(names) or any("\t" in line for line in sample)):
        return iter([])  # commas in plain text are only commas
    return _from_table(table, options, file.report)


def _are_fasttext_lines(sample: list[str], format: Format) -> bool:
    filled = list(filter(str.strip, sample))
    if 2 * sum(map(fasttext_lines.has_label_cell, filled)) > len(filled):
        return False
    if format == "text":
        return any(map(fasttext_lines.LABEL.search, filled))
    return 2 * sum(map(fasttext_lines.starts_with_labels, filled)) > len(filled)


def _from_lines(rows: Iterator[str], options: LabelOptions) -> Iterator[_Row]:
    sample = first_few(rows, len)
    glue = None if options.separator == "" else fasttext_lines.find_glue(sample, options.separator)
    for line in chain(sample, rows):
        text, labels = fasttext_lines.split_line(line, glue)
        yield text, labels or None


def _from_table(table: Table, options: LabelOptions, report: Report) -> Iterator[_Row]:
    if len(table.columns) + len(table.objects) < 2:
        yield from _from_lines(table.lines(), options)
        return
    labels = _label_positions(table, options)
    not_text = [*labels, *_nested_in(table, labels)]
    texts = text_positions(table, options.text_columns, not_text)
    if both := set(not_text) & set(texts):
        raise table.unclear(f"has its labels in {quoted(table.columns[min(both)])}, which is also text", "text_column")
    report.text_columns = [table.columns[at] for at in texts]
    read_labels = cell_reader(table, labels)
    # The first column, often an id, tells a row that has neither text nor label from a blank line.
    for line, cells in table.select([*labels, *texts, 0]):
        try:
            found = read_labels(cells[: len(labels)])
            yield (" ".join(cells[len(labels) : -1]), found) if any(map(str.strip, cells)) else None
        except UnclearLabels as error:
            raise BadInput(
                f"{quoted(table.name)}, row {line:,}, has {error}. Correct it, or check `label_column`.",
                "unclear_labels",
                columns=table.columns[:1000],
            ) from None


def _nested_in(table: Table, positions: list[int]) -> list[int]:
    """Find the columns inside whichever of these positions are objects."""
    prefixes = tuple(f"{table.objects[at - len(table.columns)]}." for at in positions if at >= len(table.columns))
    return [at for at, column in enumerate(table.columns) if column.startswith(prefixes)]


def _label_positions(table: Table, options: LabelOptions) -> list[int]:
    if names := list(options.label_columns):
        if len(names) == 1 and (objects := table.find_objects(names)):
            return objects[:1]
        if len(names) == 1 and not table.find(names):
            names = [name.strip() for name in names[0].split(",")]
        return list(dict.fromkeys(table.position(name, "label_column") for name in names))
    named = _named(table, _PLAINEST_NAMES) or _named(table, _LABEL_NAMES) or table.find_nested(_PLAINEST_NAMES)
    if len(named) > 1:
        named = [at for at in named if at not in table.find(options.text_columns)]
    if not named:
        texts = text_positions(table, options.text_columns, has_labels=True)
        named = [at for at in range(len(table.columns)) if at not in texts and table.values(at)]
    if len(named) == 1:
        return named
    flags = [at for at in range(len(table.columns)) if table.values(at) and all(map(is_flag, table.values(at)))]
    if len(flags) > 1:
        listed = ", ".join(quoted(table.columns[at]) for at in flags[:50])
        raise table.unclear(
            f"has several columns of flags, which may each be a label: {listed}", "label_column", "a list"
        )
    raise table.unclear("has no one obvious column of labels", "label_column")


def _named(table: Table, names: Collection[str]) -> list[int]:
    objects = table.find_objects(names)  # a key that holds objects in only some records is a column too
    return [at for at in table.find(names) if table.columns[at] not in table.objects] + objects
