"""How near each word is to the other language as a whole, which CSLS marks down."""

import numpy as np

from nearword.arrays import Floats, norms_of, unit_rows
from nearword.models.nearest.searcher import Filter, Searcher
from nearword.models.queries.neighbors import CSLS_NEIGHBORS
from workers.training.drafts import SpaceDraft

_HUBNESS_AMONG = 50_000  # the other language's commonest words


def with_hubness(spaces: list[SpaceDraft]) -> list[SpaceDraft]:
    """Record each word's mean cosine with its nearest words in the other language."""
    for space, other in zip(spaces, reversed(spaces), strict=True):
        space.extras["hubness"] = _nearness(space.vectors[:], other.vectors[:_HUBNESS_AMONG])
    return spaces


def _nearness(vectors: Floats, others: Floats) -> Floats:
    norms = norms_of(others)
    k = min(CSLS_NEIGHBORS, int(np.count_nonzero(norms)))
    nearness: Floats = Searcher(others, norms).scan(unit_rows(vectors), k, Filter()).scores.mean(axis=1)
    return nearness
