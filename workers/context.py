"""What a running job can see and do. Jobs never touch the catalog: they report to the worker."""

import time
from collections.abc import Callable
from typing import Any

from app.embeddings.model import Model
from app.embeddings.stored import StoredModel
from app.readers.source import Source
from app.settings import Settings
from app.specs import parse_spec
from app.storage import Storage
from workers.machine import allowed_cores
from workers.orders import Order

_REPORT_SECONDS = 0.2
_STORAGE_PATIENCE_SECONDS = 1800  # hours of training should outlast an outage


class Job:
    def __init__(self, order: Order, settings: Settings, send: Callable[..., None]) -> None:
        """`send(**fields)` updates the job's record."""
        self.order, self.settings, self.send = order, settings, send
        self.storage = Storage(settings, _STORAGE_PATIENCE_SECONDS)
        self.spec = parse_spec(order.spec)
        self.training_spec: Any = getattr(self.spec, "spec", self.spec)  # a trial wraps one
        self.threads: int = getattr(self.training_spec, "threads", None) or allowed_cores()
        self.details = dict(order.result or {})  # becomes the job's result
        self.history: list[dict[str, Any]] = []
        self._stage, self._reported_at = "", 0.0

    def dataset(self, dataset_id: str) -> Source:
        """How a dataset is read, without fetching it."""
        return self.order.datasets[dataset_id].source

    def source(self, dataset_id: str) -> Source:
        dataset = self.order.datasets[dataset_id]
        source = dataset.source
        return source.inside(self.storage.dataset_folder(dataset.key, {source.path.name: dataset.sha256}, source.name))

    def model(self, ref: str) -> Model:
        return StoredModel(self.storage, self.order.model_keys[ref], ref)

    def choose(self, **values: Any) -> None:
        """Fill in defaults that depend on the data, so that the job's spec shows them."""
        for name, value in values.items():
            setattr(self.training_spec, name, value)
        self.send(spec=self.spec.model_dump(mode="json"))

    def note(self, text: str) -> None:
        """Add a note to the job's result. A later attempt does not repeat it."""
        notes = self.details.setdefault("notes", [])
        if text not in notes:
            notes.append(text)

    def progress(self, stage: str, fraction: float) -> None:
        now = time.monotonic()
        if stage != self._stage or now - self._reported_at > _REPORT_SECONDS:
            self._stage, self._reported_at = stage, now
            self.send(stage=stage, progress=round(fraction, 4), history=self.history)
