"""CBOW: the mean of a window's vectors predicts the word in its middle (Mikolov et al. 2013).

As in word2vec and gensim, each word of the window takes the whole step of the mean, not its share,
so learning rates mean the same as there. A few positions in a row share their negatives, which
makes them one dense batch and fetches far fewer rows from memory.
"""

import math

import numpy as np

from app.specs.word_models import CbowSpec
from nearword.arrays import Floats, Ints
from nearword.bags import Bags
from workers.models.word_level.config import WindowData
from workers.models.word_level.input_rows import InputRows, input_address, is_frozen
from workers.models.word_level.windows import Windows
from workers.models.word_level.word2vec import Word2Vec
from workers.models.word_level.word2vec_config import Word2VecConfig, resolve_word2vec
from workers.training.callbacks import Callbacks
from workers.training.drafts import Draft
from workers.training.inputs import Inputs
from workers.training.kernels.compiler import inlined, kernel
from workers.training.kernels.logistic import Minibatch, logistic_step, pad_outputs
from workers.training.kernels.output_layers import (
    Outputs,
    output_address,
    prefetch_path,
    sign_negatives,
    use_negatives,
    use_path,
)
from workers.training.kernels.rows import bytes_per_row, padded_matrix, prefetch_row, row_address
from workers.training.kernels.simd import VECTOR_BYTES, load, splat, store, vector_registers
from workers.training.resolved import Resolved

BLOCK = 4
_HELD = 13  # vectors of a row that stay in registers while a window is walked
_MAX_REPEATS_IN_WINDOW = 0.05  # above this, a block would pile too many steps on the same rows
_INPUT_LOOKAHEAD = 16
_OUTPUT_LOOKAHEAD = 8
_USUAL_RATE = 0.035


def resolve(spec: CbowSpec, inputs: Inputs, callbacks: Callbacks) -> Resolved[Word2VecConfig, WindowData]:
    return resolve_word2vec(spec, inputs, callbacks, _USUAL_RATE)


def fit(config: Word2VecConfig, data: WindowData, callbacks: Callbacks) -> Draft:
    return Cbow(config, data).fit(callbacks)


class Cbow(Word2Vec):
    initial_scale = 3.0  # the mean of a window is far shorter than one vector, and starts slowly

    def __init__(self, config: Word2VecConfig, data: WindowData) -> None:
        super().__init__(config, data)
        shares = self.sampler.kept_counts / self.sampler.kept_counts.sum()
        # How often a window holds a given one of its words again.
        self._repeats = 2 * config.window * float(np.square(shares).sum())
        self._block = BLOCK if config.loss == "negative" and self._repeats < _MAX_REPEATS_IN_WINDOW else 1

    def count_predictions(self, windows: Windows) -> int:
        return windows.last - windows.first

    def sources_and_targets(self, rows: Ints, windows: Windows) -> tuple[Bags, Bags]:
        return windows.contexts(rows), windows.centres(windows.words)

    def run_kernel(self, inputs: InputRows, windows: Windows, seed: int, rate: float) -> float:
        rate /= max(1, 2 * self._repeats)  # a word takes the step once for each time that it is in the window
        draws = math.ceil(self.count_predictions(windows) / self._block)
        with self.kernel_arguments(inputs, draws, seed) as (batch, rows, outputs):
            cbow_kernel(batch, padded_matrix(2 * self._block, self.dim), rows, outputs, windows, rate)
        return batch.total_loss()


@inlined
def _context_row(inputs: InputRows, position: int, at: int) -> int:
    """Give the row of a window's word, counting past the one in the middle."""
    return np.uint32(inputs.rows[np.uint64(at + (at >= position))])  # type: ignore[return-value]


@inlined
def _average_window(inputs: InputRows, windows: Windows, position: int, mean: int, step: int) -> None:
    """Write the window's mean vector, and clear the row that will take its step."""
    start = windows.starts[position]
    stop = windows.stops[position] - 1
    share = splat(np.float32(1) / np.float32(stop - start))
    sums = vector_registers()
    row_bytes = bytes_per_row(inputs.matrix)
    for base in range(0, row_bytes, _HELD * VECTOR_BYTES):
        for j in range(_HELD):
            sums[j] = splat(0.0)
        for at in range(start, stop):
            source = input_address(inputs, _context_row(inputs, position, at)) + base
            for j in range(_HELD):
                if base + j * VECTOR_BYTES < row_bytes:
                    sums[j] = sums[j] + load(source + j * VECTOR_BYTES)
        for j in range(_HELD):
            if base + j * VECTOR_BYTES < row_bytes:
                store(mean + base + j * VECTOR_BYTES, sums[j] * share)
                store(step + base + j * VECTOR_BYTES, splat(0.0))


@inlined
def _move_window(inputs: InputRows, windows: Windows, position: int, step: int) -> None:
    held = vector_registers()
    row_bytes = bytes_per_row(inputs.matrix)
    start = windows.starts[position]
    stop = windows.stops[position] - 1
    for base in range(0, row_bytes, _HELD * VECTOR_BYTES):
        for j in range(_HELD):
            held[j] = load(step + min(base + j * VECTOR_BYTES, row_bytes - VECTOR_BYTES))
        for at in range(start, stop):
            row = _context_row(inputs, position, at)
            if not is_frozen(inputs, row):
                target = input_address(inputs, row) + base
                for j in range(_HELD):
                    if base + j * VECTOR_BYTES < row_bytes:
                        store(target + j * VECTOR_BYTES, load(target + j * VECTOR_BYTES) + held[j])


@kernel
def cbow_kernel(
    batch: Minibatch, scratch: Floats, inputs: InputRows, outputs: Outputs, windows: Windows, rate: float
) -> None:
    """Take CBOW's steps over the windows.

    `scratch` has two rows for each position of a block: its mean, and the mean's step.
    """
    block = len(scratch) // 2
    row_bytes = bytes_per_row(inputs.matrix)
    final = len(windows.words) - 1
    for i in range(block):
        batch.inputs[i] = row_address(scratch, i)
        batch.input_targets[i] = row_address(scratch, block + i)
    batch.outputs[0] = row_address(batch.discard, 1)
    tiles = pad_outputs(batch, outputs.negative + 1)
    signs_are_stale = True
    for draw, first in enumerate(range(windows.first, windows.last, block)):
        count = min(block, windows.last - first)
        for i in range(count):
            position = first + i
            coming = windows.words[min(position + _OUTPUT_LOOKAHEAD, final)]
            prefetch_row(input_address(inputs, inputs.rows[min(position + _INPUT_LOOKAHEAD, final)]), row_bytes)
            if outputs.negative:
                prefetch_row(output_address(outputs, coming), row_bytes)
                batch.own_outputs[i] = output_address(outputs, windows.words[position])
            else:
                prefetch_path(outputs, coming)
            _average_window(inputs, windows, position, batch.inputs[i], batch.input_targets[i])
        if outputs.negative:
            use_negatives(batch, outputs, draw)
            signs_are_stale = sign_negatives(batch, outputs, count, signs_are_stale, True)
        else:
            tiles = use_path(batch, outputs, windows.words[first])
            batch.own_outputs[0] = batch.outputs[0]
        logistic_step(batch, count, tiles, rate, True)
        for i in range(count):
            _move_window(inputs, windows, first + i, batch.input_targets[i])
