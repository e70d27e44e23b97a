"""The contrastive objective: of all the targets in a batch, a query should be nearest to its own.

Each side is a weighted bag of one matrix's rows. Nearness is the cosine, the loss is that of a softmax, and the
rows move by AdaGrad. A model says only what its batches are.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Flags, Floats, Ints, norms_of
from nearword.bags import Bags
from workers.training.kernels.bags import adagrad, gather, scatter
from workers.training.kernels.rows import padded_matrix
from workers.training.loop import Objective, Step, Tally

_SHORTEST = np.float32(1e-9)


class Side(NamedTuple):
    bags: Bags
    weights: Floats  # of each entry
    parts: Side | None = None  # if the entries stand for its bags, and not for rows of the matrix


class Drawn(NamedTuple):
    """Targets that are a sample of all there are. They do not look for their queries."""

    answers: Ints  # each query's own target
    chances: (
        Floats  # that each target had of being there. One that is seldom drawn stands for many (the log-Q correction)
    )


class Batch(NamedTuple):
    """Query i and target i should find each other, unless the targets are drawn."""

    queries: Side
    targets: Side
    not_rivals: Flags | None = None  # [query, target]: other targets that are known to suit the query too
    drawn: Drawn | None = None


def contrast(
    queries: Floats, targets: Floats, temperature: float, not_rivals: Flags | None, drawn: Drawn | None = None
) -> tuple[float, Floats, Floats]:
    """Give the summed loss of some pairs of vectors, and its gradient for each side, times the temperature."""
    lengths = [np.maximum(norms_of(side), _SHORTEST)[:, None] for side in (queries, targets)]
    units = [queries / lengths[0], targets / lengths[1]]
    weights = (units[0] / np.float32(temperature)) @ units[1].T
    np.exp(weights, out=weights)
    if drawn:
        weights *= 1 / drawn.chances
    own = np.arange(len(queries)), drawn.answers if drawn else np.arange(len(queries))
    own_weights = weights[own]
    if not_rivals is not None:
        weights[not_rivals] = 0
        weights[own] = own_weights
    by_query = weights.sum(axis=1)
    loss = float(np.log(by_query / own_weights).sum())
    shares = 1 / by_query[:, None]
    if not drawn:
        by_target = weights.sum(axis=0)
        loss = (loss + float(np.log(by_target / own_weights).sum())) / 2
        shares = (shares + 1 / by_target) / 2
    slopes = np.multiply(weights, shares, out=weights)
    slopes[own] -= 1
    pulls: list[Array] = [slopes @ units[1], slopes.T @ units[0]]
    for pull, unit, length in zip(pulls, units, lengths, strict=True):
        unit *= np.einsum("ij,ij->i", unit, pull)[:, None]
        pull -= unit
        pull /= length
    return loss, pulls[0], pulls[1]


def sums_of(matrix: Floats, side: Side) -> Floats:
    """Give the vector of each of a side's bags."""
    sums = padded_matrix(side.bags.size, matrix.shape[1])
    gather(sums_of(matrix, side.parts) if side.parts else matrix, side.bags, side.weights, sums)
    return sums


class Contrastive(Objective):
    def __init__(self, vectors: Floats, temperature: float, history: Floats | None = None) -> None:
        """Train some padded rows in place. `history` is AdaGrad's, from an earlier run."""
        self.vectors = vectors
        self.temperature = temperature
        self.history = np.zeros(len(vectors), np.float32) if history is None else history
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
            queries, targets = (sums_of(self.vectors, side) for side in sides)
            own_loss, *gradients = contrast(queries, targets, self.temperature, batch.not_rivals, batch.drawn)
            for side, gradient in zip(sides, gradients, strict=True):
                self._descend(side, gradient, step.rate)
                entries += len(side.weights)
            loss += own_loss
            pairs += len(queries)
        return Tally(loss, pairs, entries)

    def _descend(self, side: Side, gradients: Floats, rate: float) -> None:
        if side.parts:
            by_part = padded_matrix(side.parts.bags.size, self.vectors.shape[1])
            scatter(by_part, side.bags, side.weights, gradients)
            self._descend(side.parts, by_part, rate)
        else:
            adagrad(self.vectors, self.history, side.bags, side.weights, gradients, rate)
