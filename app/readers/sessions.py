"""A table of events as one sequence of items per session, sorted on disk, so that it may be larger than memory.

Events are saved in runs, each in the order of its sessions' keys. A range of keys from every run then makes a part.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from pathlib import Path

import numpy as np

from app.readers.events import Events, event_blocks, refuse_unsplit_baskets
from app.readers.source import Report, SessionColumns, Source
from app.readers.times import TimeColumn
from nearword.arrays import Array, Ints, map_array
from nearword.bags import Bags, offsets_of
from nearword.errors import BadInput, quoted
from nearword.text.hashing import combine_hashes, hash_words
from nearword.text.tokenizer import Tokenizer

EVENTS_AT_ONCE = 500_000
_SAMPLES_PER_RUN = 64  # of its keys, by which parts of even size are chosen


@dataclass
class Sessions:
    """Some whole sessions."""

    events: Bags  # each one's items in time order, as positions in the log's `items`
    fingerprints: Array  # a hash of each event's session and item
    names: list[str]  # if they were kept

    def steps_from_end(self) -> Ints:
        """Count, for each event, how many follow it in its session."""
        steps: Ints = self.events.spread(self.events.offsets[1:]) - 1 - np.arange(len(self.fingerprints))
        return steps

    def earlier_copies(self) -> Ints:
        """Count, for each event, how often its session has had its item before."""
        order = np.argsort(self.fingerprints, kind="stable")
        ascending = self.fingerprints[order]
        copies = np.empty(len(order), np.int64)
        copies[order] = np.arange(len(order)) - ascending.searchsorted(ascending)
        return copies

    def distinct_fingerprints(self) -> Array:
        """Give fingerprints in which a repeat of an item differs from its first event."""
        copies = self.earlier_copies().astype(np.uint64)
        return np.where(copies > 0, combine_hashes(self.fingerprints, copies), self.fingerprints)


class SessionLog:
    """With a time column, the order of the rows in the file makes no difference to the sessions."""

    def __init__(self, folder: Path, tokenizer: Tokenizer, keeps_names: bool = False) -> None:
        """Start an empty log, whose runs go into the folder. Its ids are spelt as the tokenizer has them.

        With `keeps_names`, sessions come in the order of their first rows, and their names are held in memory.
        """
        self.items: list[str] = []  # sorted
        self._folder = folder
        self._tokenizer = tokenizer
        self._session_numbers = defaultdict[str, int](count().__next__) if keeps_names else None
        self._item_numbers = defaultdict[str, int](count().__next__)  # as they are written
        self._item_ranks: Ints = np.empty(0, np.int32)
        self._item_hashes: Array = np.empty(0, np.uint64)
        self._times: TimeColumn | None = None
        self._unsaved: list[dict[str, Array]] = []
        self._key_samples: list[Array] = []  # for each run

    def read(
        self, source: Source, columns: SessionColumns, report: Report, on_growth: Callable[[int], None] = lambda _: None
    ) -> SessionLog:
        """Read a table. `on_growth` is told now and then how many ids are held in memory."""
        self._times = TimeColumn(source.name) if columns.time else None
        for events in event_blocks(source, columns, report):
            self._unsaved.append(self._encoded(events))
            report.rows += len(events.places)
            if sum(len(block["key"]) for block in self._unsaved) >= EVENTS_AT_ONCE:
                self._save_run()
            on_growth(len(self._item_numbers) + len(self._session_numbers or ()))
        self._save_run()
        if not self._key_samples:
            raise BadInput(f"{quoted(source.name)} has no complete row. Check the columns.", "no_text")
        if columns.item_separator is None:
            refuse_unsplit_baskets(list(self._item_numbers), source.name)
        spelt = self._spelt(list(self._item_numbers))
        self._item_numbers.clear()
        self.items = sorted(set(spelt))
        ranks = {item: rank for rank, item in enumerate(self.items)}
        self._item_ranks = np.fromiter(map(ranks.__getitem__, spelt), np.int32, len(spelt))
        self._item_hashes = hash_words(self.items)
        return self

    def _spelt(self, ids: Sequence[str]) -> list[str]:
        """Normalise ids all at once, which is ten times as fast, unless one has a line break."""
        lines = self._tokenizer.normalize("\n".join(ids)).split("\n")
        return lines if len(lines) == len(ids) else list(map(self._tokenizer.normalize, ids))

    def _encoded(self, events: Events) -> dict[str, Array]:
        sessions, items, *times = events.columns
        names = self._spelt(sessions)
        block: dict[str, Array] = {
            "item": np.fromiter(map(self._item_numbers.__getitem__, items), np.int32, len(items)),
            "place": np.array(events.places, np.int32),
        }
        if self._session_numbers is None:
            block["key"] = hash_words(names)
        else:
            block["key"] = np.fromiter(map(self._session_numbers.__getitem__, names), np.uint64, len(names))
        if self._times:
            block |= {f"time{reading}": moments for reading, moments in self._times.read(times[0]).items()}
        return block

    def _save_run(self) -> None:
        if not self._unsaved:
            return
        # The last block has only the readings of the times that have fitted all along.
        columns = {name: np.concatenate([block[name] for block in self._unsaved]) for name in self._unsaved[-1]}
        self._unsaved = []
        order = np.argsort(columns["key"], kind="stable")
        for name, column in columns.items():
            np.save(self._folder / f"{len(self._key_samples)}.{name}.npy", column[order])
        self._key_samples.append(columns["key"][order[:: max(1, EVENTS_AT_ONCE // _SAMPLES_PER_RUN)]])

    def parts(self) -> Iterator[Sessions]:
        """Yield every session once, some at a time."""
        runs = range(len(self._key_samples))
        first_keys = np.unique(np.sort(np.concatenate(self._key_samples))[::_SAMPLES_PER_RUN])
        bounds = [[*self._column(run, "key").searchsorted(first_keys).tolist(), None] for run in runs]
        names = list(self._session_numbers or ())
        times = [f"time{reading}" for reading in self._times.readings] if self._times else []
        for spans in zip(*map(pairwise, bounds), strict=True):
            columns = {
                name: np.concatenate([self._column(run, name)[slice(*spans[run])].copy() for run in runs])
                for name in ("key", "item", "place", *times)
            }
            yield self._sorted(columns, [columns[name] for name in times], names)

    def _column(self, run: int, name: str) -> Array:
        return map_array(self._folder / f"{run}.{name}.npy")

    def _sorted(self, columns: dict[str, Array], readings: list[Array], all_names: list[str]) -> Sessions:
        keys, sessions, lengths = np.unique(columns["key"], return_inverse=True, return_counts=True)
        names = [all_names[key] for key in keys.tolist()] if all_names else []
        items = self._item_ranks[columns["item"]]
        fingerprints = combine_hashes((hash_words(names) if names else keys)[sessions], self._item_hashes[items])
        # Ties are shuffled: exports often list them by id, which a model would learn as an order.
        orders = [np.lexsort([fingerprints, columns["place"], time.imag, time.real, sessions]) for time in readings]
        order = orders[0] if orders else np.argsort(sessions, kind="stable")
        if self._times and any(not np.array_equal(other, order) for other in orders):
            raise self._times.ambiguous()
        return Sessions(Bags(items[order], offsets_of(lengths)), fingerprints[order], names)
