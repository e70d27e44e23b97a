"""Catalog facts that every query needs, remembered for a moment. See LEASE_SECONDS."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from app.catalog.database import LEASE_SECONDS

Value = TypeVar("Value")
_RENEW_AFTER = 0.75 * LEASE_SECONDS  # under load a lease never runs out, so no request waits
_MAX_ENTRIES = 10_000


class Leases(Generic[Value]):
    def __init__(self, read: Callable[[str], Value]) -> None:
        self._read = read
        self._threads = ThreadPoolExecutor(4)  # its own, since long queries can fill the shared ones
        self._entries: dict[str, tuple[float, Value]] = {}
        self._reading: dict[str, asyncio.Task[None]] = {}

    async def get(self, key: str, max_age: float = LEASE_SECONDS) -> Value:
        asked_at = time.monotonic()
        while (entry := self._entries.get(key)) is None or asked_at - entry[0] > max_age:
            await asyncio.shield(self._renew(key))
        if asked_at - entry[0] > _RENEW_AFTER:
            self._renew(key)
        return entry[1]

    def _renew(self, key: str) -> asyncio.Task[None]:
        if key not in self._reading:
            self._reading[key] = asyncio.create_task(self._read_now(key))
            # A renewal that nobody waits for may fail quietly: the lease then runs out.
            self._reading[key].add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._reading[key]

    async def _read_now(self, key: str) -> None:
        read_at = time.monotonic()
        try:
            value = await asyncio.get_running_loop().run_in_executor(self._threads, self._read, key)
        finally:
            del self._reading[key]
        if len(self._entries) > _MAX_ENTRIES:
            self._entries.clear()
        self._entries[key] = (read_at, value)
