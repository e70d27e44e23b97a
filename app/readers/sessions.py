"""A table of (session, item, time) rows as one sequence of items per session."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from operator import getitem

import numpy as np

from app import limits
from app.arrays import Array, Ints
from app.errors import BadInput, quoted
from app.readers.recognition import readable_files
from app.readers.source import Report, SessionColumns, Source
from app.readers.tables import list_items, read_table
from app.readers.times import time_ranks
from app.text.hashing import combine_hashes, hash_words


@dataclass
class Sessions:
    items: list[str]  # sorted
    events: Ints  # positions in `items`: each session's in time order, one session after another
    lengths: Ints
    fingerprints: Array  # a hash of each event's session and item

    def steps_from_end(self) -> Ints:
        """For each event, how many follow it in its session."""
        return np.repeat(np.cumsum(self.lengths), self.lengths) - 1 - np.arange(len(self.events))


def session_rows(source: Source, columns: SessionColumns, report: Report) -> Iterator[tuple[list[str], int]]:
    """Each complete row's session, item and, if there is such a column, time.

    A list of items gives a row each, with the item's place in it.
    """
    options = {"session_column": columns.session, "item_column": columns.item}
    if columns.time:
        options["time_column"] = columns.time
    for file, format in readable_files(source, report):
        table = read_table(file, format, report, options.values())
        positions = [table.position(name, option) for option, name in options.items()]
        for _, cells in table.select(positions):
            session, items, *time = (cell.strip() for cell in cells)
            for place, item in enumerate(map(str.strip, list_items(items) or [""])):
                if not all(row := [session, item, *time]):
                    report.drop("rows with no session, item or time" if any(row) else "empty rows")
                elif len(item) > limits.TOKEN_CHARACTERS:
                    report.drop(f"items over {limits.TOKEN_CHARACTERS} characters")
                else:
                    yield row, place


def read_sessions(source: Source, columns: SessionColumns, report: Report) -> Sessions:
    """With a time column, the order of the rows in the file makes no difference to the result."""
    numberings = [defaultdict[str, int](count().__next__) for _ in range(3 if columns.time else 2)]
    codes, places = array("i"), array("i")
    for cells, place in session_rows(source, columns, report):
        places.append(place)
        codes.extend(map(getitem, numberings, cells))
    if not codes:
        raise BadInput(f"{quoted(source.name)} has no complete row. Check the columns.", "no_text")
    rows = np.frombuffer(codes, np.int32).reshape(-1, len(numberings))
    session_names, items = list(numberings[0]), list(numberings[1])
    session = _sorted_ranks(session_names)[rows[:, 0]]
    keys: list[Array] = [session]
    fingerprints = combine_hashes(hash_words(session_names)[rows[:, 0]], hash_words(items)[rows[:, 1]])
    if columns.time:
        # Ties are shuffled: exports often list them by id, which a model would learn as an order.
        keys = [fingerprints, np.asarray(places), time_ranks(list(numberings[2]), source.name)[rows[:, 2]], session]
    report.rows += len(rows)
    order = np.lexsort(keys)
    return Sessions(sorted(items), _sorted_ranks(items)[rows[order, 1]], np.bincount(session), fingerprints[order])


def _sorted_ranks(names: list[str]) -> Ints:
    ranks = np.empty(len(names), np.int32)
    ranks[sorted(range(len(names)), key=names.__getitem__)] = np.arange(len(names))
    return ranks
