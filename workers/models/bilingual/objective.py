"""Bilingual vectors from translated sentences (Hermann and Blunsom 2014).

A sentence should be nearer to its translation, by a margin, than to the other sentences of its
batch, in both directions. Nearness is the cosine, which is also what queries use.
"""

import math
from typing import NamedTuple

import numpy as np

from nearword.arrays import Floats, norms_of, top_columns
from nearword.bags import Bags
from nearword.models.inference.pooling import adjacent_pairs, sum_tanh_pairs
from workers.training.kernels.bags import adagrad, gather, ones
from workers.training.kernels.rows import padded_matrix, random_rows
from workers.training.loop import EpochShuffle, Objective, Step, Tally

MARGIN = 0.5
_DROPOUT = 0.2
_BATCH = 512
_SCALE = 1.0  # longer than a first step, or each language would start out as a few clumps
RIVALS = 8  # only the nearest wrong sentences of a batch push


class Composed(NamedTuple):
    sentences: Floats
    rows: Bags
    pairs: tuple[Floats, Bags] | None  # for the bigram composition: each pair's tanh, and the sentences' pairs


class Bilingual(Objective):
    def __init__(self, sides: list[Bags], sizes: list[int], dim: int, bigram: bool, seed: int) -> None:
        self.sides = sides
        self.bigram = bigram
        self.vectors = [random_rows(size, dim, _SCALE * dim**-0.5, seed + side) for side, size in enumerate(sizes)]
        self.histories = [np.zeros(size, np.float32) for size in sizes]
        self.state = {f"vectors_{side}": self.vectors[side] for side in (0, 1)}
        self.state |= {f"history_{side}": self.histories[side] for side in (0, 1)}
        self.chunks = math.ceil(sides[0].size / _BATCH)
        self.max_threads = min(8, max(2, self.chunks // 12))
        self.chance_loss = 2 * (MARGIN + 1)
        self.shuffle = EpochShuffle(sides[0].size, self.chunks, seed)

    def compose(self, side: int, words: Bags) -> Composed:
        matrix = self.vectors[side]
        if self.bigram:
            pairs = adjacent_pairs(words)
            sentences, values = sum_tanh_pairs(matrix, pairs)
            return Composed(sentences, Bags(pairs.rows.ravel(), 2 * np.arange(len(values) + 1)), (values, pairs))
        sentences = padded_matrix(words.size, matrix.shape[1])
        gather(matrix, words, ones(words), sentences)
        return Composed(sentences, words, None)

    def gradients(self, composed: list[Composed]) -> tuple[float, list[Floats]]:
        """Compute the loss, and for each side the gradient of each of its `rows`' bags."""
        lengths = [norms_of(side.sentences)[:, None] + np.float32(1e-12) for side in composed]
        units = [side.sentences / length for side, length in zip(composed, lengths, strict=True)]
        cosines = units[0] @ units[1].T
        own = np.arange(len(cosines))
        rivals = min(RIVALS, len(cosines) - 1)
        aligned = cosines[own, own]
        cosines[own, own] = -np.inf
        loss = 0.0
        slopes = np.zeros_like(cosines)
        for scores, slope in ((cosines, slopes), (cosines.T, slopes.T)):
            nearest = own[:, None], top_columns(np.ascontiguousarray(scores), rivals)
            excess = (MARGIN + scores[nearest] - aligned[:, None]).clip(0)
            loss += float(excess.sum()) / rivals
            pushes = (excess > 0) / np.float32(rivals)
            slope[nearest] += pushes
            slope[own, own] -= pushes.sum(axis=1)
        results = []
        for side, unit, length, pull in zip(
            composed, units, lengths, (slopes @ units[1], slopes.T @ units[0]), strict=True
        ):
            gradient = (pull - unit * np.einsum("ij,ij->i", unit, pull)[:, None]) / length
            if side.pairs:
                values, pairs = side.pairs
                gradient = pairs.spread(gradient) * (1 - values * values)
            results.append(gradient)
        return loss, results

    def train_chunk(self, step: Step) -> Tally:
        chosen = self.shuffle.chunk(step)
        random = np.random.default_rng(step.seed)
        composed = []
        tokens = 0
        for side, sentences in enumerate(self.sides):
            words = sentences.take(chosen)
            keep = random.random(len(words.rows)) >= _DROPOUT
            keep |= words.spread(words.where(keep).lengths == 0)  # never a whole sentence
            composed.append(self.compose(side, words.where(keep)))
            tokens += len(words.rows)
        loss, gradients = self.gradients(composed)
        for side, gradient in enumerate(gradients):
            rows = composed[side].rows
            adagrad(self.vectors[side], self.histories[side], rows, ones(rows), gradient, step.rate)
        return Tally(loss, len(chosen), tokens)
