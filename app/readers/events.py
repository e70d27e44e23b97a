"""A table's (session, item, time) rows, a block at a time."""

from collections.abc import Iterator, Sequence
from itertools import compress, islice
from typing import NamedTuple

from app.readers.recognition import readable_files
from app.readers.separators import likely_separator
from app.readers.source import Report, SessionColumns, Source
from app.readers.table import LIST_SEPARATOR, NULL_CELL, SAMPLE_CHARACTERS, NumberedRow, Table, list_items
from app.readers.tables import read_table
from nearword import limits
from nearword.errors import BadInput, quoted

_MISSING = frozenset([NULL_CELL, "NULL"])
_BLOCK_ROWS = 20_000

Cells = Sequence[str]


class Events(NamedTuple):
    columns: list[Cells]  # the sessions, the items and, if there is such a column, the times
    places: Sequence[int]  # of each item in its cell's list


def event_blocks(source: Source, columns: SessionColumns, report: Report, rows: int = _BLOCK_ROWS) -> Iterator[Events]:
    """Yield the complete events of up to so many rows at a time. A list of items gives an event each."""
    options = {"session_column": columns.session, "item_column": columns.item}
    if columns.time:
        options["time_column"] = columns.time
    for file, format in readable_files(source, report):
        table = read_table(file, format, options.values(), may_be_spaced=True)
        remaining = table.select([_position(table, name, option) for option, name in options.items()])
        while block := _next_cells(remaining, rows):
            cells = [_cleaned(block[first :: len(options)]) for first in range(len(options))]
            events = _complete(_with_lists_split(cells, columns.item_separator), report)
            if events.places:
                yield events


def _position(table: Table, name: str, option: str) -> int:
    try:
        return table.position(name, option)
    except BadInput as error:
        if option != "time_column":
            raise
        remedy = "If its rows are in the order of time, set that to an empty string."
        raise BadInput(f"{error.message} {remedy}", error.code, **error.details) from None


def _next_cells(rows: Iterator[NumberedRow], count: int) -> list[str]:
    """Take the cells of some rows, or of fewer if they are long. A list for each would keep the collector busy."""
    block = []
    size = 0
    for _, row in islice(rows, count):
        block += row
        size += len("".join(row))
        if size > SAMPLE_CHARACTERS:
            break
    return block


def _cleaned(cells: Cells) -> Cells:
    if _MISSING.isdisjoint(cells):
        return list(map(str.strip, cells))
    return ["" if cell in _MISSING else cell.strip() for cell in cells]


def _with_lists_split(columns: list[Cells], separator: str | None) -> Events:
    all_items = "".join(columns[1])
    if not (separator or "[" in all_items or LIST_SEPARATOR in all_items):
        return Events(columns, [0] * len(columns[1]))
    rows = []
    places: list[int] = []
    for session, items, *time in zip(*columns, strict=True):
        listed = _items_in(items, separator)
        own_times = time[0].split(LIST_SEPARATOR) if time else []  # a list of events has a list of times
        for place, item in enumerate(listed):
            rows.append([session, item, *(own_times[place : place + 1] if len(own_times) == len(listed) else time)])
        places += range(len(listed))
    return Events(list(zip(*rows, strict=True)), places)


def _items_in(cell: str, separator: str | None) -> list[str]:
    items = list_items(cell)
    if separator:
        if items == [cell] and cell[:1] + cell[-1:] in ("[]", "{}"):  # an array, as a database prints it
            items = [cell[1:-1].replace('"', "")]
        items = [part for item in items for part in item.split(separator) if part.strip()]
    return [item.strip() for item in items] or [""]


def _complete(events: Events, report: Report) -> Events:
    if all(map(all, events.columns)) and max(map(len, events.columns[1])) <= limits.TOKEN_CHARACTERS:
        return events
    faults = list(map(_fault, zip(*events.columns, strict=True)))
    report.dropped.update(filter(None, faults))
    kept = [not fault for fault in faults]
    return Events([list(compress(column, kept)) for column in events.columns], list(compress(events.places, kept)))


def _fault(row: Cells) -> str | None:
    if not all(row):
        return "rows with no session, item or time" if any(row) else "empty rows"
    return f"items over {limits.TOKEN_CHARACTERS} characters" if len(row[1]) > limits.TOKEN_CHARACTERS else None


def refuse_unsplit_baskets(items: list[str], name: str) -> None:
    """Refuse cells of items that look like lists.

    Ids may hold any mark, so cells that look like lists are never split unasked.
    """
    found = likely_separator([item.strip("[]{}") for item in items])
    if not found:
        return
    are_spaced_ids = found.mark == " " and all(map(_has_digit, found.example.split()))  # and not a title's words
    if found.is_certain or found.lengths_vary or are_spaced_ids:
        raise BadInput(
            f"{quoted(name)} has items such as {quoted(found.example)}, which look like lists. Set `item_separator` "
            f"to {found.mark!r} to split them, or to an empty string to keep them whole.",
            "unclear_items",
        )


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
