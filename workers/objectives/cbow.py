"""CBOW: the mean of a window's vectors predicts the word in its middle (Mikolov et al. 2013).

As in word2vec and gensim, each word of the window takes the whole step of the mean, not its share,
so learning rates mean the same as there. A few positions in a row share their negatives, which
makes them one dense problem and fetches far fewer rows from memory.
"""

import numpy as np

from app.arrays import Floats
from workers.kernels.compiler import inlined, kernel
from workers.kernels.logistic import Problem, logistic_step, pad_outputs, set_sign
from workers.kernels.output_layers import Outputs, output_address, prefetch_path, use_negatives, use_path
from workers.kernels.rows import bytes_per_row, padded_matrix, prefetch_row, row_address
from workers.kernels.simd import VECTOR_BYTES, load, splat, store, vector_registers
from workers.kernels.softmax import FullSoftmax
from workers.kernels.windows import Windows
from workers.objectives.word2vec import Inputs, Word2Vec, input_address, is_frozen

BLOCK = 4
_HELD = 13  # vectors of a row that stay in registers while a window is walked
_MAX_REPEATS_IN_WINDOW = 0.05  # above this, a block would pile too many steps on the same rows
_INPUT_LOOKAHEAD = 16
_OUTPUT_LOOKAHEAD = 8


class Cbow(Word2Vec):
    default_learning_rate = 0.035
    initial_scale = 3.0  # the mean of a window is far shorter than one vector, and starts slowly

    def descend(self, inputs: Inputs, windows: Windows, seed: int, rate: float) -> tuple[float, int]:
        predictions = windows.last - windows.first
        if isinstance(self.layer, FullSoftmax):
            sources, targets = windows.contexts(inputs.rows), windows.centres(windows.words)
            loss = self.layer.descend(inputs.matrix, inputs.frozen, sources, targets, rate)
            return loss, predictions
        repeats = 2 * self.spec.window * self.repetition
        block = BLOCK if self.spec.loss == "negative" and repeats < _MAX_REPEATS_IN_WINDOW else 1
        rate /= max(1, 2 * repeats)  # a word takes the step once for each time that it is in the window
        with self.kernel_inputs(inputs, block, predictions, seed) as (problem, rows, outputs):
            cbow_kernel(problem, padded_matrix(2 * block, self.dim), rows, outputs, windows, rate)
        return problem.total_loss(), predictions


@inlined
def _context_row(inputs: Inputs, position: int, at: int) -> int:
    """The window's words, counted past the one in the middle."""
    return np.uint32(inputs.rows[np.uint64(at + (at >= position))])  # type: ignore[return-value]


@inlined
def _average_window(inputs: Inputs, windows: Windows, position: int, mean: int, step: int) -> None:
    """Write the window's mean vector, and clear the row that will take its step."""
    start, stop = windows.starts[position], windows.stops[position] - 1
    share, sums = splat(np.float32(1) / np.float32(stop - start)), vector_registers()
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
def _move_window(inputs: Inputs, windows: Windows, position: int, step: int) -> None:
    held, row_bytes = vector_registers(), bytes_per_row(inputs.matrix)
    start, stop = windows.starts[position], windows.stops[position] - 1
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


@inlined
def _set_signs(problem: Problem, outputs: Outputs, count: int, stale: bool) -> bool:
    """A negative that is a position's own word is left out. That is rare, so the signs mostly stay."""
    clashes = False
    for i in range(count):
        for k in range(1, outputs.negative + 1):
            clashes |= problem.outputs[k] == problem.own_outputs[i]
    if clashes or stale:
        for i in range(count):
            set_sign(problem, i, 0, 1.0)
            for k in range(1, outputs.negative + 1):
                set_sign(problem, i, k, 0.0 if problem.outputs[k] == problem.own_outputs[i] else -1.0)
    return clashes


@kernel
def cbow_kernel(
    problem: Problem, scratch: Floats, inputs: Inputs, outputs: Outputs, windows: Windows, rate: float
) -> None:
    """`scratch` has two rows for each position of a block: its mean, and the mean's step."""
    block, row_bytes, final = (len(scratch) // 2, bytes_per_row(inputs.matrix), len(windows.words) - 1)
    for i in range(block):
        problem.inputs[i] = row_address(scratch, i)
        problem.input_targets[i] = row_address(scratch, block + i)
    problem.outputs[0] = row_address(problem.discard, 1)
    tiles = pad_outputs(problem, outputs.negative + 1)
    signs_are_stale = True
    for draw, first in enumerate(range(windows.first, windows.last, block)):
        count = min(block, windows.last - first)
        for i in range(count):
            position = first + i
            coming = windows.words[min(position + _OUTPUT_LOOKAHEAD, final)]
            prefetch_row(input_address(inputs, inputs.rows[min(position + _INPUT_LOOKAHEAD, final)]), row_bytes)
            if outputs.negative:
                prefetch_row(output_address(outputs, coming), row_bytes)
                problem.own_outputs[i] = output_address(outputs, windows.words[position])
            else:
                prefetch_path(outputs, coming)
            _average_window(inputs, windows, position, problem.inputs[i], problem.input_targets[i])
        if outputs.negative:
            use_negatives(problem, outputs, draw)
            signs_are_stale = _set_signs(problem, outputs, count, signs_are_stale)
        else:
            tiles = use_path(problem, outputs, windows.words[first])
            problem.own_outputs[0] = problem.outputs[0]
        logistic_step(problem, count, tiles, rate, True)
        for i in range(count):
            _move_window(inputs, windows, first + i, problem.input_targets[i])
