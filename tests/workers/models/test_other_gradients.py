"""Each objective's gradients against finite differences of the forward pass that queries use."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nearword.bags import Bags
from nearword.models.inference.classifier import label_probabilities, label_scores, pooling_weights
from nearword.models.inference.pooling import adjacent_pairs, sum_tanh_pairs
from nearword.models.inference.window_scorer import NO_WORD, score_windows
from tests.workers.models.differences import finite_differences
from workers.models.bilingual import objective as bilingual
from workers.models.classifier.corpus import Labelled
from workers.models.classifier.objective import Classifier
from workers.models.cw import CollobertWeston, CollobertWestonConfig
from workers.models.word_level.config import WindowData
from workers.training.kernels.rows import padded_copy

DIM = 3
TEXTS = Bags(np.array([0, 1, 1, 2, 3, 4, 0, 5, 2, 4]), np.array([0, 3, 4, 8, 10]))


def summed(rows, gradients, words=6):
    total = np.zeros((words, DIM))
    np.add.at(total, rows, gradients[:, :DIM])
    return total


def test_collobert_weston():
    config = CollobertWestonConfig(
        dim=DIM,
        window=1,
        sample=0,
        negative=3,
        ns_exponent=1,
        min_count=1,
        epochs=1,
        learning_rate=1,
        freeze=False,
        seed=1,
        threads=1,
        hidden=5,
    )
    counts = np.ones(6, int)
    corpus = SimpleNamespace(
        words=list("abcdef"),
        counts=counts,
        parent_rows=-counts,
        rows=np.arange(6, dtype=np.int32),
        file=SimpleNamespace(length=9),
    )
    objective = CollobertWeston(config, WindowData(corpus, None))
    objective.vectors *= 40  # so that some hidden units saturate, and some margins are met
    objective.network *= 2
    rows = np.array([[NO_WORD, 0, 1], [0, 1, 1], [2, 3, NO_WORD]], np.int32)
    corruptions = np.array([[4, 1, 5]], np.int32)
    vectors = objective.vectors[:, :DIM].astype(float)
    network = [head.astype(float) for head in objective.heads().values()]

    def loss():
        real = score_windows(vectors, rows, *network)
        total = 0
        for word in corruptions[0]:
            corrupt = score_windows(vectors, np.where([False, True, False], word, rows), *network)
            total += ((1 - real + corrupt).clip(0) * (rows[:, 1] != word)).sum()
        return total

    found = objective.gradients(rows, corruptions)
    present = rows.ravel() != NO_WORD
    assert found.loss == pytest.approx(loss(), rel=1e-5)
    ours = summed(rows.ravel()[present], found.windows[present]) + summed(corruptions.ravel(), found.corruptions)
    assert_allclose(ours, finite_differences(loss, vectors), atol=1e-4)
    objective.network = found.network  # to read the gradient in the heads' layout
    for gradient, array in zip(objective.heads().values(), network, strict=True):
        assert_allclose(gradient, finite_differences(loss, array), atol=1e-4)


@pytest.mark.parametrize("multi_label", [False, True])
def test_classifier(multi_label):
    random = np.random.default_rng(0)
    labels = (
        Bags(np.array([0, 2, 1, 1, 0]), np.array([0, 2, 3, 4, 5]))
        if multi_label
        else Bags(np.array([0, 2, 1, 1]), np.arange(5))
    )
    vectors = random.normal(size=(6, DIM))
    importance = random.uniform(1, 2, 6).astype(np.float32)
    objective = Classifier(
        Labelled(TEXTS, labels), padded_copy(vectors), np.zeros(6, bool), importance, DIM, 3, multi_label, seed=1
    )
    weights = objective.label_weights[:, :DIM].astype(float)
    bias = objective.label_bias.astype(float)
    is_true = np.zeros((4, 3), bool)
    is_true[labels.owners(), labels.rows] = True

    def loss():
        chances = label_probabilities(
            label_scores(TEXTS.sum(vectors, pooling_weights(TEXTS, importance)), weights, bias), multi_label
        )
        return -np.log(chances[is_true]).sum() - multi_label * np.log(1 - chances[~is_true]).sum()

    pooled, shares = objective.pool(TEXTS)
    found = objective.gradients(pooled, labels)
    assert found.loss == pytest.approx(loss(), rel=1e-5)
    assert_allclose(
        summed(TEXTS.rows, TEXTS.spread(found.pooled) * shares[:, None]), finite_differences(loss, vectors), atol=1e-5
    )
    assert_allclose(found.label_weights[:, :DIM], finite_differences(loss, weights), atol=1e-5)
    assert_allclose(found.label_bias, finite_differences(loss, bias), atol=1e-5)


@pytest.mark.parametrize("bigram", [False, True])
def test_bilingual(bigram):
    sides = [TEXTS, Bags(TEXTS.rows[::-1].copy(), np.array([0, 1, 5, 7, 10]))]
    matrices = list(np.random.default_rng(0).normal(0, 0.5, (2, 6, DIM)))
    objective = bilingual.Bilingual(sides, [6, 6], DIM, bigram, seed=1)
    objective.vectors = list(map(padded_copy, matrices))

    def loss():
        sentences = [
            sum_tanh_pairs(m, adjacent_pairs(s))[0] if bigram else s.sum(m)
            for m, s in zip(matrices, sides, strict=True)
        ]
        first, second = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in sentences)
        cosines = first @ second.T
        others = ~np.eye(4, dtype=bool)
        return sum((bilingual.MARGIN + c - np.diag(c)[:, None]).clip(0)[others].sum() for c in (cosines, cosines.T)) / 3

    composed = [objective.compose(side, sides[side]) for side in (0, 1)]
    reported, gradients = objective.gradients(composed)
    assert reported == pytest.approx(loss(), rel=1e-5)
    for side, gradient, matrix in zip(composed, gradients, matrices, strict=True):
        assert_allclose(summed(side.rows.rows, side.rows.spread(gradient)), finite_differences(loss, matrix), atol=1e-4)
