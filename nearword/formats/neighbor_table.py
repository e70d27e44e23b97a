"""Every word's nearest neighbours, as CSV: candidates for a recommender, or synonyms to review."""

import csv
import io
from collections.abc import Iterator

import numpy as np

from nearword.arrays import Flags, Ints, batches, rounded
from nearword.models.space import Space

_NEIGHBORS_AT_ONCE = 20_000


def write(
    space: Space, words: list[str], rows: Ints, k: int, allowed: Flags | None, min_score: float
) -> Iterator[bytes]:
    """Write the table. `words` is the whole vocabulary as it is to be written."""
    # The byte-order mark is what makes Excel read UTF-8.
    yield "\ufeffword,neighbor,rank,score,word_count,neighbor_count\r\n".encode()
    rows = rows[space.norms[rows] > 0]
    for part in batches(len(rows), _NEIGHBORS_AT_ONCE // k):
        found = space.searcher.search_rows(rows[part], k, allowed)
        scores = rounded(found.scores, 6)
        owners, ranks = np.nonzero((found.rows >= 0) & (scores >= min_score))
        pair = rows[part][owners], found.rows[owners, ranks]
        names = [[words[row] for row in side.tolist()] for side in pair]
        counts = [[count or "" for count in space.vocabulary.counts[side].tolist()] for side in pair]
        text = io.StringIO()
        csv.writer(text).writerows(
            zip(*names, (ranks + 1).tolist(), scores[owners, ranks].tolist(), *counts, strict=True)
        )
        yield text.getvalue().encode()
