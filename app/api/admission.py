"""Keeping heavy requests from taking the process from light ones.

No request says what it will cost. So each starts at once, and one that has used more than a moment of the
processor goes on only in turns with the other heavy ones.
"""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from app import limits
from app.errors import Busy
from nearword.pacing import pacer

THREADS = 128  # for requests: enough for all the heavy ones and those that wait for a bucket, with many to spare
_LIGHT_SECONDS = 0.02
_TURN_SECONDS = 0.25
_AT_ONCE = max(2, min(8, (os.cpu_count() or 1) // 2))


def _busy() -> Busy:
    return Busy("The server has too many large requests already. Try again shortly, or send fewer at once.")


class Turns:
    """The heavy requests, in a queue whose first few may run."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: deque[Caller] = deque()

    def join(self, caller: Caller) -> None:
        with self._changed:
            if len(self._queue) >= limits.HEAVY_REQUESTS:
                raise _busy()
            self._queue.append(caller)

    def wait_for_turn(self, caller: Caller, go_to_back: bool) -> None:
        with self._changed:
            if go_to_back and not caller.has_gone:
                self._queue.remove(caller)
                self._queue.append(caller)
                self._changed.notify_all()
            self._changed.wait_for(lambda: caller.has_gone or self._queue.index(caller) < _AT_ONCE)

    def leave(self, caller: Caller) -> None:
        with self._changed:
            caller.has_gone = True
            with suppress(ValueError):
                self._queue.remove(caller)
            self._changed.notify_all()


class Caller:
    """One request, as the threads that work on it see it."""

    def __init__(self, turns: Turns, receive: Receive) -> None:
        self.has_gone = False
        self._turns = turns
        self._receive = receive
        self._loop = asyncio.get_running_loop()
        self._watcher: asyncio.Task[None] | None = None
        self._started: dict[int, float] = {}  # each thread's processor time
        self._turn_began: float | None = None

    @contextmanager
    def paced(self) -> Iterator[None]:
        token = pacer.set(self._pace)
        try:
            yield
        finally:
            pacer.reset(token)
            self._turns.leave(self)
            if self._watcher:
                self._watcher.cancel()

    def _pace(self) -> None:
        if self._turn_began is None:
            # By processor time, so that a light request which was kept waiting stays light.
            used = time.thread_time()
            if used - self._started.setdefault(threading.get_ident(), used) > _LIGHT_SECONDS and not self.has_gone:
                self._turns.join(self)
                self._loop.call_soon_threadsafe(self._watch)
                self._take_turn(go_to_back=False)
        elif time.monotonic() - self._turn_began > _TURN_SECONDS:
            self._take_turn(go_to_back=True)
        if self.has_gone:
            self._turns.leave(self)
            raise ClientDisconnect

    def _take_turn(self, go_to_back: bool) -> None:
        self._turns.wait_for_turn(self, go_to_back)
        self._turn_began = time.monotonic()

    def _watch(self) -> None:
        async def until_disconnected() -> None:
            while (await self._receive())["type"] != "http.disconnect":
                pass
            self._turns.leave(self)

        if not self.has_gone:
            self._watcher = self._loop.create_task(until_disconnected())


class BodyBudget:
    """The bytes of large request bodies that the process holds at once. Only the event loop uses it."""

    def __init__(self) -> None:
        self._held = 0

    def take(self, size: int) -> None:
        if self._held + size > limits.HELD_REQUEST_BYTES:
            raise _busy()
        self._held += size

    def give_back(self, size: int) -> None:
        self._held -= size
