"""The FAISS index of a space. It only proposes candidates: scores always come from the matrix."""

import math
from pathlib import Path
from typing import Any, Literal

import faiss
import numpy as np
from pydantic import BaseModel

from app.arrays import Floats, Ints

FILE_NAME = "index.faiss"
CALIBRATED_DEPTH = 11  # a word and its ten neighbours


class IndexInfo(BaseModel):
    kind: Literal["flat", "ivf-pq", "none"]
    recall: float = 1.0
    """Recall@10 against exact search, measured when the index was built."""
    probes: list[int] = []
    """Inverted lists to visit, for each band of words. Common words' neighbours are more scattered."""
    band_starts: list[int] = []
    """The first row of each band but the first."""
    candidates: int = CALIBRATED_DEPTH
    """Rows that a search for ten neighbours rescores."""


def widen(vectors: Floats, dim: int) -> Floats:
    """Zero columns change no distance, and let any dimension divide into equal parts."""
    missing = dim - vectors.shape[1]
    return np.pad(vectors, ((0, 0), (0, missing))) if missing else np.ascontiguousarray(vectors)


class Index:
    def __init__(self, index: Any, info: IndexInfo) -> None:
        self._index, self._dim, self.info = index, index.d, info
        self._band_starts = np.array(info.band_starts, np.int64)
        self._parameters: dict[int, Any] = {}

    @classmethod
    def open(cls, folder: Path, info: IndexInfo) -> "Index":
        path = (folder / FILE_NAME).resolve(strict=True)
        return cls(faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC), info)

    def candidates_for(self, depth: int) -> int:
        return math.ceil(self.info.candidates * max(1, depth / CALIBRATED_DEPTH))

    def scan_is_faster(self, depth: int, rows: int) -> bool:
        # Rescoring a candidate costs about as much as scanning eight rows.
        return 8 * self.candidates_for(depth) > rows

    def candidates(self, queries: Floats, depth: int, words: Ints | None) -> Ints:
        """Rows that very likely include each unit query's `depth` nearest, padded with -1.

        `words` are the queries' own rows, if they are words of this space.
        """
        queries, count = widen(queries, self._dim), self.candidates_for(depth)
        if words is None or not self.info.probes:
            return self._search(queries, count, depth, max(self.info.probes, default=0))
        rows, bands = np.empty((len(queries), count), np.int64), self._band_starts.searchsorted(words, side="right")
        for band in set(bands.tolist()):
            rows[bands == band] = self._search(queries[bands == band], count, depth, self.info.probes[band])
        return rows

    def _search(self, queries: Floats, count: int, depth: int, probes: int) -> Ints:
        probes = math.ceil(probes * math.sqrt(max(1, depth / CALIBRATED_DEPTH)))
        if probes and probes not in self._parameters:
            self._parameters[probes] = faiss.SearchParametersIVF(nprobe=probes)
        rows: Ints = self._index.search(queries, count, params=self._parameters.get(probes))[1]
        return rows
