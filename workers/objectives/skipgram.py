"""Skip-gram: each word predicts each word of its window (Mikolov et al. 2013).

The kernel turns each window around, and has all its words predict the middle one against the same
negatives. Over a corpus these are the same (v, u) pairs, and a position becomes one dense problem.
"""

import numpy as np

from workers.kernels.compiler import kernel
from workers.kernels.logistic import MAX_INPUTS, Problem, logistic_step, pad_outputs, set_shared_sign
from workers.kernels.output_layers import Outputs, output_address, prefetch_path, use_negatives, use_path
from workers.kernels.rows import bytes_per_row, prefetch_row, row_address
from workers.kernels.softmax import FullSoftmax
from workers.kernels.windows import Windows
from workers.objectives.word2vec import Inputs, Word2Vec, input_address, is_frozen

_INPUT_LOOKAHEAD = 8
_OUTPUT_LOOKAHEAD = 2


class SkipGram(Word2Vec):
    default_learning_rate = 0.025

    def predictions_per_position(self) -> int:
        return self.sampler.context_size

    def descend(self, inputs: Inputs, windows: Windows, seed: int, rate: float) -> tuple[float, int]:
        predictions = int(windows.context_sizes().sum())
        if isinstance(self.layer, FullSoftmax):
            sources, targets = windows.centres(inputs.rows), windows.contexts(windows.words)
            loss = self.layer.descend(inputs.matrix, inputs.frozen, sources, targets, rate)
            return loss, predictions
        with self.kernel_inputs(inputs, 1, windows.last - windows.first, seed) as (problem, rows, outputs):
            skipgram_kernel(problem, rows, outputs, windows, rate)
        return problem.total_loss(), predictions


@kernel
def skipgram_kernel(problem: Problem, inputs: Inputs, outputs: Outputs, windows: Windows, rate: float) -> None:
    row_bytes, final = bytes_per_row(inputs.matrix), len(windows.words) - 1
    discard = row_address(problem.discard, 0)
    tiles = pad_outputs(problem, outputs.negative + 1)
    signs_are_stale = True
    for position in range(windows.first, windows.last):
        word, coming = (windows.words[position], windows.words[min(position + _OUTPUT_LOOKAHEAD, final)])
        prefetch_row(input_address(inputs, inputs.rows[min(position + _INPUT_LOOKAHEAD, final)]), row_bytes)
        if outputs.negative:
            prefetch_row(output_address(outputs, coming), row_bytes)
            problem.outputs[0] = target = output_address(outputs, word)
            use_negatives(problem, outputs, position - windows.first)
            # A negative that is the word itself is left out. That is rare, so the signs mostly stay.
            clashes = False
            for k in range(1, outputs.negative + 1):
                clashes |= problem.outputs[k] == target
            if clashes or signs_are_stale:
                set_shared_sign(problem, 0, 1.0)
                for k in range(1, outputs.negative + 1):
                    set_shared_sign(problem, k, 0.0 if problem.outputs[k] == target else -1.0)
            signs_are_stale = clashes
        else:
            prefetch_path(outputs, coming)
            tiles = use_path(problem, outputs, word)
        stop = windows.stops[position] - 1
        for start in range(windows.starts[position], stop, MAX_INPUTS):
            count = min(MAX_INPUTS, stop - start)
            for i in range(count):
                row = np.uint32(inputs.rows[np.uint64(start + i + (start + i >= position))])
                problem.inputs[i] = address = input_address(inputs, row)
                problem.input_targets[i] = discard if is_frozen(inputs, row) else address
            logistic_step(problem, count, tiles, rate, False)
