"""Holding out some queries of the pairs, to weigh words against vectors and to score the result."""

from typing import Any

import numpy as np

from app.readers.judgments import Judgments
from nearword.arrays import Array
from nearword.models.documents.ranking import Ranking
from nearword.models.model import MappedModel
from nearword.models.queries.search import documents_of, query_reader
from nearword.text.hashing import find_hashes
from workers.models.search.corpus import Pairs
from workers.training.retrieval_scores import score_queries

FEWEST_QUERIES = 25
_SHARE = 0.2
_MOST_QUERIES = 500
_MOST_SCORED_PASSAGES = 50_000_000  # queries x passages, since there is no index yet
_FEWEST_HELD_OUT = 100  # however large the collection
_WORD_WEIGHTS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
_K = 10


def split_pairs(pairs: Pairs, seen: Array, passages: int, seed: int) -> tuple[Pairs, Judgments] | None:
    """Give the pairs to train on, and those of some other queries. `seen` are those that a parent was trained on."""
    new = np.flatnonzero(find_hashes(seen, pairs.judgments.fingerprints()) < 0)
    if len(new) < FEWEST_QUERIES:
        return None
    most = np.clip(_MOST_SCORED_PASSAGES // passages, _FEWEST_HELD_OUT, _MOST_QUERIES)
    chosen = np.sort(np.random.default_rng(seed).choice(new, min(most, round(_SHARE * len(new))), replace=False))
    return pairs.take(np.setdiff1d(np.arange(pairs.words.size), chosen)), pairs.judgments.take(chosen)


def validate(
    model: MappedModel, held_out: Judgments, given_weight: float | None, usual_weight: float
) -> dict[str, Any]:
    """Choose the weight of words, unless it is given, and score it beside each measure alone."""
    documents = documents_of(model)
    queries = list(map(query_reader(model).of_text, held_out.queries))
    weights = (
        sorted(_WORD_WEIGHTS, key=lambda weight: abs(weight - usual_weight)) if given_weight is None else [given_weight]
    )
    hybrids = [score_queries(documents, queries, held_out, Ranking(_K, "hybrid", weight)) for weight in weights]
    # A few queries favour some weight by chance, so the nearest to the usual one that is about as good is taken.
    best = max(hybrids, key=lambda scores: scores.ndcg.mean())
    gaps = [best.ndcg - scores.ndcg for scores in hybrids]
    chosen = next(at for at, gap in enumerate(gaps) if gap.mean() <= 0.5 * gap.std() / np.sqrt(len(gap)))
    alone = {
        mode: score_queries(documents, queries, held_out, Ranking(_K, mode, 0)).summary()
        for mode in ("vectors", "words")
    }
    hybrid = hybrids[chosen].summary()
    return {"score": hybrid["ndcg"], "queries": len(queries), "word_weight": weights[chosen], "hybrid": hybrid, **alone}
