"""Where a continued model's new words start: among the old words that they occur with.

From a random start they would learn only what sets them apart within the new corpus, which may be narrow,
and could end up beside any of the parent's words.
"""

import numpy as np

from nearword.arrays import Floats, norms_of, unit_rows
from workers.training.corpus.cooccurrence import count_pairs
from workers.training.corpus.corpus import Corpus

_REACH = 5


def place_new_words(corpus: Corpus, vectors: Floats, threads: int) -> None:
    """Move each new word to its old contexts. `vectors` already has the inherited rows."""
    is_old = corpus.parent_rows >= 0
    new = np.flatnonzero(~is_old)
    seen = corpus.counts * is_old
    if not len(new) or not seen.any():
        return
    of_old = is_old[corpus.rows.clip(0)]
    rows = np.where((corpus.rows >= 0) & ~of_old, new.searchsorted(corpus.rows), -1).astype(np.int32)
    columns = np.where((corpus.rows >= 0) & of_old, corpus.rows, -1)
    near = count_pairs(corpus.file, rows, columns, (len(new), len(vectors)), (_REACH, _REACH), threads, lambda _: None)
    # Each context counts by how much likelier than chance it is there, so "the" counts for little.
    shares = near.values / near.entries.spread(near.row_sums())
    weights = shares * np.log(shares * seen.sum() / seen[near.entries.rows]).clip(0)
    places = unit_rows(near.entries.sum(vectors, weights)) * np.median(norms_of(vectors)[seen > 0])
    vectors[new] += places
