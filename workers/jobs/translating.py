"""Jobs that make two-language models: from translated sentences, or by aligning two models."""

from itertools import islice

import numpy as np

from app.arrays import Flags, Floats, Ints, norms_of, unit_rows
from app.embeddings.manifest import Traits
from app.embeddings.neighbors import CSLS_NEIGHBORS
from app.embeddings.search import Filter, Searcher
from app.embeddings.space import Space
from app.errors import BadInput
from app.inference.pooling import Bags
from app.readers.parallel import aligned_files, table_pairs
from app.readers.source import Report
from app.specs.task_models import AlignSpec, BilingualSpec
from app.text.pipeline import Pipeline
from workers.context import Job
from workers.corpus.examples import TEXTS_AT_ONCE, Examples
from workers.corpus.lexicon import choose_words
from workers.corpus.tokenizers import choose_pipeline
from workers.drafts import Draft, SpaceDraft
from workers.machine import require_memory
from workers.objectives import bilingual
from workers.training import Schedule, train

_DEFAULT_DIM = 128
_BYTES_PER_TOKEN = 100
_HUBNESS_AMONG = 50_000  # the other language's commonest words
_MAX_SHARED_WORDS = 20_000


def default_epochs(pairs: int) -> int:
    return round(min(200, max(3, 40 * (30_000 / pairs) ** 0.4)))


def run_bilingual(job: Job, spec: BilingualSpec) -> Draft:
    side_specs = [spec.model_copy(update={"language": language}) for language in spec.datasets]
    pipelines = [choose_pipeline(job, *side) for side in zip(side_specs, spec.datasets.values(), strict=True)]
    if pipelines[0].tokenizer.name != pipelines[1].tokenizer.name:  # each upload chose its own
        job.choose(tokenizer=None)
    report = Report()
    examples = _read_pairs(job, spec, pipelines, report)
    sides = [side.bags() for side in examples]
    whole = np.flatnonzero((sides[0].lengths > 0) & (sides[1].lengths > 0))
    report.rows = sides[0].size
    report.drop("pairs with an empty side", report.rows - len(whole))
    if not len(whole):
        raise BadInput("No pair has words on both sides. Check the files, and `text_column`.", "no_text")
    lexicons = []
    for at, side in enumerate(examples):
        tokens, words = sides[at].take(whole), side.words
        lexicons.append(choose_words(words, np.bincount(tokens.rows, minlength=len(words)), spec.min_count))
        rows = lexicons[-1].rows[tokens.rows]
        sides[at] = Bags(rows, tokens.offsets).where(rows >= 0)
        report.drop("tokens of words below min_count", (rows < 0).sum())
    usable = np.flatnonzero((sides[0].lengths > 0) & (sides[1].lengths > 0))
    report.drop("pairs with no known word on a side", len(whole) - len(usable))
    job.details["read"] = report.summary()
    if len(usable) < 2:
        raise BadInput(
            "Fewer than two pairs have known words on both sides. Lower `min_count`, or add pairs.", "no_text"
        )
    dim, epochs = spec.dim or _DEFAULT_DIM, spec.epochs or default_epochs(len(usable))
    rate, sizes = (spec.learning_rate or bilingual.DEFAULT_LEARNING_RATE, [len(lexicon.words) for lexicon in lexicons])
    job.choose(dim=dim, epochs=epochs, learning_rate=rate)
    require_memory(4 * dim * sum(sizes), f"A matrix of {sum(sizes):,} x {dim:,}", "Lower `dim`, or raise `min_count`.")
    objective = bilingual.Bilingual(
        [side.take(usable) for side in sides], sizes, dim, spec.composition == "bigram", spec.seed
    )
    train(job, objective, Schedule(epochs, rate, spec.seed))
    spaces = [
        SpaceDraft(lexicon.words, lexicon.counts, np.ascontiguousarray(vectors[:, :dim]), pipeline, language)
        for lexicon, vectors, pipeline, language in zip(
            lexicons, objective.vectors, pipelines, spec.datasets, strict=True
        )
    ]
    return Draft(_with_hubness(spaces), traits=Traits(composition=spec.composition))


def _read_pairs(job: Job, spec: BilingualSpec, pipelines: list[Pipeline], report: Report) -> list[Examples]:
    job.progress("reading", 0)
    first, second = spec.datasets.values()
    if first == second:
        pairs = table_pairs(job.source(first), list(spec.datasets), spec.text_column, report)
    else:
        pairs = aligned_files(job.source(first), job.source(second), spec.text_column, report)
    examples = [Examples(pipeline, _BYTES_PER_TOKEN) for pipeline in pipelines]
    while batch := list(islice(pairs, TEXTS_AT_ONCE)):
        for side, texts in zip(examples, zip(*batch, strict=True), strict=True):
            side.add(texts, report)
    return examples


def run_align(job: Job, spec: AlignSpec) -> Draft:
    """Orthogonal Procrustes: the rotation that best carries the first model's words onto their translations."""
    models = [job.model(ref) for ref in spec.models.values()]
    if any(len(model.spaces) > 1 for model in models) or len({model.manifest.dim for model in models}) > 1:
        sizes = " and ".join(f"{m.ref} has {m.manifest.dim} dimensions and {len(m.spaces)} language(s)" for m in models)
        raise BadInput(f"{sizes}. Align models of one language and the same `dim`.", "parent_mismatch")
    source, target = (model.space() for model in models)
    rows = _anchors(job, spec, source, target)
    moved, fixed = unit_rows(source.vectors[rows[:, 0]]), unit_rows(target.vectors[rows[:, 1]])
    left, _, right = np.linalg.svd(moved.T.astype(np.float64) @ fixed)
    rotation = (left @ right).astype(np.float32)
    job.details |= {"pairs": len(rows), "mean_cosine": float(np.vdot(moved @ rotation, fixed) / len(rows))}
    spaces = [SpaceDraft.copy_of(source), SpaceDraft.copy_of(target)]
    for space, language in zip(spaces, spec.models, strict=True):
        space.language = language
        space.extras = {name: array for name, array in space.extras.items() if name.startswith("subword_")}
    spaces[0].vectors = source.vectors @ rotation
    if source.info.subwords:
        spaces[0].extras["subword_vectors"] = source.extras["subword_vectors"] @ rotation
    return Draft(_with_hubness(spaces), {"rotation": rotation})


def _anchors(job: Job, spec: AlignSpec, source: Space, target: Space) -> Ints:
    """Pairs of rows that should coincide."""
    if spec.dictionary:
        report = Report()
        pairs = list(filter(any, table_pairs(job.source(spec.dictionary), list(spec.models), spec.text_column, report)))
        rows = np.column_stack([source.rows([a for a, _ in pairs]), target.rows([b for _, b in pairs])])
        report.rows = len(pairs)
        report.drop("pairs with an unknown word", (rows < 0).any(axis=1).sum())
        job.details["read"] = report.summary()
    else:
        own = np.arange(len(source.vocabulary))
        rows = np.column_stack([own, target.vocabulary.rows(source.vocabulary.words(own))])
    usable: Flags = (rows >= 0).all(axis=1) & (source.norms[rows[:, 0]] > 0) & (target.norms[rows[:, 1]] > 0)
    rows = rows[usable][: None if spec.dictionary else _MAX_SHARED_WORDS]
    dim = source.vectors.shape[1]
    if len(rows) < dim:
        raise BadInput(
            f"The models know only {len(rows):,} word pairs, and a rotation in {dim} dimensions needs at "
            f"least {dim}. Give a larger `dictionary`, with its columns in the order of `models`.",
            "no_coverage",
        )
    return rows


def _with_hubness(spaces: list[SpaceDraft]) -> list[SpaceDraft]:
    """For CSLS: each word's mean cosine with its nearest words in the other language."""
    for space, other in zip(spaces, reversed(spaces), strict=True):
        space.extras["hubness"] = _nearness(space.vectors, other.vectors[:_HUBNESS_AMONG])
    return spaces


def _nearness(vectors: Floats, others: Floats) -> Floats:
    norms = norms_of(others)
    k = min(CSLS_NEIGHBORS, int(np.count_nonzero(norms)))
    nearness: Floats = Searcher(others, norms).scan(unit_rows(vectors), k, Filter()).scores.mean(axis=1)
    return nearness
