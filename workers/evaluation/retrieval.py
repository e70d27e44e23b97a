"""A search model on judged queries: by both measures together, and by each alone."""

from typing import Any, get_args

import numpy as np

from app.readers.judgments import read_judgments
from nearword.models.documents.ranking import Ranking
from nearword.models.queries.search import documents_of, query_reader
from nearword.options import SearchMode
from nearword.text.hashing import find_hashes
from workers.evaluation.task import Task
from workers.training.retrieval_scores import score_queries


def score(task: Task) -> dict[str, Any]:
    """Rank as `/search` does. `score` is the hybrid's nDCG, and `coverage` the share of queries with a known word."""
    documents = documents_of(task.model)
    whole = read_judgments(task.source, documents.info.id_column, documents.records.rows, task.report)
    chosen = task.own(range(len(whole.queries)), whole.queries.__getitem__)
    if not chosen:
        raise task.too_little(0, len(whole.queries), "queries")
    judgments = whole.take(np.array(chosen))
    queries = list(map(query_reader(task.model).of_text, judgments.queries))
    by_mode = {}
    for done, mode in enumerate(modes := get_args(SearchMode)):
        task.callbacks.progress("scoring", done / len(modes))
        by_mode[mode] = score_queries(
            documents, queries, judgments, Ranking(task.spec.k, mode, documents.info.word_weight)
        )
    summaries = {mode: scores.summary() for mode, scores in by_mode.items()}
    is_new = find_hashes(task.model.heads["trained_queries"][:], judgments.fingerprints()) < 0
    figures = {
        "score": summaries["hybrid"]["ndcg"],
        "coverage": float(np.mean([len(query.places) > 0 for query in queries])),
        **summaries["hybrid"],
        "k": task.spec.k,
        "queries": len(queries),
        "also_in_training": int(np.count_nonzero(~is_new)),
        **summaries,
    }
    if not is_new.all():
        figures["score_on_new_queries"] = float(by_mode["hybrid"].ndcg[is_new].mean()) if is_new.any() else None
        task.callbacks.note(
            f"The model was trained on {figures['also_in_training']:,} of these {len(queries):,} queries, which "
            "flatters it. `score_on_new_queries` leaves those out."
        )
    return figures
