"""Compiling the kernels, or loading them from the cache, while there is no job to run."""

from collections.abc import Iterator
from typing import Any

from app import logs
from app.readers.source import Source
from app.specs import parse_spec
from app.storage.disk import Scratch
from workers.models import model_type
from workers.training.callbacks import Callbacks
from workers.training.inputs import LocalInputs

_TEXT = "".join(f"__label__{line % 2} one two three\n" for line in range(4))
_EVENTS = "".join(f"{event // 3},{event % 5}\n" for event in range(12))
_SPECS: list[dict[str, Any]] = [  # the likeliest first
    {"type": "skipgram", "epochs": 1},
    {"type": "cbow", "epochs": 1},
    {"type": "classifier", "epochs": 1},
    {"type": "search", "epochs": 1},
    {"type": "recommender", "epochs": 1, "dim": 8, "session_column": "1", "item_column": "2"},
    {"type": "skipgram", "epochs": 1, "dim": 8, "subwords": True},
    {"type": "cbow", "epochs": 1, "dim": 8, "loss": "hierarchical"},
    {"type": "count", "dim": 2},
]


def exercises(scratch: Scratch) -> Iterator[bool]:
    """Train a tiny model of each common kind. It yields after each, so that a job can go first."""
    try:
        for fields in _SPECS:
            every_word = {} if fields["type"] in ("search", "recommender") else {"min_count": 1}
            spec = parse_spec({"model": "none", "dataset": "text", **every_word, **fields})
            with scratch.folder() as folder:
                (folder / "text").write_text(_EVENTS if "item_column" in fields else _TEXT)
                inputs = LocalInputs(folder, {"text": Source(folder / "text", "warm-up")})
                resolved = model_type(spec.type).resolve(spec, inputs, Callbacks())
                model_type(spec.type).fit(resolved.config, resolved.data, Callbacks())
            yield True
        logs.log("kernels ready")
    except Exception:  # a real job will meet the same trouble, and report it
        logs.log_exception("warm-up failed")
