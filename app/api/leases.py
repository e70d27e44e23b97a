"""Catalog facts that every query needs, remembered for a moment. See LEASE_SECONDS."""

import asyncio
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from app.catalog.database import LEASE_SECONDS

Value = TypeVar("Value")
_RENEW_AFTER = 0.75 * LEASE_SECONDS  # under load a lease never runs out, so no request waits
_MAX_ENTRIES = 10_000


class Leases(Generic[Value]):
    def __init__(self, read: Callable[[str], Value]) -> None:
        self._read = read
        self._entries: dict[str, tuple[float, Value]] = {}
        self._reading: dict[str, asyncio.Future[Value]] = {}

    async def get(self, key: str) -> Value:
        asked_at = time.monotonic()
        while (entry := self._entries.get(key)) is None or asked_at - entry[0] > LEASE_SECONDS:
            await asyncio.shield(self._renew(key))
        if asked_at - entry[0] > _RENEW_AFTER:
            self._renew(key)
        return entry[1]

    def _renew(self, key: str) -> asyncio.Future[Value]:
        if key in self._reading:
            return self._reading[key]
        read_at = time.monotonic()

        def finished(reading: asyncio.Future[Value]) -> None:
            del self._reading[key]
            if len(self._entries) > _MAX_ENTRIES:
                self._entries.clear()
            if not reading.cancelled() and not reading.exception():
                self._entries[key] = (read_at, reading.result())

        # Not the pool that queries run in, which long ones can fill.
        self._reading[key] = asyncio.get_running_loop().run_in_executor(None, self._read, key)
        self._reading[key].add_done_callback(finished)
        return self._reading[key]
