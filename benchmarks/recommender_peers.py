"""The simple recommenders that people use. Each is tuned on the items before the held-out ones."""

from itertools import product

import numpy as np
import scipy.linalg
import scipy.sparse
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from benchmarks.harness import timed
from benchmarks.histories import hit_rate
from nearword.arrays import batches, top_columns

TUNING_SESSIONS = 5000
# The power by which a history's items fade, and how many of them count.
HISTORY_WEIGHTS = [(0, None), (0, 5), (0.5, None), (1, None), (1, 5), (2, None)]


class Training:
    def __init__(self, log):
        self.sessions = log.earlier().sessions
        self.items = np.array(list(dict.fromkeys(item for items in self.sessions for item in items)))
        self.rows = {item: row for row, item in enumerate(self.items.tolist())}
        self.matrix = self.weighted(self.sessions)
        self.counts = np.asarray(self.matrix.sum(axis=0)).ravel()

    def weighted(self, histories, recency=0, longest=None):
        counted = [items[::-1][:longest] for items in histories]
        weights = np.concatenate([np.arange(1.0, len(items) + 1) ** -recency for items in counted]).astype(np.float32)
        columns = [self.rows[item] for items in counted for item in items]
        offsets = np.cumsum([0, *map(len, counted)])
        return scipy.sparse.csr_matrix((weights, columns, offsets), (len(counted), len(self.items)))

    def recommend(self, score, histories, *weighting):
        found = []
        for part in batches(len(histories), 1000):
            scores = np.array(score(self.weighted(histories[part], *weighting)))
            scores[self.weighted(histories[part]).nonzero()] = -np.inf
            found += self.items[top_columns(scores, 10)].tolist()
        return found


def most_popular(training):
    return lambda histories: np.tile(training.counts, (histories.shape[0], 1))


def _by_table(together, counts, power, neighbors):
    table = together.toarray()
    np.fill_diagonal(table, 0)
    table *= counts[:, None] ** (power - 1)
    table *= counts**-power
    table[table < np.partition(table, -neighbors, axis=1)[:, -neighbors, None]] = 0
    table = scipy.sparse.csr_matrix(table)
    return lambda histories: (histories @ table).toarray()


def item_knn(training, power, neighbors):
    return _by_table(training.matrix.T @ training.matrix, training.counts, power, neighbors)


def windowed_cooccurrence(training, power, window):
    rows = np.array([training.rows.get(item, -1) for items in training.sessions for item in [*items, *[None] * window]])
    pairs = np.concatenate([np.stack([rows[:-step], rows[step:]]) for step in range(1, window + 1)], axis=1)
    pairs = pairs[:, (pairs >= 0).all(axis=0)]
    together = scipy.sparse.csr_matrix((np.ones(pairs.shape[1], np.float32), pairs), (len(training.items),) * 2)
    return _by_table(together + together.T, training.counts, power, 500)


def ease(training, penalty):
    """In single precision and by Cholesky's factors, which is several times as fast as np.linalg.inv."""
    gram = (training.matrix.T @ training.matrix).toarray()
    gram[np.diag_indices(len(gram))] += penalty
    inverse = scipy.linalg.inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
    weights = np.ascontiguousarray(inverse / -np.diag(inverse))
    np.fill_diagonal(weights, 0)
    return lambda histories: histories @ weights


def fit_als(training, factors, alpha):
    with threadpool_limits(1, "blas"):  # as implicit asks
        model = AlternatingLeastSquares(factors, regularization=10, alpha=alpha, random_state=0)
        model.fit(training.matrix, show_progress=False)
    return model


def als(training, **settings):
    model = fit_als(training, **settings)

    def score(histories):
        with threadpool_limits(1, "blas"):
            users = model.recalculate_user(np.arange(histories.shape[0]), histories)
        return users @ model.item_factors.T

    return score


PEERS = {
    "Most popular": (most_popular, {}),
    "Item-kNN": (item_knn, {"power": [0.25, 0.5], "neighbors": [20, 200]}),
    "Windowed co-occurrence": (windowed_cooccurrence, {"power": [0.25, 0.5], "window": [3, 10]}),
    "EASE": (ease, {"penalty": [30, 100, 300]}),
    "ALS": (als, {"factors": [64, 256], "alpha": [3, 30]}),
}


def tuned(log, fit, grid):
    """Give a peer's hit rate, its settings, and the seconds of one fit."""
    training = Training(log.earlier())
    histories, targets = (own[:: 1 + len(own) // TUNING_SESSIONS] for own in log.earlier().scored())
    trials = []
    for values in product(*grid.values()):
        settings = dict(zip(grid, values, strict=True))
        score = fit(training, **settings)
        for weighting in HISTORY_WEIGHTS:
            trials.append((hit_rate(training.recommend(score, histories, *weighting), targets), settings, weighting))
    _, settings, weighting = max(trials, key=lambda trial: trial[0])
    training = Training(log)
    seconds, score = timed(fit, training, **settings)
    histories, targets = log.scored()
    return hit_rate(training.recommend(score, histories, *weighting), targets), settings, seconds
