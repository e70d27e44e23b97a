"""A table of (session, item, time) rows as one sequence of items per session."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from operator import getitem

import numpy as np

from app.readers.recognition import readable_files
from app.readers.separators import likely_separator
from app.readers.source import Report, SessionColumns, Source
from app.readers.table import LIST_SEPARATOR, NULL_CELL, list_items
from app.readers.tables import read_table
from app.readers.times import time_ranks
from nearword import limits
from nearword.arrays import Array, Ints
from nearword.errors import BadInput, quoted
from nearword.text.hashing import combine_hashes, hash_words
from nearword.text.tokenizer import Tokenizer

_MISSING = (NULL_CELL, "NULL")
_ROWS_PER_REPORT = 50_000


@dataclass
class Sessions:
    items: list[str]  # sorted
    events: Ints  # positions in `items`: each session's in time order, one session after another
    lengths: Ints
    fingerprints: Array  # a hash of each event's session and item

    def steps_from_end(self) -> Ints:
        """Count, for each event, how many follow it in its session."""
        return np.repeat(np.cumsum(self.lengths), self.lengths) - 1 - np.arange(len(self.events))


def session_rows(source: Source, columns: SessionColumns, report: Report) -> Iterator[tuple[list[str], int]]:
    """Yield each complete row's session, item and, if there is such a column, time.

    A list of items gives a row each, with the item's place in it.
    """
    options = {"session_column": columns.session, "item_column": columns.item}
    if columns.time:
        options["time_column"] = columns.time
    for file, format in readable_files(source, report):
        table = read_table(file, format, options.values(), may_be_spaced=True)
        positions = [table.position(name, option) for option, name in options.items()]
        for _, cells in table.select(positions):
            session, items, *time = ("" if cell in _MISSING else cell.strip() for cell in cells)
            listed = _items_in(items, columns.item_separator)
            own_times = time[0].split(LIST_SEPARATOR) if time else []  # a list of events has a list of times
            for place, item in enumerate(listed):
                row = [session, item, *(own_times[place : place + 1] if len(own_times) == len(listed) else time)]
                if not all(row):
                    report.drop("rows with no session, item or time" if any(row) else "empty rows")
                elif len(item) > limits.TOKEN_CHARACTERS:
                    report.drop(f"items over {limits.TOKEN_CHARACTERS} characters")
                else:
                    yield row, place


def _items_in(cell: str, separator: str | None) -> list[str]:
    items = list_items(cell)
    if separator:
        if items == [cell] and cell[:1] + cell[-1:] in ("[]", "{}"):  # an array, as a database prints it
            items = [cell[1:-1].replace('"', "")]
        items = [part for item in items for part in item.split(separator) if part.strip()]
    return [item.strip() for item in items] or [""]


def read_sessions(
    source: Source,
    columns: SessionColumns,
    tokenizer: Tokenizer,
    report: Report,
    on_growth: Callable[[int], None] = lambda _: None,
) -> Sessions:
    """Read sessions, with their ids spelt as the tokenizer has them.

    With a time column, the order of the rows in the file makes no difference to the result.
    `on_growth` is told now and then how many rows are held.
    """
    numberings = [defaultdict[str, int](count().__next__) for _ in range(3 if columns.time else 2)]
    codes = array("i")
    places = array("i")
    for cells, place in session_rows(source, columns, report):
        places.append(place)
        codes.extend(map(getitem, numberings, cells))
        if len(places) % _ROWS_PER_REPORT == 0:
            on_growth(len(places))
    if not codes:
        raise BadInput(f"{quoted(source.name)} has no complete row. Check the columns.", "no_text")
    rows = np.frombuffer(codes, np.int32).reshape(-1, len(numberings))
    if columns.item_separator is None:
        _refuse_unsplit_baskets(list(numberings[1]), source.name)
    session_names, session_ranks = _sorted_ids(list(numberings[0]), tokenizer)
    items, item_ranks = _sorted_ids(list(numberings[1]), tokenizer)
    session = session_ranks[rows[:, 0]]
    item = item_ranks[rows[:, 1]]
    keys: list[Array] = [session]
    fingerprints = combine_hashes(hash_words(session_names)[session], hash_words(items)[item])
    if columns.time:
        # Ties are shuffled: exports often list them by id, which a model would learn as an order.
        keys = [fingerprints, np.asarray(places), time_ranks(list(numberings[2]), source.name)[rows[:, 2]], session]
    report.rows += len(rows)
    order = np.lexsort(keys)
    return Sessions(items, item[order], np.bincount(session), fingerprints[order])


def _sorted_ids(written: list[str], tokenizer: Tokenizer) -> tuple[list[str], Ints]:
    """Return the distinct ids in order, and the place among them of each that was written."""
    spelt = list(map(tokenizer.normalize, written))
    ranks = {name: rank for rank, name in enumerate(sorted(set(spelt)))}
    return list(ranks), np.array([ranks[name] for name in spelt], np.int32)


def _refuse_unsplit_baskets(items: list[str], name: str) -> None:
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
