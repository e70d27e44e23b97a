"""Saving a training run now and then, so that any worker can take it up again."""

import json
import time
import uuid
from typing import Any

from app.arrays import Array, map_array
from workers.context import Job
from workers.drafts import save_array

_MAX_COST = 0.03  # of training time: a large model is saved less often
_ASSUMED_BYTES_PER_SECOND = 200e6  # until a save has been timed


class Checkpoints:
    def __init__(self, job: Job, run: str, state: dict[str, Array]) -> None:
        self._job, self._state = job, state
        # Another machine may pad rows differently, and another release may keep other arrays.
        self._layout = [run, {name: list(array.shape) for name, array in state.items()}]
        self._plan_next(sum(array.nbytes for array in state.values()) / _ASSUMED_BYTES_PER_SECOND)

    def _plan_next(self, cost: float) -> None:
        self._due_at = time.monotonic() + max(self._job.settings.checkpoint_seconds, cost / _MAX_COST)

    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def save(self, position: dict[str, Any]) -> None:
        started = time.monotonic()
        key = f"{self._job.order.checkpoint_folder}/{uuid.uuid4().hex}"
        with self._job.storage.staging.folder() as folder:
            for name, array in self._state.items():
                save_array(folder / f"{name}.npy", array)
            (folder / "position.json").write_text(json.dumps([self._layout, position]))
            self._job.storage.put_sealed(folder, key)
        self._job.send(checkpoint_key=key)
        cost = time.monotonic() - started
        self._job.details["checkpoint_seconds"] = round(self._job.details.get("checkpoint_seconds", 0) + cost, 3)
        self._plan_next(cost)

    def restore(self) -> dict[str, Any] | None:
        """Fill in the state from the job's last checkpoint, if it has one of this run."""
        if not self._job.order.checkpoint_key:
            return None
        try:
            folder, damaged = self._job.storage.local(self._job.order.checkpoint_key)
            if damaged:
                return None
            layout, position = json.loads((folder / "position.json").read_bytes())
            if layout != self._layout:
                return None
            saved = {name: map_array(folder / f"{name}.npy") for name in self._state}
        except FileNotFoundError:  # as after a restore from backup: start again
            return None
        for name, array in self._state.items():
            array[...] = saved[name]
        self._job.details["resumed_at_epoch"] = len(position["history"]) + 1
        return dict(position)
