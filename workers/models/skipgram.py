"""Skip-gram: each word predicts each word of its window (Mikolov et al. 2013).

The kernel turns each window around, and has all its words predict the middle one against the same
negatives. Over a corpus these are the same (v, u) pairs, and a position becomes one dense batch.
"""

import numpy as np

from app.specs.word_models import SkipGramSpec
from nearword.arrays import Ints
from nearword.bags import Bags
from workers.models.word_level.config import WindowData
from workers.models.word_level.input_rows import InputRows, input_address, is_frozen
from workers.models.word_level.windows import Windows
from workers.models.word_level.word2vec import Word2Vec
from workers.models.word_level.word2vec_config import Word2VecConfig, resolve_word2vec
from workers.training.callbacks import Callbacks
from workers.training.drafts import Draft
from workers.training.inputs import Inputs
from workers.training.kernels.compiler import kernel
from workers.training.kernels.logistic import MAX_INPUTS, Minibatch, logistic_step, pad_outputs
from workers.training.kernels.output_layers import (
    Outputs,
    output_address,
    prefetch_path,
    sign_negatives,
    use_negatives,
    use_path,
)
from workers.training.kernels.rows import bytes_per_row, prefetch_row, row_address
from workers.training.resolved import Resolved

_INPUT_LOOKAHEAD = 8
_OUTPUT_LOOKAHEAD = 2
_USUAL_RATE = 0.025


def resolve(spec: SkipGramSpec, inputs: Inputs, callbacks: Callbacks) -> Resolved[Word2VecConfig, WindowData]:
    return resolve_word2vec(spec, inputs, callbacks, _USUAL_RATE)


def fit(config: Word2VecConfig, data: WindowData, callbacks: Callbacks) -> Draft:
    return SkipGram(config, data).fit(callbacks)


class SkipGram(Word2Vec):
    def predictions_per_position(self) -> int:
        return self.sampler.context_size

    def count_predictions(self, windows: Windows) -> int:
        return int(windows.context_sizes().sum())

    def sources_and_targets(self, rows: Ints, windows: Windows) -> tuple[Bags, Bags]:
        return windows.centres(rows), windows.contexts(windows.words)

    def run_kernel(self, inputs: InputRows, windows: Windows, seed: int, rate: float) -> float:
        with self.kernel_arguments(inputs, windows.last - windows.first, seed) as arguments:
            skipgram_kernel(*arguments, windows, rate)
        return arguments.batch.total_loss()


@kernel
def skipgram_kernel(batch: Minibatch, inputs: InputRows, outputs: Outputs, windows: Windows, rate: float) -> None:
    row_bytes = bytes_per_row(inputs.matrix)
    final = len(windows.words) - 1
    discard = row_address(batch.discard, 0)
    tiles = pad_outputs(batch, outputs.negative + 1)
    signs_are_stale = True
    for position in range(windows.first, windows.last):
        word = windows.words[position]
        coming = windows.words[min(position + _OUTPUT_LOOKAHEAD, final)]
        prefetch_row(input_address(inputs, inputs.rows[min(position + _INPUT_LOOKAHEAD, final)]), row_bytes)
        if outputs.negative:
            prefetch_row(output_address(outputs, coming), row_bytes)
            batch.outputs[0] = output_address(outputs, word)
            use_negatives(batch, outputs, position - windows.first)
            signs_are_stale = sign_negatives(batch, outputs, 1, signs_are_stale, False)
        else:
            prefetch_path(outputs, coming)
            tiles = use_path(batch, outputs, word)
        stop = windows.stops[position] - 1
        for start in range(windows.starts[position], stop, MAX_INPUTS):
            count = min(MAX_INPUTS, stop - start)
            for i in range(count):
                row = np.uint32(inputs.rows[np.uint64(start + i + (start + i >= position))])
                batch.inputs[i] = address = input_address(inputs, row)
                batch.input_targets[i] = discard if is_frozen(inputs, row) else address
            logistic_step(batch, count, tiles, rate, False)
