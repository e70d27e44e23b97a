"""Catalog facts that every query needs, remembered for a moment. See CACHE_SECONDS."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from app.catalog.database import CACHE_SECONDS
from nearword.errors import ServerUnavailable

_RENEW_AFTER = 0.75 * CACHE_SECONDS  # under load an entry never expires, so no request waits
_MAX_ENTRIES = 10_000
_OUTAGE_SECONDS = 1.0  # of silence, after which those who can do without the catalog stop waiting for it
_TRY_SECONDS = 0.25
_GIVE_UP_SECONDS = 8.0


class CatalogCache[Value]:
    def __init__(self, read: Callable[[str], Value]) -> None:
        self._read = read
        self._threads = ThreadPoolExecutor(4)  # its own, since long queries can fill the shared ones
        self._entries: dict[str, tuple[float, Value]] = {}
        self._reading: dict[str, asyncio.Task[None]] = {}
        self._unanswered_since: float | None = None
        self._tried_at = 0.0

    async def get(self, key: str, max_age: float = CACHE_SECONDS, has_fallback: bool = False) -> Value:
        """Give a value that is at most `max_age` old.

        Raises ServerUnavailable if the catalog does not answer: with a fallback, as soon as that is an outage.
        """
        asked_at = time.monotonic()
        while (entry := self._entries.get(key)) is None or asked_at - entry[0] > max_age:
            renewal = self._renew(key)
            deadline = self._outage_begins() if has_fallback else asked_at + _GIVE_UP_SECONDS
            await asyncio.wait([renewal], timeout=max(0, deadline - time.monotonic()))
            if not renewal.done():
                raise ServerUnavailable("The database does not answer. Try again shortly.")
            renewal.result()
        if asked_at - entry[0] > _RENEW_AFTER:
            self._renew(key)
        return entry[1]

    def _outage_begins(self) -> float:
        """Say when the catalog's silence becomes an outage.

        Each new try gets a moment, or a catalog that has come back would be passed over.
        """
        return max((self._unanswered_since or self._tried_at) + _OUTAGE_SECONDS, self._tried_at + _TRY_SECONDS)

    def last_known(self, key: str, max_age: float) -> tuple[Value] | None:
        entry = self._entries.get(key)
        return (entry[1],) if entry and time.monotonic() - entry[0] < max_age else None

    def _renew(self, key: str) -> asyncio.Task[None]:
        if key not in self._reading:
            self._tried_at = time.monotonic()
            self._unanswered_since = self._unanswered_since or self._tried_at
            self._reading[key] = asyncio.create_task(self._read_now(key))
            # A renewal that nobody waits for may fail quietly: the entry then expires.
            self._reading[key].add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._reading[key]

    async def _read_now(self, key: str) -> None:
        read_at = time.monotonic()
        answered = True  # also if it says that there is no such thing
        try:
            value = await asyncio.get_running_loop().run_in_executor(self._threads, self._read, key)
        except ServerUnavailable:
            answered = False
            raise
        finally:
            del self._reading[key]
            if answered:
                self._unanswered_since = None
        if len(self._entries) > _MAX_ENTRIES:
            self._entries.clear()
        self._entries[key] = (read_at, value)
