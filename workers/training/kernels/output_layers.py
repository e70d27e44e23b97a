"""The output rows that a predicted word is scored against: sampled negatives, or a tree path."""

import math
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ints
from workers.training.kernels.compiler import Integer, inlined, kernel
from workers.training.kernels.hot_rows import own_row_address
from workers.training.kernels.logistic import Minibatch, pad_outputs, set_shared_sign, set_sign
from workers.training.kernels.rows import bytes_per_row, prefetch_row
from workers.training.kernels.sampling import alias_table, draw

_NO_IDS = np.empty(0, np.int32)
_USES_PER_DRAW = 8
_CACHED_WORDS = 5_000
SPARE_DRAWS = 3  # kernels prefetch this many draws past the last one that they use


class Outputs(NamedTuple):
    """An output layer as a kernel sees it, for one chunk."""

    matrix: Floats
    hot: Floats  # this thread's copy of the first rows, which are the busiest
    negative: int  # negatives in each draw; 0 for a tree
    negatives: Ints  # one draw after another
    path_offsets: Ints  # word w's path is paths[path_offsets[w]:path_offsets[w + 1]]
    paths: Ints  # 2 * node + (1 if the path takes the branch of probability sigmoid(u.v))


class NegativeSampling:
    def __init__(self, counts: Array, negative: int, exponent: float, window_span: int = 1) -> None:
        weights = np.where(counts > 0, np.maximum(counts, 1e-3) ** exponent, 0)
        self._table = alias_table(weights)
        self._negative = negative
        self._window_span = window_span
        self.max_outputs = negative + 1
        self.chance_loss = self.max_outputs * math.log(2)
        self.heads: dict[str, Array] = {}
        self._shares = weights / weights.sum()

    def uses(self, positions: Array) -> Array:
        """Estimate how often each row is updated, given how often each word is predicted."""
        return positions + self._negative * positions.sum() * self._shares  # type: ignore[no-any-return]

    def draw(self, count: int, seed: int) -> Ints:
        drawn = np.empty(count * self._negative, np.int32)
        draw(self._table, seed ^ 0x5EED5EED5EED, drawn)
        return drawn

    def outputs(self, matrix: Floats, hot: Floats, draws: int, seed: int) -> Outputs:
        """Prepare the layer, with its draws, for one chunk.

        Fetching a large vocabulary's rows costs more than training them, so a draw comes back a few times while its
        rows are in the cache. It does so a window's span later: each input still meets new negatives.
        """
        times = _USES_PER_DRAW if len(matrix) > _CACHED_WORDS else 1
        runs = -(-(draws + SPARE_DRAWS) // (times * self._window_span))
        drawn = self.draw(runs * self._window_span, seed).reshape(runs, 1, -1)
        return Outputs(matrix, hot, self._negative, drawn.repeat(times, axis=1).ravel(), _NO_IDS, _NO_IDS)


class HuffmanTree:
    def __init__(self, counts: Ints) -> None:
        """Build the tree. `counts` must be in falling order. Node 0 is the root; children follow their parent."""
        words = len(counts)
        weights = np.concatenate([np.maximum(counts, 1), np.zeros(words - 1, np.int64)])
        # For each word, then each node: 2 * its parent + the branch that leads to it.
        links = np.full(2 * words - 1, -1, np.int32)
        _merge_rarest(weights, links, words)
        steps = []
        owners = []
        below = links[:words]
        alive = np.arange(words)
        while (alive := alive[below >= 0]).size:
            steps.append(below := below[below >= 0])
            owners.append(alive)
            below = links[words + (below >> 1)]
        owner = np.concatenate([_NO_IDS, *owners])
        self._paths = np.concatenate([_NO_IDS, *steps])[np.argsort(owner, kind="stable")]
        lengths = np.bincount(owner, minlength=words)
        self._offsets = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
        self.max_outputs = max(1, int(lengths.max()))
        self.chance_loss = self.max_outputs * math.log(2)
        self.heads: dict[str, Array] = {"tree_links": links}

    def uses(self, positions: Array) -> Array:
        return np.bincount(self._paths >> 1, np.repeat(positions, np.diff(self._offsets)), len(positions))

    def outputs(self, matrix: Floats, hot: Floats, draws: int, seed: int) -> Outputs:
        return Outputs(matrix, hot, 0, _NO_IDS, self._offsets, self._paths)


@kernel
def _merge_rarest(weights: Ints, links: Ints, words: int) -> None:
    """Build the tree by Huffman's method, with two queues: the words, and the nodes in the order of their making."""
    word = words - 1
    waiting = 2 * words - 2
    for node in range(words - 2, -1, -1):
        for branch in range(2):
            if waiting == words + node or (word >= 0 and weights[word] <= weights[waiting]):
                child = word
                word = word - 1
            else:
                child = waiting
                waiting = waiting - 1
            weights[words + node] += weights[child]
            links[child] = 2 * node + branch


@inlined
def output_address(outputs: Outputs, row: int) -> Integer:
    return own_row_address(outputs.matrix, outputs.hot, row)


@inlined
def use_path(batch: Minibatch, outputs: Outputs, word: int) -> int:
    """Make the word's path the batch's outputs. Returns the number of tiles."""
    start = outputs.path_offsets[word]
    length = outputs.path_offsets[word + 1] - start
    for position in range(length):
        step = outputs.paths[start + position]
        batch.outputs[position] = output_address(outputs, step >> 1)
        set_shared_sign(batch, position, 2 * (step & 1) - 1)
    return pad_outputs(batch, length)


@inlined
def prefetch_path(outputs: Outputs, word: int) -> None:
    """Prefetch only the nodes near the leaf: those near the root are always in the cache."""
    start = outputs.path_offsets[word]
    for at in range(start, outputs.path_offsets[word + 1] - 8):
        prefetch_row(output_address(outputs, outputs.paths[at] >> 1), bytes_per_row(outputs.matrix))


@inlined
def use_negatives(batch: Minibatch, outputs: Outputs, draw: int) -> None:
    """Make a draw's words the batch's outputs after the first, and prefetch a later draw's."""
    for k in range(outputs.negative):
        at = np.uint64(draw * outputs.negative + k)
        batch.outputs[np.uint64(1 + k)] = output_address(outputs, outputs.negatives[at])
        coming = outputs.negatives[at + np.uint64(2 * outputs.negative)]
        prefetch_row(output_address(outputs, coming), bytes_per_row(outputs.matrix))


@inlined
def sign_negatives(batch: Minibatch, outputs: Outputs, count: int, are_stale: bool, own: bool) -> bool:
    """Give the word to predict the sign +1 and its negatives -1, but leave out a negative that is that word.

    Such a clash is rare, so the signs are mostly left as they were. Returns whether the next step must set them again.
    With `own`, which must be a constant, each of `count` inputs predicts its own word. Without it, `count` is 1.
    """
    targets = batch.own_outputs if own else batch.outputs
    clashes = False
    for i in range(count):
        for k in range(1, outputs.negative + 1):
            clashes |= batch.outputs[k] == targets[i]
    if clashes or are_stale:
        for i in range(count):
            for k in range(outputs.negative + 1):
                sign = 1.0 if k == 0 else 0.0 if batch.outputs[k] == targets[i] else -1.0
                if own:
                    set_sign(batch, i, k, sign)
                else:
                    set_shared_sign(batch, k, sign)
    return clashes
