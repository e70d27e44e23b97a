"""Compiling the kernels, or loading them from the cache, while there is no job to run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from app import logs
from app.readers.source import Source
from app.settings import Settings
from app.storage import Storage
from workers.context import Job
from workers.jobs import MAKERS
from workers.orders import Order

_TEXT = "".join(f"__label__{line % 2} one two three\n" for line in range(4))
_SPECS: list[dict[str, Any]] = [  # the likeliest first
    {"type": "skipgram", "epochs": 1},
    {"type": "cbow", "epochs": 1},
    {"type": "classifier", "epochs": 1},
    {"type": "skipgram", "epochs": 1, "dim": 8, "subwords": True},
    {"type": "cbow", "epochs": 1, "dim": 8, "loss": "hierarchical"},
    {"type": "count", "dim": 2},
]


class _Exercise(Job):
    def __init__(self, spec: dict[str, Any], settings: Settings, text: Path) -> None:
        fields = {"model": "none", "dataset": "none", "min_count": 1, **spec}
        super().__init__(Order("none", fields, {}, {}, "", ""), settings, lambda **_: None)
        self._text = text

    def source(self, dataset_id: str) -> Source:
        return Source(self._text, "warm-up")

    dataset = source


def exercises(settings: Settings) -> Iterator[bool]:
    """Yields after each, so that a job can go first."""
    try:
        for spec in _SPECS:
            with Storage(settings).scratch.folder() as folder:
                (folder / "text").write_text(_TEXT)
                job = _Exercise(spec, Settings(data_dir=folder, checkpoint_seconds=3600), folder / "text")
                MAKERS[spec["type"]](job, job.spec)
            yield True
        logs.log("kernels ready")
    except Exception:  # a real job will meet the same trouble, and report it
        logs.log_exception("warm-up failed")
