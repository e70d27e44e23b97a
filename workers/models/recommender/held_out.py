"""Events that training does not see at first: to find whether order matters, to weigh the parts, and for a score."""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Flags, Ints, batches
from nearword.bags import Bags
from nearword.models.items.recommender import Candidates, Pairs, Recommender, pair_scores, read_histories
from nearword.models.manifest import RecommenderInfo
from nearword.text.hashing import find_hashes
from workers.models.recommender.events import Events
from workers.training.corpus.token_file import BREAK
from workers.training.kernels.bags import one_each
from workers.training.next_item_scores import figures, hits_and_gains, most_popular

FEWEST_EVENTS = 50
K = 10
USUAL_RECENCY = 1.0
_MOST_EVENTS = 4000
_MOST_SHARE = 0.1  # of all the events
_MOST_SHARE_OF_SESSION = 0.2
_LONGEST_HISTORY = 1000
_RECENCIES = (0.0, 0.5, USUAL_RECENCY, 2.0)
_LIGHT_WEIGHT = 0.05  # which costs nothing where pairs add nothing
_PAIR_WEIGHTS = (0.0, _LIGHT_WEIGHT, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
_CLEAR_GAIN = 2.0  # standard errors
_HISTORIES_AT_ONCE = 64


class HeldOut(NamedTuple):
    positions: Ints
    histories: Bags  # what came before each, oldest first
    targets: Bags


def choose_events(events: Events, trained_on: Array | None, seed: int) -> HeldOut | None:
    """Choose the last events of some sessions, but none of those whose fingerprints a parent was `trained_on`."""
    random = np.random.default_rng(seed)

    def are_new(positions: Ints) -> Flags | slice:
        return slice(None) if trained_on is None else find_hashes(trained_on, events.fingerprints(positions)) < 0

    breaks = np.concatenate([block.start + np.flatnonzero(events.stream[block] == BREAK) for block in events.blocks()])
    lengths = np.diff(breaks) - 1
    wanted = min(_MOST_EVENTS, int(_MOST_SHARE * lengths.sum()))
    sessions = np.flatnonzero(lengths > 1)
    sessions = random.permutation(sessions[are_new(breaks[sessions + 1] - 1)])[:wanted]
    counts = np.clip(_MOST_SHARE_OF_SESSION * lengths[sessions], 1, max(1, wanted // max(1, len(sessions)))).astype(int)
    positions = np.sort(Bags.of_ranges(breaks[sessions + 1] - counts, counts).rows)
    positions = positions[are_new(positions)]
    if len(positions) < FEWEST_EVENTS:
        return None
    return HeldOut(positions, events.histories(positions, _LONGEST_HISTORY), one_each(events.stream[positions]))


def by_neighbors(held_out: HeldOut, table: Pairs, info: RecommenderInfo) -> Array:
    """Score item-kNN, which is a table of pairs and nothing else."""
    found = []
    for part in batches(held_out.histories.size, _HISTORIES_AT_ONCE):
        paired, _ = pair_scores(table, *read_histories(held_out.histories.take(part), info))
        found.append(Candidates.of_pairs(paired, part.stop - part.start, 0).best(K, 1).rows)
    return hits_and_gains(np.concatenate(found), held_out.targets)


def choose_recency(held_out: HeldOut, table: Pairs, info: RecommenderInfo) -> tuple[float, Array]:
    """Find how fast the items of a history should fade, by item-kNN, whose scores at that rate are given too.

    Order is only taken to matter if that is clearly better, and then the usual rate stays unless another is too.
    """
    scores = {rate: by_neighbors(held_out, table, info.model_copy(update={"recency": rate})) for rate in _RECENCIES}
    best = _choose(scores, (0.0, USUAL_RECENCY))
    return best, scores[best]


def _choose(scores: dict[float, Array], preferred: tuple[float, ...]) -> float:
    """Give the setting with the best nDCG, or the first of the preferred ones that is not clearly worse."""
    best = max(scores, key=lambda setting: scores[setting][:, -1].mean())
    for setting in preferred:
        gains = scores[best][:, -1] - scores[setting][:, -1]
        if gains.mean() <= _CLEAR_GAIN * gains.std() / np.sqrt(len(gains)):
            return setting
    return best


def validate(held_out: HeldOut, recommender: Recommender, given_weight: float | None) -> dict[str, Any]:
    """Choose the weight of pairs, unless it is given, and score the model and its two parts."""
    weights = _PAIR_WEIGHTS if given_weight is None else (given_weight,)
    found: dict[float, list[Ints]] = {weight: [] for weight in (*weights, 0.0, 1.0)}
    for candidates in recommender.candidates(held_out.histories, K):
        for weight, own in found.items():
            own.append(candidates.best(K, weight).rows)
    scores = {weight: hits_and_gains(np.concatenate(own), held_out.targets) for weight, own in found.items()}
    best = _choose({weight: scores[weight] for weight in weights}, (_LIGHT_WEIGHT,) if given_weight is None else ())
    scored = {weight: figures(scores[weight]) for weight in (best, 0.0, 1.0)}
    return {
        "score": scored[best]["hit_rate"],
        **scored[best],
        "k": K,
        "predictions": held_out.targets.size,
        "pair_weight": best,
        "vectors": scored[0.0],
        "pairs": scored[1.0],
    }


def by_popularity(held_out: HeldOut, counts: Ints, repeats: bool) -> Array:
    """Score the items that are commonest without the held-out events."""
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    histories = Bags(ranks[held_out.histories.rows], held_out.histories.offsets)
    return hits_and_gains(most_popular(histories, K, len(counts), repeats), one_each(ranks[held_out.targets.rows]))
