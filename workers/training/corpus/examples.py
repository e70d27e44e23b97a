"""Short texts held in memory as token ids, for the models that shuffle whole examples."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count, islice

import numpy as np

from app.readers.source import Report
from nearword import limits
from nearword.bags import Bags
from nearword.text.pipeline import Pipeline
from workers.machine import require_memory

TEXTS_AT_ONCE = 10_000


class Examples:
    def __init__(self, pipeline: Pipeline, bytes_per_token: int) -> None:
        """Start with no texts. `bytes_per_token` is the most that the training will take."""
        self._bytes_per_token = bytes_per_token
        self.pipeline = pipeline
        self._ids = defaultdict[str, int](count().__next__)
        self._ids["\n"] = -1
        self._stream = array("i")

    def add(self, texts: Iterable[str], report: Report) -> None:
        remaining = iter(texts)
        while batch := list(islice(remaining, TEXTS_AT_ONCE)):
            tokens = self.pipeline.tokenize_all(batch)
            kept = [token for token in tokens if len(token) <= limits.TOKEN_CHARACTERS]
            report.drop(f"tokens over {limits.TOKEN_CHARACTERS} characters", len(tokens) - len(kept))
            report.tokens += len(kept) - len(batch)
            self._stream.extend(map(self._ids.__getitem__, kept))
            needed = self._bytes_per_token * len(self._stream)
            require_memory(needed, f"Training on over {len(self._stream):,} tokens", "Train on a sample of the rows.")

    @property
    def words(self) -> list[str]:
        """By id."""
        return list(self._ids)[1:]

    def bags(self) -> Bags:
        stream = np.array(self._stream, np.int64)
        return Bags.split(stream, stream < 0)
