"""The contrastive objective: of all the targets in a batch, a query should be nearest to its own, and the reverse.

Each side is a weighted bag of one matrix's rows. Nearness is the cosine, the loss is that of a softmax, and the
rows move by AdaGrad. A model says only what its batches are.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearword.arrays import Flags, Floats, norms_of
from nearword.bags import Bags
from workers.training.kernels.bags import adagrad, gather
from workers.training.kernels.rows import padded_matrix
from workers.training.loop import Objective, Step, Tally

_SHORTEST = np.float32(1e-9)


class Side(NamedTuple):
    bags: Bags
    weights: Floats  # of each entry


class Batch(NamedTuple):
    """Query i belongs with target i."""

    queries: Side
    targets: Side
    not_rivals: Flags | None = None  # [query, target]: other targets that are known to suit the query too


def contrast(
    queries: Floats, targets: Floats, temperature: float, not_rivals: Flags | None
) -> tuple[float, Floats, Floats]:
    """Give the summed loss of some pairs of vectors, and its gradient for each side, times the temperature."""
    lengths = [np.maximum(norms_of(side), _SHORTEST)[:, None] for side in (queries, targets)]
    units = [queries / lengths[0], targets / lengths[1]]
    weights = np.exp((units[0] @ units[1].T - 1) / np.float32(temperature))
    own = np.diag_indices(len(weights))
    own_weights = weights[own]
    if not_rivals is not None:
        weights[not_rivals] = 0
        weights[own] = own_weights
    by_query = weights.sum(axis=1)
    by_target = weights.sum(axis=0)
    loss = float(np.log(by_query / own_weights).sum() + np.log(by_target / own_weights).sum()) / 2
    slopes = weights * (0.5 / by_query[:, None] + 0.5 / by_target)
    slopes[own] -= 1
    pulls = [slopes @ units[1], slopes.T @ units[0]]
    first, second = (
        (pull - unit * np.einsum("ij,ij->i", unit, pull)[:, None]) / length
        for pull, unit, length in zip(pulls, units, lengths, strict=True)
    )
    return loss, first, second


class Contrastive(Objective):
    def __init__(self, vectors: Floats, temperature: float) -> None:
        """Train some padded rows in place."""
        self.vectors = vectors
        self.temperature = temperature
        self.history = np.zeros(len(vectors), np.float32)
        self.state = {"vectors": vectors, "history": self.history}
        self.chance_loss = 2 / temperature  # at the worst, since cosines are bounded

    @abstractmethod
    def batches(self, step: Step) -> Iterator[Batch]:
        """Yield a chunk's batches."""

    def train_chunk(self, step: Step) -> Tally:
        loss = 0.0
        pairs = 0
        entries = 0
        for batch in self.batches(step):
            sides = batch.queries, batch.targets
            queries, targets = map(self._sum, sides)
            own_loss, *gradients = contrast(queries, targets, self.temperature, batch.not_rivals)
            for side, gradient in zip(sides, gradients, strict=True):
                adagrad(self.vectors, self.history, side.bags, side.weights, gradient, step.rate)
                entries += len(side.weights)
            loss += own_loss
            pairs += len(queries)
        return Tally(loss, pairs, entries)

    def _sum(self, side: Side) -> Floats:
        sums = padded_matrix(side.bags.size, self.vectors.shape[1])
        gather(self.vectors, side.bags, side.weights, sums)
        return sums
