"""Count vectors: how often each basis word stands near each word."""

import shutil
from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from app.specs.word_models import CountSpec
from nearword.arrays import Ints
from nearword.errors import BadInput, TooLarge, quoted
from nearword.models.manifest import HeadConfig
from workers.machine import require_memory
from workers.models.count.weighting import ppmi, reduce
from workers.training.callbacks import Callbacks
from workers.training.corpus.cooccurrence import count_pairs
from workers.training.corpus.corpus import Corpus
from workers.training.corpus.loading import load_corpus
from workers.training.drafts import Draft
from workers.training.inputs import Inputs
from workers.training.resolved import Resolved, threads_for


@dataclass(frozen=True)
class CountConfig:
    window: int
    weighting: Literal["raw", "ppmi"]
    reduces: bool
    width: int  # of the vectors
    seed: int
    threads: int


class CountData(NamedTuple):
    corpus: Corpus
    basis: list[str]
    columns: Ints  # of each token id, or -1


def resolve(spec: CountSpec, inputs: Inputs, callbacks: Callbacks) -> Resolved[CountConfig, CountData]:
    corpus = load_corpus(spec, inputs, callbacks)
    basis, columns = _choose_basis(spec, corpus, callbacks)
    width = spec.dim or len(basis)
    config = CountConfig(spec.window, spec.weighting, bool(spec.dim), width, spec.seed, threads_for(spec))
    _check_room(config, len(corpus.words), inputs)
    return Resolved(config, CountData(corpus, basis, columns), {"tokenizer": corpus.pipeline.tokenizer.name})


def fit(config: CountConfig, data: CountData, callbacks: Callbacks) -> Draft:
    corpus = data.corpus
    matrix = count_pairs(
        corpus.file,
        corpus.rows,
        data.columns,
        (len(corpus.words), len(data.basis)),
        (config.window, config.window),
        config.threads,
        lambda done: callbacks.progress("counting", 0.1 + 0.4 * done),
    )
    if not len(matrix.values):
        raise BadInput("No basis word stands near any word. Check `basis`, or widen `window`.", "no_context")
    if config.weighting == "ppmi":
        matrix = ppmi(matrix)
        if len(data.basis) == 1 or not len(matrix.values):
            raise BadInput("PPMI is zero everywhere. Use a larger `basis`, or set `weighting` to raw.", "no_context")
    callbacks.progress("reducing", 0.5)
    vectors = reduce(matrix, config.width, config.seed, config.threads) if config.reduces else matrix.dense()
    return Draft([corpus.draft(vectors)], head_config=HeadConfig(basis=data.basis))


def _check_room(config: CountConfig, words: int, inputs: Inputs) -> None:
    size = 4 * words * config.width
    what = f"A matrix of {words:,} x {config.width:,}"
    remedy = "Use a smaller `basis` or `dim`, or raise `min_count`."
    require_memory(size * (3 if config.reduces else 1), what, remedy)
    with inputs.scratch() as folder:
        if size > shutil.disk_usage(folder).free:
            raise TooLarge(f"{what} takes {size / 1e9:,.1f} GB, more than the disk has free. {remedy}")


def _choose_basis(spec: CountSpec, corpus: Corpus, callbacks: Callbacks) -> tuple[list[str], Ints]:
    """Choose the basis words, and the column of each token id. A listed word counts however rare it is."""
    if isinstance(spec.basis, int):
        return corpus.words[: spec.basis], np.where(corpus.rows < spec.basis, corpus.rows, -1)
    basis = list(map(corpus.pipeline.spelling, spec.basis))
    [(commonest, times)] = Counter(basis).most_common(1)
    if times > 1:
        raise BadInput(f"`basis` has {quoted(commonest)} {times} times, once normalised. List each word once.")
    column_of = {word: column for column, word in enumerate(basis)}
    words = corpus.file.words.take(np.arange(len(corpus.rows)))
    if absent := sorted(column_of.keys() - set(words)):
        callbacks.note(f"{len(absent):,} basis word(s), such as {quoted(absent[0])}, never occur.")
    return basis, np.array([column_of.get(word, -1) for word in words])
