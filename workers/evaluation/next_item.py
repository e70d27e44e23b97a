"""Recommendations as `/recommend` gives them: are a session's last items among those for the rest of it?"""

from typing import Any

import numpy as np

from app.readers.sessions import Sessions
from nearword.arrays import Array, Ints, batches
from nearword.bags import Bags
from nearword.errors import BadInput
from nearword.text.hashing import find_hashes
from workers.evaluation.task import Task
from workers.training.corpus.sessions import open_log, trained_columns
from workers.training.next_item_scores import figures, hits_and_gains, most_popular

_HITS_AT_ONCE = 100_000


def score(task: Task) -> dict[str, Any]:
    """Score a model of items. `score` is the hit rate, in which an unknown target is a miss."""
    columns = trained_columns(task.model)
    space = task.model.space()
    recommender = task.model.recommender
    if task.spec.history:
        recommender = recommender.with_settings(longest_history=task.spec.history)
    k = task.spec.k
    ours = _Tally(len(space.vocabulary))
    popular = _Tally(len(space.vocabulary))
    known_targets = 0
    with open_log(task.source, columns, space.info.tokenizer, task.inputs, task.report) as log:
        rows = space.vocabulary.rows(log.items)
        for sessions in log.parts():
            histories, targets = _split(task, sessions, rows)
            known_targets += int(np.count_nonzero(targets.rows >= 0))
            for part in batches(histories.size, _HITS_AT_ONCE // k):
                own = histories.take(part)
                ours.add(recommender.recommend(own, k).rows, targets.take(part))
                popular.add(most_popular(own, k, len(space.vocabulary), recommender.info.repeats), targets.take(part))
    if not ours.by_history:
        raise BadInput(
            "No session ends in an item that the model was not trained on. Train with `holdout_last`, "
            "or evaluate on later sessions. To be tuned further, a model needs twice the tuning's `holdout_last`.",
            "no_coverage",
        )
    found = ours.figures(space.vocabulary.counts)
    predictions = int(sum(block[:, 0].sum() for block in ours.by_history))
    return {
        "score": found["hit_rate"],
        "coverage": known_targets / predictions,
        **found,
        "k": k,
        "sessions": sum(map(len, ours.by_history)),
        "predictions": predictions,
        "most_popular": popular.figures(space.vocabulary.counts),
    }


def _split(task: Task, sessions: Sessions, rows: Ints) -> tuple[Bags, Bags]:
    """Give the known history and the targets of each session that has a target."""
    hidden = task.model.manifest.spec.get("holdout_last") or 1
    steps = sessions.steps_from_end()
    events = Bags(rows[sessions.events.rows], sessions.events.offsets)
    is_target = (steps < hidden) & events.spread(events.lengths > hidden)
    if task.part == "tuning":
        is_target &= steps >= hidden // 2
    fingerprints = sessions.distinct_fingerprints() if task.model.recommender.info.repeats else sessions.fingerprints
    was_trained_on = is_target.copy()
    was_trained_on[is_target] = find_hashes(task.model.space().extras["trained_rows"][:], fingerprints[is_target]) >= 0
    task.report.drop("targets that the model was trained on", was_trained_on.sum())
    targets = events.where(is_target & ~was_trained_on)
    scored = np.flatnonzero(targets.lengths)
    return events.where((events.rows >= 0) & (steps >= hidden)).take(scored), targets.take(scored)


class _Tally:
    def __init__(self, items: int) -> None:
        self.by_history: list[Array] = []
        self._times_recommended = np.zeros(items, np.int64)

    def add(self, recommended: Ints, targets: Bags) -> None:
        self.by_history.append(hits_and_gains(recommended, targets))
        np.add.at(self._times_recommended, recommended[recommended >= 0], 1)

    def figures(self, counts: Ints) -> dict[str, Any]:
        """Add how much of the catalogue was recommended, and how many events the middle recommendation has."""
        times = self._times_recommended
        middle = times.cumsum().searchsorted(times.sum() / 2)  # rows are commonest first
        spread = {"catalogue_coverage": float((times > 0).mean()), "median_hit_count": int(counts[middle])}
        return figures(np.concatenate(self.by_history)) | spread
