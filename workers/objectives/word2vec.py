"""What skip-gram and CBOW share: centre vectors v, context vectors u, and a choice of loss."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from app.arrays import Array, Flags, Floats, Ints
from app.embeddings.manifest import Traits
from app.embeddings.model import Model
from app.specs.base import DEFAULT_DIM
from app.specs.word_models import WindowSpec, Word2VecSpec
from workers.corpus.corpus import Corpus
from workers.drafts import Draft
from workers.kernels.compiler import Integer, inlined
from workers.kernels.hot_rows import HotRows, own_row_address
from workers.kernels.logistic import Problem
from workers.kernels.output_layers import HuffmanTree, NegativeSampling, Outputs
from workers.kernels.rows import padded_matrix, with_fixed_width
from workers.kernels.softmax import FullSoftmax
from workers.kernels.subwords import SubwordInputs
from workers.kernels.windows import Windows, WindowSampler
from workers.objectives.word_level import WordObjective
from workers.training import Step

# Positions trained between one composition of subword vectors and the next. Long stretches share more words and
# are faster, but each thread needs enough of them in an epoch.
_SHORTEST_STRETCH, _LONGEST_STRETCH, _STRETCHES_PER_THREAD = 2048, 8192, 500
_SOFTMAX_CHUNK_TOKENS = 8192
_LARGE_CORPUS_TOKENS = 2_000_000  # past this, subword vectors settle in fewer passes than plain ones
# Threads' copies of the inputs and of the outputs go stale together, and many threads would then diverge. So the
# copied inputs' share of the positions is this over the square of the threads, and their changes are averaged sooner.
_COPIED_INPUT_SHARE, _INPUT_CAUTION = 1.2, 4
_WORK_WORTH_COMPILING = 2e11  # a kernel for one width saves a tenth of the time


class Inputs(NamedTuple):
    """Position p's input vector is matrix[rows[p]], or this thread's copy of it."""

    matrix: Floats
    hot: Floats
    rows: Ints
    frozen: Flags  # by row; a kernel gets none if no row is


@inlined
def input_address(inputs: Inputs, row: Integer) -> Integer:
    return own_row_address(inputs.matrix, inputs.hot, row)


@inlined
def is_frozen(inputs: Inputs, row: Integer) -> Any:
    return len(inputs.frozen) > 0 and inputs.frozen[row]


class Word2Vec(WordObjective):
    def __init__(self, spec: Word2VecSpec, corpus: Corpus, parent: Model | None) -> None:
        assert spec.dim and spec.learning_rate and spec.sample is not None
        super().__init__(spec, corpus, parent)
        self.spec = spec
        chunk_size = {"chunk_tokens": _SOFTMAX_CHUNK_TOKENS} if spec.loss == "softmax" else {}
        self.sampler = WindowSampler(corpus, spec.window, spec.dynamic_window, spec.sample, **chunk_size)
        self.context_vectors = self.state["context_vectors"] = padded_matrix(len(corpus.words), self.dim)
        if parent and parent.traits.loss == spec.loss != "hierarchical":  # a new tree has new nodes
            corpus.inherit(self.context_vectors, parent.heads["context_vectors"])
        self.layer: NegativeSampling | HuffmanTree | FullSoftmax
        if spec.loss == "negative":
            self.layer = NegativeSampling(corpus.counts, spec.negative, spec.ns_exponent, 2 * spec.window)
        elif spec.loss == "hierarchical":
            self.layer = HuffmanTree(corpus.total_counts)
        else:
            self.layer = FullSoftmax(self.context_vectors, self.dim)
        self.chance_loss = self.layer.chance_loss
        # The chance that two positions hold the same word. Where it is high, gradients that were
        # taken together pile up on the same few rows, and must be taken fewer at a time.
        self.repetition = float(np.square(self.sampler.kept_counts / self.sampler.kept_counts.sum()).sum())
        kept, threads = self.sampler.kept_counts, spec.threads or 1
        self._stretch = int(
            np.clip(kept.sum() / (_STRETCHES_PER_THREAD * threads), _SHORTEST_STRETCH, _LONGEST_STRETCH)
        )
        if not isinstance(self.layer, FullSoftmax):
            calls = kept.sum() / self._stretch if spec.subwords else self.sampler.chunks
            rate = spec.learning_rate * self.predictions_per_position()
            self._hot_outputs = HotRows(self.context_vectors, self.layer.uses(kept) / calls, rate, threads)
        share = 0 if spec.loss == "softmax" or spec.freeze else _COPIED_INPUT_SHARE / threads**2
        commonest = kept.cumsum().searchsorted(share * kept.sum())
        rate = spec.learning_rate * self.sampler.context_size * _INPUT_CAUTION
        self._hot_inputs = HotRows(self.vectors[:commonest], kept / self.sampler.chunks, rate, threads)
        work = corpus.tokens * (spec.epochs or 1) * self.dim * spec.window
        self._fixes_width = self.dim == DEFAULT_DIM or work > _WORK_WORTH_COMPILING
        self.subwords = None
        if spec.subwords:
            space = parent.space() if parent else None
            self.subwords = SubwordInputs(corpus.words, self.vectors, self.dim, spec.seed, space)
            self.subwords.damp(self._stretch * kept / kept.sum(), threads)
            if space:
                self.subwords.start_from(space, self.inherited)
            self.state["vectors"] = self.subwords.matrix

    @classmethod
    def usual_epochs(cls, spec: WindowSpec, tokens: int) -> int:
        assert isinstance(spec, Word2VecSpec)
        saves_time = spec.subwords and tokens > _LARGE_CORPUS_TOKENS
        return {"negative": 10 if saves_time else 15, "hierarchical": 8, "softmax": 3}[spec.loss]

    def predictions_per_position(self) -> int:
        return 1

    @abstractmethod
    def descend(self, inputs: Inputs, windows: Windows, seed: int, rate: float) -> tuple[float, int]:
        """Take SGD steps over the windows. Returns the summed loss and the number of predictions."""

    @contextmanager
    def kernel_inputs(
        self, inputs: Inputs, block: int, positions: int, seed: int
    ) -> Iterator[tuple[Problem, Inputs, Outputs]]:
        """What a compiled kernel needs, if it takes `block` positions in each step."""
        assert not isinstance(self.layer, FullSoftmax)
        typed = with_fixed_width if self._fixes_width else np.asarray
        problem = Problem.allocate(self.dim, self.layer.max_outputs)
        with self._hot_outputs.own_copy() as hot:
            yield (
                problem._replace(saved_inputs=typed(problem.saved_inputs)),
                inputs._replace(matrix=typed(inputs.matrix), frozen=inputs.frozen[: None if self.spec.freeze else 0]),
                self.layer.outputs(typed(self.context_vectors), hot, -(-positions // block), seed),
            )

    def train_windows(self, windows: Windows, step: Step) -> tuple[float, int]:
        if not self.subwords:
            with self._hot_inputs.own_copy() as hot:
                return self.descend(
                    Inputs(self.vectors, hot, windows.words, self.frozen), windows, step.seed, step.rate
                )
        loss, predictions = 0.0, 0
        for first in range(windows.first, windows.last, self._stretch):
            part = windows.part(first, min(windows.last, first + self._stretch))
            with self.subwords.composed(part.words) as (matrix, rows):
                more = self.descend(Inputs(matrix, matrix[:0], rows, self.frozen), part, step.seed + first, step.rate)
            loss, predictions = loss + more[0], predictions + more[1]
        return loss, predictions

    def after_epoch(self, epoch: int, loss: float) -> dict[str, float]:
        return {} if self.spec.loss == "negative" else {"perplexity": math.exp(loss)}

    def draft(self) -> Draft:
        draft = super().draft()
        if self.subwords:
            self.subwords.complete(draft.spaces[0])
        heads: dict[str, Array] = {"context_vectors": self.context_vectors[:, : self.dim], **self.layer.heads}
        return Draft(draft.spaces, heads, Traits(loss=self.spec.loss))
