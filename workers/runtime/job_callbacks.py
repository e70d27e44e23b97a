"""A job's progress, sent to its worker, and its checkpoints, stored so that any worker can take it up again."""

import json
import time
import uuid
from collections.abc import Callable
from typing import Any

from app.storage import Storage
from nearword.arrays import Array, map_array
from workers.runtime.assignments import Assignment
from workers.training.callbacks import Callbacks, Checkpoints
from workers.training.drafts import save_array

_REPORT_SECONDS = 0.2
_MAX_COST = 0.03  # of training time: a large model is saved less often
_ASSUMED_BYTES_PER_SECOND = 200e6  # until a save has been timed


class JobCallbacks(Callbacks):
    def __init__(
        self, assignment: Assignment, storage: Storage, checkpoint_seconds: float, send: Callable[..., None]
    ) -> None:
        """Start from what an earlier attempt recorded.

        `send(**fields)` updates the job's record. A runner never touches the catalog itself.
        """
        super().__init__()
        self.result = dict(assignment.result or {})
        self.assignment = assignment
        self.storage = storage
        self.checkpoint_seconds = checkpoint_seconds
        self.send = send
        self._stage = ""
        self._reported_at = 0.0

    def progress(self, stage: str, fraction: float) -> None:
        now = time.monotonic()
        if stage != self._stage or now - self._reported_at > _REPORT_SECONDS:
            self._stage = stage
            self._reported_at = now
            self.send(stage=stage, progress=round(fraction, 4), history=self.history)

    def remember(self, **findings: Any) -> None:
        super().remember(**findings)
        self.send(result=dict(self.result))

    def checkpoints(self, run: str, state: dict[str, Array]) -> Checkpoints:
        return StoredCheckpoints(self, run, state)


class StoredCheckpoints(Checkpoints):
    def __init__(self, job: JobCallbacks, run: str, state: dict[str, Array]) -> None:
        self._job = job
        self._state = state
        # Another machine may pad rows differently, and another release may keep other arrays.
        self._layout = [run, {name: list(array.shape) for name, array in state.items()}]
        self._plan_next(sum(array.nbytes for array in state.values()) / _ASSUMED_BYTES_PER_SECOND)

    def _plan_next(self, cost: float) -> None:
        self._due_at = time.monotonic() + max(self._job.checkpoint_seconds, cost / _MAX_COST)

    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def save(self, position: dict[str, Any]) -> None:
        started = time.monotonic()
        key = f"{self._job.assignment.checkpoint_folder}/{uuid.uuid4().hex}"
        with self._job.storage.staging.folder() as folder:
            for name, array in self._state.items():
                save_array(folder / f"{name}.npy", array)
            (folder / "position.json").write_text(json.dumps([self._layout, position]))
            self._job.storage.put_sealed(folder, key)
        self._job.send(checkpoint_key=key)
        cost = time.monotonic() - started
        self._job.result["checkpoint_seconds"] = round(self._job.result.get("checkpoint_seconds", 0) + cost, 3)
        self._plan_next(cost)

    def restore(self) -> dict[str, Any] | None:
        if not self._job.assignment.checkpoint_key:
            return None
        try:
            folder, damaged = self._job.storage.local(self._job.assignment.checkpoint_key)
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
        self._job.result["resumed_at_epoch"] = len(position["history"]) + 1
        return dict(position)
