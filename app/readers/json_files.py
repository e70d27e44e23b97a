"""JSON Lines, JSON arrays, and the layouts that pandas writes, as tables."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from app.readers.containers import File
from app.readers.decoding import BLOCK_BYTES, head_text, lines, text_blocks
from app.readers.recognition import PLAINEST_TEXT_NAMES
from app.readers.records import Layout, Record
from app.readers.source import Format
from app.readers.table import SAMPLE_LINES, NumberedRow, Table, first_few
from nearword.errors import BadInput, quoted

_RECORDS_FOR_KEYS = 10_000
_RECORDS_PER_PART = 2_000
_MAX_WRAPPERS = 3
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_LONGEST_LITERAL = 12  # of what a block's end can cut short, other than a string
# Numbers stay as written: an id may be longer than any float.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)

Numbered = tuple[int, Any]


def json_table(file: File, format: Format, names: Collection[str]) -> Table:
    """Read the keys that the first records have."""
    head, others = _records(file, format, names)
    return _table(file, head, others)


def json_table_parts(file: File, format: Format, names: Collection[str]) -> Iterator[Table]:
    """Read a run of records at a time, each with its own keys, so that none is missed."""
    head, others = _records(file, format, names)
    while head:
        yield _table(file, head, iter(()))
        head = list(islice(others, _RECORDS_PER_PART))


def _records(file: File, format: Format, names: Collection[str]) -> tuple[list[Numbered], Iterator[Numbered]]:
    """Give the first records, and the others."""
    values = _line_values(file) if format == "jsonl" else _document_values(file, names)
    first = first_few(values, _size, _RECORDS_FOR_KEYS)
    has_cells = _are_rows_of_cells([value for _, value in first[:SAMPLE_LINES]], names)
    records = ((number, _as_record(value, has_cells, file, number)) for number, value in chain(first, values))
    return list(islice(records, len(first))), records


def _table(file: File, head: list[Numbered], records: Iterator[Numbered]) -> Table:
    layout = Layout(record for _, record in head)

    def select(positions: Sequence[int]) -> Iterator[NumberedRow]:
        return ((number, layout.cells(record, positions)) for number, record in chain(head, records))

    sample = [layout.row(record) for _, record in head[:SAMPLE_LINES]]
    return Table(file.name, layout.columns, sample, select, layout.objects)


def _size(numbered: Numbered) -> int:
    try:
        return len(str(numbered[1]))
    except RecursionError:
        return 0


def _are_rows_of_cells(values: list[Any], names: Collection[str]) -> bool:
    """Tell lists such as [text, label] from lists of tokens."""
    if not all(isinstance(value, list) and len(value) == len(values[0]) > 1 for value in values):
        return False
    prose = sum(any(not isinstance(cell, str) or cell.count(" ") > 1 for cell in value) for value in values)
    return any(map(str.isdigit, names)) or 2 * prose > len(values) or "label" in names


def _as_record(value: Any, has_cells: bool, file: File, number: int) -> Record:
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and has_cells:
        return {str(column): cell for column, cell in enumerate(value, 1)}
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return {"items": value}
    if isinstance(value, bool):
        raise _not_json(file, number, "this is neither an object nor a text")
    return {"text": value}


def _not_json(file: File, line: int, cause: str) -> BadInput:
    remedy = "leave out `format`" if file.source.format else "upload it with `format` set to text"
    return BadInput(
        f"{quoted(file.name)}, line {line:,}: {cause}. Correct the JSON or, if the file is something else, {remedy}.",
        "bad_table",
    )


def _line_values(file: File) -> Iterator[Numbered]:
    for number, line in enumerate(lines(file), 1):
        if line.strip():
            try:
                yield number, _DECODER.decode(line.lstrip("\ufeff").rstrip(", "))
            except ValueError, RecursionError:
                raise _not_json(file, number, "this is not one whole JSON object, as JSON Lines has on each") from None


def _document_values(file: File, names: Collection[str]) -> Iterator[Numbered]:
    """Give the rows of a JSON document: an array's items, or what a lone object holds."""
    values = _streamed_values(file)
    first = list(islice(values, 2))
    if len(first) == 1 and head_text(file).lstrip().startswith("{"):
        return enumerate(_rows_of_object(first[0][1], file, names), 1)
    return chain(first, values)


def _streamed_values(file: File) -> Iterator[Numbered]:
    """Yield each value at the top of the file, or in an array there, holding only one at a time."""
    blocks = text_blocks(file)
    text = ""
    at = 0
    line = 1
    in_array = has_ended = False
    while True:
        gap = _BETWEEN_VALUES.match(text, at)
        assert gap
        line += gap[0].count("\n")
        at = gap.end()
        if text.startswith("]" if in_array else "[", at):
            in_array = not in_array
            at += 1
            continue
        if has_ended and at == len(text) and not in_array:
            return
        try:
            value, end = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            may_go_on = error.pos > len(text) - _LONGEST_LITERAL or error.msg.startswith("Unterminated")
            if has_ended or not may_go_on:
                cause = "the file is cut short" if may_go_on else error.msg.removesuffix(" at").lower()
                raise _not_json(file, line + text.count("\n", at, error.pos), cause) from None
        except RecursionError:
            raise _not_json(file, line, "it is nested too deeply") from None
        else:
            if has_ended or end < len(text) - _LONGEST_LITERAL:
                yield line, value
                line += text.count("\n", at, end)
                at = end
                continue
        remedy = "Save its rows as an array or as JSON Lines: in pandas, to_json(orient='records', lines=True)."
        file.source.check_row(len(text) - at, file.name, remedy)
        more = list(islice(blocks, 1 + (len(text) - at) // BLOCK_BYTES))  # doubling keeps the retries linear
        text = "".join([text[at:], *more])
        at = 0
        has_ended = not more


def _rows_of_object(document: Record, file: File, names: Collection[str]) -> list[Any]:
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    if {"columns", "data"} <= lists.keys() and all(isinstance(row, list) for row in lists["data"]):  # pandas' "split"
        return [dict(zip(map(str, lists["columns"]), row, strict=False)) for row in lists["data"]]
    if isinstance(document.get("text"), str):
        return [document]
    tables = dict(_arrays_of_records(document))
    if len(tables) > 1:  # such as a chat's participants beside its messages
        tables = {path: rows for path, rows in tables.items() if _has_any(rows, path, names)} or tables
    are_columns = len(set(map(len, lists.values()))) == 1 and not all(isinstance(v[0], dict) for v in lists.values())
    if are_columns:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if len(tables) == 1:  # such as {"data": {"items": [...]}, "next": null}
        return next(iter(tables.values()))
    if len(tables) > 1 or len(lists) > 1:
        keys = ", ".join(map(quoted, list(tables or lists)[:20]))
        raise BadInput(f"{quoted(file.name)} holds several lists: {keys}. Save the one to read by itself.", "bad_table")
    if all(isinstance(value, dict) for value in document.values()) and (rows := _rows_of_grid(document)):
        return rows
    return list(document.values()) if all(map(str.isdigit, document)) else [document]  # a pandas series, or one row


def _arrays_of_records(document: Record, above: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if key.isdigit():  # a row of a data frame
            continue
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield above + key, value
        elif isinstance(value, dict) and above.count(".") < _MAX_WRAPPERS:
            yield from _arrays_of_records(value, f"{above}{key}.")


def _has_any(rows: list[Any], path: str, names: Collection[str]) -> bool:
    columns = Layout(row for row in rows[:SAMPLE_LINES] if isinstance(row, dict)).columns
    return any(name in (f"{path}.{column}", column.rpartition(".")[2]) for name in names for column in columns)


def _rows_of_grid(grid: dict[str, Record]) -> list[Record] | None:
    """Read pandas' default, {column: {row: cell}}, or its transpose. None if it is neither."""
    outer = list(grid)
    inner = list(dict.fromkeys(chain(*grid.values())))
    if all(map(str.isdigit, outer)) != all(map(str.isdigit, inner)):
        rows_are_outer = outer[0].isdigit()
    elif not set(PLAINEST_TEXT_NAMES).isdisjoint([*outer, *inner]):
        rows_are_outer = set(PLAINEST_TEXT_NAMES).isdisjoint(outer)
    else:
        rows_are_outer = len(outer) > len(inner)
    if rows_are_outer:
        return list(grid.values())
    if 2 * sum(map(len, grid.values())) <= len(outer) * len(inner):  # its objects do not share their keys
        return None
    return [{name: column.get(row) for name, column in grid.items()} for row in inner]
