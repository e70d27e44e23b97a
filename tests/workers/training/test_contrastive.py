import numpy as np
import pytest
from scipy.special import log_softmax

from tests.workers.models.differences import finite_differences
from workers.training.contrastive import Drawn, contrast


@pytest.mark.parametrize("share_masked", [0, 0.4])
def test_the_loss_and_its_gradients_agree_with_finite_differences(share_masked):
    random = np.random.default_rng(0)
    queries, targets = random.normal(size=(2, 6, 5))
    masked = random.random((6, 6)) < share_masked
    temperature = 0.3

    def loss():
        first, second = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in (queries, targets))
        scores = np.where(masked & ~np.eye(6, dtype=bool), -np.inf, first @ second.T / temperature)
        return -(np.trace(log_softmax(scores, axis=0)) + np.trace(log_softmax(scores, axis=1))) / 2

    found, *gradients = contrast(queries.astype("f4"), targets.astype("f4"), temperature, masked)
    assert found == pytest.approx(loss(), rel=1e-5)
    for side, gradient in zip((queries, targets), gradients, strict=True):
        np.testing.assert_allclose(gradient / temperature, finite_differences(loss, side), atol=1e-4)


def test_drawn_targets_count_for_those_that_were_not_drawn():
    random = np.random.default_rng(0)
    queries = random.normal(size=(4, 5))
    targets = random.normal(size=(7, 5))
    drawn = Drawn(np.array([2, 0, 2, 6]), random.uniform(0.1, 1, 7).astype("f4"))
    is_own = drawn.answers[:, None] == np.arange(7)
    masked = random.random((4, 7)) < 0.3

    def loss():
        first, second = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in (queries, targets))
        scores = np.where(masked & ~is_own, -np.inf, first @ second.T / 0.3 - np.log(drawn.chances))
        return -log_softmax(scores, axis=1)[is_own].sum()

    found, *gradients = contrast(queries.astype("f4"), targets.astype("f4"), 0.3, masked, drawn)
    assert found == pytest.approx(loss(), rel=1e-5)
    for side, gradient in zip((queries, targets), gradients, strict=True):
        np.testing.assert_allclose(gradient / 0.3, finite_differences(loss, side), atol=1e-4)
