"""Following jobs for any number of event streams, with one light query at a time for them all."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from app.catalog.database import Database
from app.catalog.tables import JobRecord
from nearword.errors import NearwordError

_SHORTEST_PAUSE = 0.03
_LONGEST_PAUSE = 0.25


class JobWatcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._listeners: dict[str, set[asyncio.Event]] = defaultdict(set)
        self._states: dict[str, Any] = {}
        self._joined_at = 0.0
        self._task: asyncio.Task[None] | None = None

    @contextmanager
    def watching(self, job_id: str) -> Iterator[asyncio.Event]:
        """Give an event that is set whenever the job has moved on."""
        changed = asyncio.Event()
        self._listeners[job_id].add(changed)
        self._states.pop(job_id, None)  # so that a change just before now is not missed
        self._joined_at = time.monotonic()
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._poll())
        try:
            yield changed
        finally:
            self._listeners[job_id].remove(changed)
            if not self._listeners[job_id]:
                del self._listeners[job_id]

    async def _poll(self) -> None:
        while self._listeners:
            await asyncio.sleep(self._pause())
            with suppress(NearwordError):  # a stream outlasts an outage
                states = await run_in_threadpool(self._read, list(self._listeners))
                for job_id, state in states.items():
                    if self._states.get(job_id) != state:
                        for changed in self._listeners.get(job_id, ()):
                            changed.set()
                self._states = states

    def _pause(self) -> float:
        """Look often while a job is new, or about to end."""
        if any(state.stage == "indexing" for state in self._states.values()):
            return _SHORTEST_PAUSE
        return min(_LONGEST_PAUSE, _SHORTEST_PAUSE + 0.05 * (time.monotonic() - self._joined_at))

    def _read(self, ids: list[str]) -> dict[str, Any]:
        with self._database.read() as session:
            rows = session.execute(
                select(JobRecord.id, JobRecord.state, JobRecord.stage, JobRecord.progress, JobRecord.attempts).where(
                    JobRecord.id.in_(ids)
                )
            )
            return {row.id: row for row in rows}
