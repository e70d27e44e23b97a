"""What skip-gram and CBOW share: centre vectors v, context vectors u, and a choice of loss."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.specs.base import DEFAULT_DIM
from nearword.arrays import Floats, Ints
from nearword.bags import Bags
from nearword.models.manifest import HeadConfig
from nearword.vector_store import VectorStore
from workers.models.word_level.config import WindowData
from workers.models.word_level.input_rows import InputRows
from workers.models.word_level.objective import WordObjective
from workers.models.word_level.subwords import SubwordInputs
from workers.models.word_level.windows import Windows, WindowSampler
from workers.models.word_level.word2vec_config import Word2VecConfig
from workers.training.drafts import Draft
from workers.training.kernels.hot_rows import HotRows
from workers.training.kernels.logistic import Minibatch
from workers.training.kernels.output_layers import HuffmanTree, NegativeSampling, Outputs
from workers.training.kernels.rows import padded_matrix, with_fixed_width
from workers.training.kernels.softmax import FullSoftmax
from workers.training.loop import Step

# Positions trained between one composition of subword vectors and the next. Long stretches share more words and
# are faster, but each thread needs enough of them in an epoch.
_SHORTEST_STRETCH = 2048
_LONGEST_STRETCH = 8192
_STRETCHES_PER_THREAD = 500
_SOFTMAX_CHUNK_TOKENS = 8192
# Threads' copies of the inputs and of the outputs go stale together, and many threads would then diverge. So the
# copied inputs' share of the positions is this over the square of the threads, and their changes are averaged sooner.
_COPIED_INPUT_SHARE = 1.2
_INPUT_CAUTION = 4
_WORK_WORTH_COMPILING = 2e11  # a kernel for one width saves a tenth of the time


class KernelArguments(NamedTuple):
    batch: Minibatch
    inputs: InputRows
    outputs: Outputs


class Word2Vec(WordObjective):
    config: Word2VecConfig

    def __init__(self, config: Word2VecConfig, data: WindowData) -> None:
        chunk_size = {"chunk_tokens": _SOFTMAX_CHUNK_TOKENS} if config.loss == "softmax" else {}
        sampler = WindowSampler(data.corpus, config.window, config.dynamic_window, config.sample, **chunk_size)
        super().__init__(config, data, sampler)
        self.context_vectors = self._first_context_vectors()
        self.layer = self._output_layer()
        self.chance_loss = self.layer.chance_loss
        self._stretch = self._stretch_length()
        self._hot_outputs = self._copied_outputs()
        self._hot_inputs = self._copied_inputs()
        self.subwords = self._subword_inputs() if config.subwords else None
        self.state["context_vectors"] = self.context_vectors
        if self.subwords:
            self.state["vectors"] = self.subwords.matrix

    def _first_context_vectors(self) -> Floats:
        vectors = padded_matrix(len(self.corpus.words), self.dim)
        # A new tree has new nodes.
        if self.parent and self.parent.head_config.loss == self.config.loss != "hierarchical":
            self.corpus.inherit(vectors, self.parent.heads["context_vectors"])
        return vectors

    def _output_layer(self) -> NegativeSampling | HuffmanTree | FullSoftmax:
        config = self.config
        if config.loss == "negative":
            return NegativeSampling(self.corpus.counts, config.negative, config.ns_exponent, 2 * config.window)
        if config.loss == "hierarchical":
            return HuffmanTree(self.corpus.total_counts)
        return FullSoftmax(self.context_vectors, self.dim)

    def _stretch_length(self) -> int:
        length = self.sampler.kept_counts.sum() / (_STRETCHES_PER_THREAD * self.config.threads)
        return int(np.clip(length, _SHORTEST_STRETCH, _LONGEST_STRETCH))

    def _copied_outputs(self) -> HotRows:
        """Choose the output rows of which each thread trains its own copy."""
        kept = self.sampler.kept_counts
        calls = kept.sum() / self._stretch if self.config.subwords else self.chunks
        uses = np.zeros(len(kept)) if isinstance(self.layer, FullSoftmax) else self.layer.uses(kept)
        rate = self.config.learning_rate * self.predictions_per_position()
        return HotRows(self.context_vectors, uses / calls, rate, self.config.threads)

    def _copied_inputs(self) -> HotRows:
        """Choose the input rows of which each thread trains its own copy."""
        config = self.config
        kept = self.sampler.kept_counts
        share = 0 if config.loss == "softmax" or config.freeze else _COPIED_INPUT_SHARE / config.threads**2
        commonest = kept.cumsum().searchsorted(share * kept.sum())
        rate = config.learning_rate * self.sampler.context_size * _INPUT_CAUTION
        return HotRows(self.vectors[:commonest], kept / self.chunks, rate, config.threads)

    def _subword_inputs(self) -> SubwordInputs:
        kept = self.sampler.kept_counts
        parent = self.parent.space() if self.parent else None
        subwords = SubwordInputs(self.corpus.words, self.vectors, self.dim, self.config.seed, parent)
        subwords.damp(self._stretch * kept / kept.sum(), self.config.threads)
        if parent:
            subwords.start_from(parent, self.inherited)
        return subwords

    @cached_property
    def _fixes_width(self) -> bool:
        """Whether to compile the kernel for this one width."""
        work = self.corpus.tokens * self.config.epochs * self.dim * self.config.window
        return self.dim == DEFAULT_DIM or work > _WORK_WORTH_COMPILING

    # What skip-gram and CBOW each say for themselves.

    def predictions_per_position(self) -> int:
        return 1

    @abstractmethod
    def count_predictions(self, windows: Windows) -> int: ...

    @abstractmethod
    def sources_and_targets(self, rows: Ints, windows: Windows) -> tuple[Bags, Bags]:
        """Give, for the full softmax, the bags of input rows and the words that each predicts."""

    @abstractmethod
    def run_kernel(self, inputs: InputRows, windows: Windows, seed: int, rate: float) -> float:
        """Take the SGD steps of any other loss, and return the summed loss."""

    @contextmanager
    def kernel_arguments(self, inputs: InputRows, draws: int, seed: int) -> Iterator[KernelArguments]:
        """Prepare what a compiled kernel needs, with this many draws of negatives."""
        assert not isinstance(self.layer, FullSoftmax)
        typed = with_fixed_width if self._fixes_width else np.asarray
        batch = Minibatch.allocate(self.dim, self.layer.max_outputs)
        frozen = inputs.frozen if self.config.freeze else inputs.frozen[:0]
        with self._hot_outputs.own_copy() as hot:
            yield KernelArguments(
                batch._replace(saved_inputs=typed(batch.saved_inputs)),
                inputs._replace(matrix=typed(inputs.matrix), frozen=frozen),
                self.layer.outputs(typed(self.context_vectors), hot, draws, seed),
            )

    def _descend(self, inputs: InputRows, windows: Windows, seed: int, rate: float) -> float:
        if isinstance(self.layer, FullSoftmax):
            sources, targets = self.sources_and_targets(inputs.rows, windows)
            return self.layer.descend(inputs.matrix, inputs.frozen, sources, targets, rate)
        return self.run_kernel(inputs, windows, seed, rate)

    def train_windows(self, windows: Windows, step: Step) -> tuple[float, int]:
        if self.subwords:
            loss = self._train_stretches(self.subwords, windows, step)
        else:
            with self._hot_inputs.own_copy() as hot:
                inputs = InputRows(self.vectors, hot, windows.words, self.frozen)
                loss = self._descend(inputs, windows, step.seed, step.rate)
        return loss, self.count_predictions(windows)

    def _train_stretches(self, subwords: SubwordInputs, windows: Windows, step: Step) -> float:
        loss = 0.0
        for first in range(windows.first, windows.last, self._stretch):
            part = windows.part(first, min(windows.last, first + self._stretch))
            with subwords.composed(part.words) as (matrix, rows):
                inputs = InputRows(matrix, matrix[:0], rows, self.frozen)
                loss += self._descend(inputs, part, step.seed + first, step.rate)
        return loss

    def after_epoch(self, epoch: int, loss: float) -> dict[str, float]:
        return {} if self.config.loss == "negative" else {"perplexity": math.exp(loss)}

    def draft(self) -> Draft:
        [space] = super().draft().spaces
        if self.subwords:
            self.subwords.complete(space, self.vectors)
        heads: dict[str, VectorStore] = {"context_vectors": self.context_vectors[:, : self.dim], **self.layer.heads}
        return Draft([space], heads, HeadConfig(loss=self.config.loss))
