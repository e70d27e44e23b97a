"""The recommender's kernels, against dense algebra."""

import numpy as np
import pytest

from app.readers.field_types import Column
from nearword.bags import Bags, offsets_of
from nearword.models.manifest import RecommenderInfo
from tests.workers.models.differences import finite_differences
from workers.models.recommender import pairs
from workers.models.recommender.cooccurrence import closest_items
from workers.models.recommender.events import Events
from workers.models.recommender.features import find_features
from workers.training.callbacks import Callbacks
from workers.training.contrastive import Side
from workers.training.inputs import LocalInputs
from workers.training.loop import Schedule
from workers.training.sparse import SparseMatrix

ITEMS = 12


class Tokens:
    def __init__(self, sessions):
        self.tokens = np.concatenate([[*(items + 1), 0] for items in sessions])

    def blocks(self):
        return [self.tokens]


@pytest.fixture
def baskets(tmp_path):
    """Events, and the same as a matrix with a row for each session."""
    random = np.random.default_rng(0)
    shares = np.arange(1, ITEMS + 1) / np.arange(1, ITEMS + 1).sum()
    sessions = [random.choice(ITEMS, random.integers(1, 7), replace=False, p=shares) for _ in range(300)]
    events = Events(Tokens(sessions), np.arange(-1, ITEMS, dtype=np.int32), ITEMS, LocalInputs(tmp_path, {}))
    return events, np.array([np.bincount(items, minlength=ITEMS) for items in sessions], float)


def dense(table):
    matrix = np.zeros((ITEMS, ITEMS))
    np.add.at(matrix, (np.arange(ITEMS)[:, None], table.rows), table.weights)
    return matrix


def test_the_closest_items_are_those_of_the_weighted_cosine(baskets):
    events, sessions = baskets
    together = sessions.T @ (sessions / sessions.sum(axis=1, keepdims=True))
    np.fill_diagonal(together, 0)
    scales = (sessions.sum(axis=0) + 1) ** -0.5
    cosines = scales[:, None] * together * scales
    table = closest_items(events, 4, 100, threads=2)
    np.testing.assert_allclose(table.weights, -np.sort(-cosines)[:, :4], rtol=1e-5)
    np.testing.assert_allclose(table.weights, np.take_along_axis(cosines, table.rows, axis=1), rtol=1e-5)


def test_with_every_pair_allowed_the_regression_is_ease(baskets):
    events, sessions = baskets
    events.chunks, events._chunk = 1, len(events.stream)  # a chunk's end may cut a session
    gram = sessions.T @ (sessions / np.sqrt(sessions.sum(axis=1, keepdims=True)))
    inverse = np.linalg.inv(gram + pairs._RIDGE * np.eye(ITEMS))
    ease = np.eye(ITEMS) - inverse / np.diag(inverse)
    table = pairs.fit_pairs(events, RecommenderInfo(), ITEMS - 1, Schedule(300, 0.05, 0, 1), Callbacks())
    np.testing.assert_allclose(dense(table), ease, atol=0.01)
    assert np.abs(ease).max() > 0.1


def test_an_item_with_room_to_spare_never_predicts_itself(baskets):
    events, _ = baskets
    table = pairs.fit_pairs(events, RecommenderInfo(), 2 * ITEMS, Schedule(3, 0.05, 0, 1), Callbacks())
    assert not np.diag(dense(table)).any()


def test_a_step_of_the_regression_follows_its_gradient():
    random = np.random.default_rng(0)
    rows = np.array([np.delete(np.arange(6), item)[random.permutation(5)[:3]] for item in range(6)], np.int32)
    weights = random.normal(size=rows.shape)
    sources, targets = (
        Side(Bags(np.array(own, np.int32), offsets_of(np.array([2]))), np.array([1, 0.5], np.float32))
        for own in ([0, 3], [1, 4])
    )

    def loss():
        matrix = np.zeros((6, 6))
        np.put_along_axis(matrix, rows, weights, axis=1)
        errors = matrix[0] + 0.5 * matrix[3] - [0, 1, 0, 0, 0.5, 0]
        return 0.7 * np.square(errors[[1, 2, 4, 5]]).sum() / 2

    moved = weights.astype(np.float32)
    examples = pairs.Examples(sources, targets, np.array([0.7], np.float32))
    room = np.zeros(6, np.float32)
    pairs.descend(rows, moved, np.full(rows.shape, 1e6, np.float32), room.copy(), examples, True, 1000.0, room)
    np.testing.assert_allclose(weights - moved, finite_differences(loss, weights), atol=1e-4)
    assert not room.any()


def test_features_are_what_items_with_events_share():
    columns = {
        "title": Column("text", ["Red mug", "red PAN", "The mug", "Odd pot", "Old pot"]),
        "price": Column("number", [9.99, 10.5, 250.0, None, 0.5]),
        "stocked": Column("boolean", [True] * 5),
    }
    features = find_features(columns, np.array([True, True, True, False, False]))
    matrix = SparseMatrix(features.of_items, features.weights, len(features.hashes)).dense()
    assert sorted(np.flatnonzero(column).tolist() for column in matrix.T) == [[0, 1], [0, 1], [0, 2]]
    np.testing.assert_allclose(np.linalg.norm(matrix, axis=1), [1, 1, 1, 0, 0], rtol=1e-6)
