"""The count job: how often each basis word stands near each word."""

import shutil
from collections import Counter

import numpy as np

from app.arrays import Ints
from app.embeddings.manifest import Traits
from app.errors import BadInput, TooLarge, quoted
from app.specs.word_models import CountSpec
from workers.context import Job
from workers.corpus.cooccurrence import count_pairs
from workers.corpus.corpus import Corpus
from workers.corpus.loading import load_corpus
from workers.drafts import Draft
from workers.machine import require_memory
from workers.objectives import counts as weighting


def run(job: Job, spec: CountSpec) -> Draft:
    corpus = load_corpus(job, spec)
    basis, columns = _choose_basis(job, spec, corpus)
    shape = (len(corpus.words), len(basis))
    size, what = (4 * shape[0] * (spec.dim or shape[1]), f"A matrix of {shape[0]:,} x {spec.dim or shape[1]:,}")
    remedy = "Use a smaller `basis` or `dim`, or raise `min_count`."
    require_memory(size * (3 if spec.dim else 1), what, remedy)
    if size > shutil.disk_usage(job.settings.data_dir).free:
        raise TooLarge(f"{what} takes {size / 1e9:,.1f} GB, more than the disk has free. {remedy}")
    matrix = count_pairs(
        corpus.file,
        corpus.rows,
        columns,
        shape,
        (spec.window, spec.window),
        job.threads,
        lambda done: job.progress("counting", 0.1 + 0.4 * done),
    )
    if not matrix.nnz:
        raise BadInput("No basis word stands near any word. Check `basis`, or widen `window`.", "no_context")
    if spec.weighting == "ppmi":
        matrix = weighting.ppmi(matrix)
        if len(basis) == 1 or not matrix.nnz:
            raise BadInput("PPMI is zero everywhere. Use a larger `basis`, or set `weighting` to raw.", "no_context")
    job.progress("reducing", 0.5)
    vectors = (
        weighting.reduce(matrix, spec.dim, spec.seed, job.threads) if spec.dim else matrix.astype(np.float32).toarray()
    )
    return Draft([corpus.draft(vectors)], traits=Traits(basis=basis))


def _choose_basis(job: Job, spec: CountSpec, corpus: Corpus) -> tuple[list[str], Ints]:
    """The basis words, and the column of each token id. A listed word counts however rare it is."""
    if isinstance(spec.basis, int):
        return corpus.words[: spec.basis], np.where(corpus.rows < spec.basis, corpus.rows, -1)
    basis = list(map(corpus.pipeline.spelling, spec.basis))
    [(commonest, times)] = Counter(basis).most_common(1)
    if times > 1:
        raise BadInput(f"`basis` has {quoted(commonest)} {times} times, once normalised. List each word once.")
    column_of = {word: column for column, word in enumerate(basis)}
    words = corpus.file.words.take(np.arange(len(corpus.rows)))
    if absent := sorted(column_of.keys() - set(words)):
        job.note(f"{len(absent):,} basis word(s), such as {quoted(absent[0])}, never occur.")
    return basis, np.array([column_of.get(word, -1) for word in words])
