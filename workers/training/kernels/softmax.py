"""The full softmax, P(o|h) = exp(u_o.h) / sum_w exp(u_w.h), as three BLAS products a batch.

h is the mean of a bag of input rows. Its gradient is the observed u_o minus the expected one.
"""

import math
import threading

import numpy as np

from nearword.arrays import Array, Flags, Floats, batches
from nearword.bags import Bags
from workers.training.kernels.bags import gather, ones, scatter
from workers.training.kernels.compiler import kernel
from workers.training.kernels.functions import exp
from workers.training.kernels.rows import add_row, padded_matrix, row_address
from workers.training.kernels.simd import VECTOR_BYTES, clip, load, splat, store

_BATCH = 256
_SCORE_LIMIT = 60.0  # exp of this, summed over any vocabulary, still fits a float32
# A batch sums many gradients into the rows of common words, which plain SGD would have taken one by
# one. Their step is cut back where rate * the trace of their Hessian passes this.
_MAX_CURVATURE = 1.0
_MAX_INPUT_STEP = 0.3  # the same for an input row, as rate * the predictions that it took part in


class FullSoftmax:
    def __init__(self, context_vectors: Floats, dim: int) -> None:
        self._outputs = context_vectors
        self._dim = dim
        self._batch = min(_BATCH, max(1, len(context_vectors) // 16))
        self._buffers = threading.local()
        self.chance_loss = math.log(len(context_vectors) + 1)
        self.heads: dict[str, Array] = {}

    def descend(self, inputs: Floats, frozen: Flags, sources: Bags, targets: Bags, rate: float) -> float:
        """Take SGD steps, a batch at a time.

        Source bag i predicts each word of target bag i. Returns the summed loss.
        """
        parts = batches(sources.size, self._batch)
        return sum(self.step(inputs, frozen, sources.take(p), targets.take(p), rate) for p in parts)

    def step(self, inputs: Floats, frozen: Flags, sources: Bags, targets: Bags, rate: float) -> float:
        outputs = self._outputs
        dim = self._dim
        size = sources.size
        if not hasattr(self._buffers, "scores") or self._buffers.scores.shape[1] < size:
            self._buffers.scores = padded_matrix(len(outputs), size)  # BLAS fills it fastest this way round
            self._buffers.changes = padded_matrix(len(outputs), dim + 1)
        counts = targets.lengths.astype(np.float32)
        hidden = padded_matrix(size, dim)
        observed = padded_matrix(size, dim)
        gather(inputs, sources, sources.spread(1 / sources.lengths.astype(np.float32)), hidden)
        gather(outputs, targets, ones(targets), observed)

        scores = self._buffers.scores
        totals = padded_matrix(1, self._buffers.scores.shape[1])
        weights = scores[:, :size]
        sums = totals[0, :size]
        np.matmul(outputs[:, :dim], hidden[:, :dim].T, out=weights)
        _exponentiate(scores, totals)
        loss = float(counts @ np.log(sums) - np.vdot(hidden, observed))
        shares = (counts / sums)[:, None]  # turns weights into expected counts

        observed[:, :dim] -= shares * (weights.T @ outputs[:, :dim])
        # One more column gives each output row's curvature in the same product.
        extended = shares * np.column_stack([hidden[:, :dim], np.square(hidden).sum(axis=1)])
        changes = self._buffers.changes
        np.matmul(weights, extended, out=changes[:, : dim + 1])
        rates = rate / np.maximum(1, rate / _MAX_CURVATURE * changes[:, dim])
        changes[:, dim] = 0
        _move_outputs(outputs, changes, rates, targets, hidden)
        _, same = np.unique(sources.rows, return_inverse=True)
        predictions = np.bincount(same, sources.spread(counts / sources.lengths))[same]
        input_rates = rate / np.maximum(1, rate * predictions / _MAX_INPUT_STEP) * ~frozen[sources.rows]
        scatter(inputs, sources, input_rates.astype(np.float32), observed)
        return loss


@kernel
def _exponentiate(scores: Floats, totals: Floats) -> None:
    """Exponentiate the scores in place, and add every row to `totals`."""
    for row in range(len(scores)):
        for offset in range(0, scores.strides[0], VECTOR_BYTES):
            address = row_address(scores, row) + offset
            total = row_address(totals, 0) + offset
            weight = exp(clip(load(address), splat(-_SCORE_LIMIT), splat(_SCORE_LIMIT)))
            store(address, weight)
            store(total, load(total) + weight)


@kernel
def _move_outputs(outputs: Floats, expected: Floats, rates: Floats, targets: Bags, hidden: Floats) -> None:
    row_bytes = outputs.strides[0]
    for word in range(len(outputs)):
        add_row(row_address(outputs, word), row_address(expected, word), -rates[word], row_bytes)
    for bag in range(len(hidden)):
        for word in targets.rows[targets.offsets[bag] : targets.offsets[bag + 1]]:
            add_row(row_address(outputs, word), row_address(hidden, bag), rates[word], row_bytes)
