"""A worker's runners: one that is always ready, and a spare for a short job that comes while that one is busy."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from app.settings import Settings
from workers.runtime.runner import Runner

_SPARE_SECONDS = 60


class Runners:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._changed = threading.Condition()
        self._idle = [Runner(settings, warms_up=True)]  # the oldest first
        self._busy = 0
        self._returned_at = time.monotonic()

    @contextmanager
    def borrowed(self) -> Iterator[Runner]:
        with self._changed:
            runner = self._idle.pop(0) if self._idle else Runner(self._settings, warms_up=False)
            self._busy += 1
        try:
            yield runner
        finally:
            with self._changed:
                self._idle.insert(0 if runner.warms_up else len(self._idle), runner)
                self._busy -= 1
                self._returned_at = time.monotonic()
                self._changed.notify_all()

    def stop_spares(self) -> None:
        """Give back the memory of a spare that has not been needed for a while."""
        with self._changed:
            if time.monotonic() - self._returned_at > _SPARE_SECONDS:
                for runner in [runner for runner in self._idle if not runner.warms_up]:
                    self._idle.remove(runner)
                    runner.stop()

    def stop(self) -> None:
        """Wait for those that are borrowed, and stop them all."""
        with self._changed:
            self._changed.wait_for(lambda: not self._busy)
            while self._idle:
                self._idle.pop().stop()
