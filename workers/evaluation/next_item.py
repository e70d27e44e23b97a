"""Item vectors as a recommender: are a session's held-out items among the k nearest to its last known ones?"""

from typing import Any

import numpy as np

from app.readers.sessions import read_sessions
from app.readers.source import SessionColumns
from nearword.arrays import Ints, pack_pairs, unit_rows, unpack_pairs
from nearword.bags import Bags, offsets_of
from nearword.errors import BadInput
from nearword.models.nearest.searcher import Filter
from nearword.text.hashing import find_hashes
from workers.evaluation.task import Task
from workers.training.corpus.loading import check_session_memory
from workers.training.intervals import ratio_with_interval


def score(task: Task) -> dict[str, Any]:
    """Score item vectors as a recommender.

    `score` is the hit rate. Items already seen are never recommended; unknown targets are misses.
    """
    trained = task.model.manifest.spec
    k = task.spec.k
    if not trained.get("session_column"):
        raise BadInput(
            f"{task.model.ref} was not trained on item sessions. Train with `session_column`.", "wrong_model_type"
        )
    space = task.model.space()
    columns = SessionColumns(
        trained["session_column"],
        trained["item_column"],
        trained.get("time_column"),
        trained.get("item_separator") or "",
    )
    sessions = read_sessions(task.source, columns, space.info.tokenizer, task.report, check_session_memory)
    hidden = trained.get("holdout_last") or 1
    steps = sessions.steps_from_end()
    events = Bags(space.vocabulary.rows(sessions.items)[sessions.events], offsets_of(sessions.lengths))
    is_target = (steps < hidden) & events.spread(sessions.lengths > hidden)
    if task.part == "tuning":
        is_target &= steps >= hidden // 2
    was_trained_on = is_target & (find_hashes(space.extras["trained_rows"], sessions.fingerprints) >= 0)
    task.report.drop("targets that the model was trained on", was_trained_on.sum())
    targets = events.where(is_target & ~was_trained_on)
    scored = np.flatnonzero(targets.lengths)
    if not len(scored):
        raise BadInput(
            "No session ends in an item that the model was not trained on. Train with `holdout_last`, "
            "or evaluate on later sessions. To be tuned further, a model needs twice the tuning's `holdout_last`.",
            "no_coverage",
        )
    known = events.rows >= 0
    targets = targets.take(scored)
    seen = events.where(known & (steps >= hidden)).take(scored)
    recent = events.where(known & (steps >= hidden) & (steps < hidden + task.spec.history)).take(scored)
    norms = space.norms[recent.rows]
    queries = recent.sum(space.vectors, 1 / np.where(norms > 0, norms, np.inf))
    excluded = Filter(excluded=np.column_stack([seen.owners(), seen.rows]))
    recommended = space.searcher.scan(unit_rows(queries), k, excluded).rows
    recommended[~queries.any(axis=1)] = -1
    figures = _figures(recommended, targets)
    return {
        "score": figures["hit_rate"],
        "coverage": float((targets.rows >= 0).mean()),
        **figures,
        "k": k,
        "sessions": targets.size,
        "predictions": len(targets.rows),
        "most_popular": _figures(_most_popular(seen, k, len(space.vocabulary)), targets),
    }


def _most_popular(seen: Bags, k: int, items: int) -> Ints:
    """Recommend each session's first k rows that it has not seen, since rows are commonest first."""
    keys = np.unique(pack_pairs(seen.owners(), seen.rows))
    sessions = np.arange(seen.size)[:, None]
    owners, _ = unpack_pairs(keys)
    starts = owners.searchsorted(sessions.ravel())
    # A seen row, less the seen rows before it, is the number of unseen rows before it.
    unseen_before = keys - (np.arange(len(keys)) - starts[owners])
    rows = np.arange(k) + unseen_before.searchsorted(pack_pairs(sessions, np.arange(k)), side="right") - starts[:, None]
    return np.where(rows < items, rows, -1)


def _figures(recommended: Ints, targets: Bags) -> dict[str, Any]:
    owners = targets.owners()
    k = recommended.shape[1]
    matches = (recommended[owners] == targets.rows[:, None]) & (targets.rows >= 0)[:, None]
    relevant = np.zeros(recommended.shape, bool)
    np.logical_or.at(relevant, owners, matches)
    discounts = 1 / np.log2(np.arange(k) + 2)
    gains = relevant @ discounts / discounts.cumsum()[np.minimum(k, targets.lengths) - 1]
    # One session's targets are not independent.
    hit_rate, hit_interval = ratio_with_interval(np.bincount(owners, matches.any(axis=1)), targets.lengths)
    ndcg, ndcg_interval = ratio_with_interval(gains, np.ones(len(gains)))
    return {"hit_rate": hit_rate, "hit_rate_interval": hit_interval, "ndcg": ndcg, "ndcg_interval": ndcg_interval}
