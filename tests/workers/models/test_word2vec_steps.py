"""One step of each kernel against a plain statement of its loss's gradient."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nearword.bags import Bags
from nearword.models.inference.contexts import softmax, tree_probabilities
from tests.workers.models.differences import finite_differences, log_sigmoid
from workers.models.cbow import cbow_kernel
from workers.models.skipgram import skipgram_kernel
from workers.models.word_level.input_rows import InputRows
from workers.models.word_level.windows import Windows
from workers.training.kernels.logistic import MAX_INPUTS, Minibatch
from workers.training.kernels.output_layers import HuffmanTree, Outputs
from workers.training.kernels.rows import padded_copy, padded_matrix, with_fixed_width
from workers.training.kernels.simd import LANES
from workers.training.kernels.softmax import FullSoftmax

WORDS = 6  # so few that rows repeat, and negatives equal the target
RATE = 0.1
COUNTS = np.array([40, 20, 9, 5, 2, 1])
NONE = np.empty(0, np.int32)


def loss_of(v, u, predictions):
    """Each prediction is (the input rows to average, the output rows, their signs)."""
    return -sum(
        (log_sigmoid(signs * (u[outputs] @ v[inputs].mean(axis=0))) * abs(signs)).sum()
        for inputs, outputs, signs in predictions
    )


def gradients_of(v, u, predictions, whole_step=False):
    dv = np.zeros_like(v)
    du = np.zeros_like(u)
    for inputs, outputs, signs in predictions:
        hidden = v[inputs].mean(axis=0)
        slopes = -signs / (1 + np.exp(signs * (u[outputs] @ hidden)))
        np.add.at(du, outputs, np.outer(slopes, hidden))
        np.add.at(dv, inputs, slopes @ u[outputs] / (1 if whole_step else len(inputs)))
    return dv, du


class Case:
    def __init__(self, dim, length, negative, positions, seed):
        random = np.random.default_rng(seed)
        self.dim = dim
        self.negative = negative
        self.v, self.u = random.normal(0, dim**-0.25, (2, WORDS, dim))
        self.words = random.integers(WORDS, size=length).astype(np.int32)
        self.negatives = random.integers(WORDS, size=negative * 8).astype(np.int32)
        self.positions = range(length // 3, length // 3 + positions)
        self.negatives[:1] = self.words[self.positions[0]]
        self.tree = HuffmanTree(COUNTS)
        self.windows = Windows(
            self.words,
            np.zeros(length, np.int32),
            np.full(length, length, np.int32),
            self.positions[0],
            self.positions.stop,
        )

    def outputs_of(self, word):
        if self.negative:
            drawn = self.negatives[: self.negative]
            return np.array([word, *drawn]), np.array([1, *np.where(drawn == word, 0, -1)])
        links = self.tree.heads["tree_links"]
        path = []
        link = links[word]
        while link >= 0:
            path.append(link)
            link = links[WORDS + link // 2]
        return np.array(path) // 2, 2 * (np.array(path) % 2) - 1

    def run(self, kernel, *scratch, frozen=(), typed=np.asarray):
        v = padded_copy(self.v)
        u = padded_copy(self.u)
        hot_v = padded_copy(v[:2])
        hot_u = padded_copy(u[:3])  # a thread's own copies
        layer = (
            Outputs(typed(u), hot_u, self.negative, self.negatives, NONE, NONE)
            if self.negative
            else self.tree.outputs(typed(u), hot_u, 0, 0)
        )
        batch = Minibatch.allocate(self.dim, self.negative + WORDS)
        batch = batch._replace(saved_inputs=typed(batch.saved_inputs))
        kernel(
            batch,
            *scratch,
            InputRows(typed(v), hot_v, self.words, np.isin(np.arange(WORDS), frozen)),
            layer,
            self.windows,
            RATE,
        )
        v[:2] = hot_v
        u[:3] = hot_u
        assert not v[:, self.dim :].any() and not u[:, self.dim :].any()
        return v[:, : self.dim], u[:, : self.dim], batch.total_loss()


@pytest.mark.parametrize("negative", [0, 4])
def test_the_statement_agrees_with_finite_differences(negative):
    case = Case(3, 6, negative, 1, seed=0)
    predictions = [([1, 1, 2], *case.outputs_of(2)), ([4], *case.outputs_of(0))]
    for array, gradient in zip((case.v, case.u), gradients_of(case.v, case.u, predictions), strict=True):
        assert_allclose(gradient, finite_differences(lambda: loss_of(case.v, case.u, predictions), array), atol=1e-7)


SHAPES = [(1, 2, 1), (7, 4, 5), (17, 11, 6), (100, 7, 5), (33, 13, 15), (301, 30, 2), (9, 6, 0), (250, 20, 0)]


@pytest.mark.parametrize(("dim", "length", "negative"), SHAPES)
def test_skipgram_step(dim, length, negative):
    case = Case(dim, length, negative, 1, seed=dim)
    context = np.delete(case.words, case.positions[0])
    v = case.v
    u = case.u
    loss = 0
    for start in range(0, len(context), MAX_INPUTS):  # a wide window is taken in several steps
        predictions = [
            ([word], *case.outputs_of(case.words[case.positions[0]])) for word in context[start : start + MAX_INPUTS]
        ]
        dv, du = gradients_of(v, u, predictions)
        v, u, loss = v - RATE * dv, u - RATE * du, loss + loss_of(v, u, predictions)
    for ours, expected in zip(
        case.run(skipgram_kernel, typed=with_fixed_width if dim == 100 else np.asarray), (v, u, loss), strict=True
    ):
        assert_allclose(ours, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("dim", "length", "negative"), SHAPES)
@pytest.mark.parametrize("positions", [1, 3, 4])
def test_cbow_step(dim, length, negative, positions):
    positions = positions if negative and length > 5 else 1
    case = Case(dim, length, negative, positions, seed=dim)
    predictions = [(np.delete(case.words, at), *case.outputs_of(case.words[at])) for at in case.positions]
    dv, du = gradients_of(case.v, case.u, predictions, whole_step=True)
    expected = case.v - RATE * dv, case.u - RATE * du, loss_of(case.v, case.u, predictions)
    found = case.run(
        cbow_kernel, padded_matrix(8 if negative else 2, dim), typed=with_fixed_width if dim == 100 else np.asarray
    )
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kernel", [(skipgram_kernel,), (cbow_kernel, padded_matrix(2, 7))])
def test_frozen_rows_do_not_move(kernel):
    case = Case(7, 60, 3, 4, seed=1)
    v, _, _ = case.run(*kernel, frozen=[0, 3])
    assert ((v == case.v.astype(np.float32)).all(axis=1) == [True, False, False, True, False, False]).all()


@pytest.mark.skipif(LANES == 8, reason="this processor's own vectors are narrow")
def test_the_steps_hold_on_narrow_vector_registers(root):
    """This processor's own width is what the other tests ran with."""
    line = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        __file__,
        "-k",
        "_step and not 100 and not narrow and not frozen",
    ]
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    done = subprocess.run(line, env=generic, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_full_softmax_step():
    random = np.random.default_rng(0)
    rate = 0.01
    v, u = random.normal(0, 0.5, (2, 21, 5))
    sources = Bags(np.array([3, 3, 7, 7]), np.array([0, 1, 3, 4]))
    targets = Bags(np.array([1, 1, 20, 3, 0]), np.array([0, 3, 4, 5]))

    def loss():
        return -np.log(softmax(sources.mean(v) @ u.T)[targets.owners(), targets.rows]).sum()

    ours_v = padded_copy(v)
    ours_u = padded_copy(u)
    reported = FullSoftmax(ours_u, 5).step(ours_v, np.zeros(21, bool), sources, targets, rate)
    assert reported == pytest.approx(loss(), rel=1e-5)
    assert_allclose((u - ours_u[:, :5]) / rate, finite_differences(loss, u), atol=1e-4)
    # Each word of a bag takes the whole step of the bag's mean.
    hidden = sources.mean(v)
    steps = finite_differences(lambda: -np.log(softmax(hidden @ u.T)[targets.owners(), targets.rows]).sum(), hidden)
    assert_allclose(((v - ours_v[:, :5]) / rate)[[3, 7]], [steps[0] + steps[1], steps[1] + steps[2]], atol=1e-4)


@pytest.mark.parametrize("words", [1, 2, 3, 50, 1000])
def test_a_tree_is_huffmans_and_its_probabilities_sum_to_one(words):
    import heapq

    random = np.random.default_rng(words)
    counts = np.sort(random.zipf(1.5, words).clip(max=10**6))[::-1].copy()
    tree = HuffmanTree(counts)
    assert tree_probabilities(random.normal(size=words), tree.heads["tree_links"]).sum() == pytest.approx(1)
    heap = sorted(counts.tolist())
    least_cost = 0
    while len(heap) > 1:
        heapq.heappush(heap, merged := heapq.heappop(heap) + heapq.heappop(heap))
        least_cost += merged
    assert tree.uses(counts).sum() == least_cost
