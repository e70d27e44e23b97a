"""A smaller version of any model, by quantising its matrices and pruning their rows."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from app.readers.documents import documents
from app.readers.source import Report
from app.specs.task_models import CompressSpec
from nearword import limits
from nearword.errors import BadInput
from nearword.formats import archive
from nearword.models.model import MappedModel
from workers.models.compress import drift
from workers.models.compress.shrinking import Plan, shrink
from workers.training.callbacks import Callbacks
from workers.training.drafts import Finished, Provenance
from workers.training.inputs import Inputs
from workers.training.resolved import Resolved, threads_for

_MOST_TEXTS = 10_000
# Without `max_bytes`, n-grams are pruned until the model has this share of its size, or is small anyway. The errors
# and shares were chosen on held-out parts of four training sets.
_USUAL_SHARE = 1 / 40
_SMALL_ANYWAY = 2_000_000
_ERRORS = {  # of the words' vectors, and of the n-grams'
    "classifier": (0.01, 0.01),
    "subwords": (0.0007, 0.06),
    "words": (0.0002, 0.0),
    "items": (0.01, 0.0),
    "texts": (0.02, 0.0),  # the errors of a text's many rows mostly cancel
}
_LEAST_NGRAM_BYTES = 7
_IMPORTANCE_BYTES = 2
_SPARE_BYTES = 400  # for the manifest to grow by a calibration, and by an origin once it has moved
_MOST_FINGERPRINTS = 0.02  # for each byte of `max_bytes`. Each takes four
_MOST_FIT_ENTRIES = 0.04  # each takes six
# When `max_bytes` asks for less than pruning n-grams gives.
_COARSER = 8
_COARSEST_ERROR = 0.05
_UNDERSHOOT = 0.97  # this near to the aim is near enough


@dataclass(frozen=True)
class CompressConfig:
    plan: Plan  # the first to be tried
    aim_bytes: int
    must_reach_aim: bool
    threads: int


class CompressData(NamedTuple):
    source: MappedModel
    texts: list[str]  # on which to compare a classifier's labels
    inputs: Inputs  # for folders in which to try sizes


def resolve(spec: CompressSpec, inputs: Inputs, callbacks: Callbacks) -> Resolved[CompressConfig, CompressData]:
    source = inputs.model(spec.source)
    if source.manifest.dim > limits.DIM:
        raise BadInput(
            f"{source.ref} has a dimension for each of {source.manifest.dim:,} basis words, and more than "
            f"{limits.DIM:,} cannot be quantised. Train it again with `dim`, which reduces them.",
            "wrong_model_type",
        )
    texts: list[str] = []
    if spec.dataset:
        if not source.head_config.labels:
            raise BadInput(f"{source.ref} has no labels to compare on texts. Leave out `dataset`.", "wrong_model_type")
        texts = list(islice(documents(inputs.source(spec.dataset), spec.text_column, Report()), _MOST_TEXTS))
    if spec.max_bytes and spec.max_bytes < (kept := _bytes_kept_whole(source)):
        raise BadInput(
            f"{source.ref} has {kept:,} bytes of fields, postings or tokenizer, which stay whole. Raise `max_bytes`."
        )
    aim = spec.max_bytes or max(_SMALL_ANYWAY, round(_USUAL_SHARE * source.bytes))
    words = max(len(space.vocabulary) for space in source.spaces)
    ngrams = max(words, aim // _LEAST_NGRAM_BYTES)
    keeps_fingerprints = not spec.max_bytes or len(source.heads.get("trained_texts", ())) <= _MOST_FINGERPRINTS * aim
    keeps_familiarity = not spec.max_bytes or len(source.heads.get("fit_hashes", ())) <= _MOST_FIT_ENTRIES * aim
    plan = Plan(words, ngrams, *_ERRORS[_kind_of(source)], spec.seed, keeps_fingerprints, keeps_familiarity)
    config = CompressConfig(plan, aim, bool(spec.max_bytes), threads_for(spec))
    return Resolved(config, CompressData(source, texts, inputs))


def _bytes_kept_whole(model: MappedModel) -> int:
    parts = ("/records/", "documents/words/", "piece_tokenizer")
    return sum(len(data) for name, data in model.files().items() if any(part in name for part in parts))


def _kind_of(model: MappedModel) -> str:
    if model.head_config.labels:
        return "classifier"
    if model.head_config.recommender:
        return "items"
    if model.documents or model.spaces[0].info.piece_pooling:
        return "texts"
    return "subwords" if any(space.info.subwords for space in model.spaces) else "words"


def fit(config: CompressConfig, data: CompressData, callbacks: Callbacks) -> Finished:
    source = data.source
    small = _smallest_needed(config, data, callbacks)
    if source.manifest.compressed and small.bytes >= source.bytes:
        raise BadInput(f"{source.ref} is compressed already. For a smaller version, give a lower `max_bytes`.")
    if source.head_config.labels:
        small.head_config.calibration = drift.matched_calibration(source, small, data.texts, config.plan.seed)
    callbacks.progress("comparing", 0.8)
    moved = drift.measure(source, small, data.texts, config.plan.seed)
    callbacks.report(source=source.ref, source_bytes=source.bytes, bytes=small.bytes, drift=moved)
    if source.head_config.loss:
        callbacks.note(f"It has no output layer, so it cannot predict contexts. {source.ref} can.")
    if not config.plan.fingerprints:
        callbacks.note("To fit `max_bytes`, it forgets its training texts, so an evaluation cannot count those.")
    if not config.plan.familiarity:
        callbacks.note("To fit `max_bytes`, it cannot tell when a text is unlike its training texts.")
    if source.head_config.precisions is not None and small.head_config.precisions is None:
        callbacks.note("It differs too much to answer at a `precision`. Evaluate it, and choose a `threshold`.")
    if moved["words_kept"] < 1:
        callbacks.note(f"To fit `max_bytes`, it keeps only {moved['words_kept']:.1%} of the words.")
    return Finished(small)


def _smallest_needed(config: CompressConfig, data: CompressData, callbacks: Callbacks) -> MappedModel:
    """Try plans until one reaches the aim.

    N-grams go first, until they are no more than the words. Then come coarser codes, and then fewer of both.
    """
    plan = config.plan
    while True:
        callbacks.progress("compressing", 0.1 if plan == config.plan else 0.5)
        small, size = _build(plan, data)
        if not config.must_reach_aim:  # pruning cannot shrink a pretrained table
            size -= sum(len(file) for name, file in small.files().items() if name.startswith("heads/piece_"))
        if size <= config.aim_bytes:
            return small
        ngrams, ngram_bytes = _ngram_table(small)
        if ngrams > plan.words:
            fitting = int(_UNDERSHOOT * ngrams * (1 - (size - config.aim_bytes) / ngram_bytes))
            plan = replace(plan, ngrams=max(fitting, plan.words))
        elif not config.must_reach_aim:
            return small
        elif plan.word_error < _COARSEST_ERROR:
            error = min(_COARSEST_ERROR, _COARSER * plan.word_error)
            plan = replace(plan, word_error=error, ngram_error=max(error, plan.ngram_error))
        else:
            return _most_words_that_fit(plan, size, config.aim_bytes, data)


def _most_words_that_fit(plan: Plan, size: int, aim: int, data: CompressData) -> MappedModel:
    """Interpolate between a number of words that fits and one that does not. The plan's own has this size."""
    fitting = 1
    best, fitting_size = _build(replace(plan, words=fitting, ngrams=fitting), data)
    if fitting_size > aim:
        raise BadInput(
            f"With all pruned that can be, {data.source.ref} still takes {fitting_size:,} bytes. Raise `max_bytes`."
        )
    too_many = plan.words
    while too_many - fitting > 1 and fitting_size < _UNDERSHOOT * aim:
        share = np.clip((aim - fitting_size) / (size - fitting_size), 0.1, 0.9)
        words = fitting + max(1, int(share * (too_many - fitting)))
        model, own_size = _build(replace(plan, words=words, ngrams=words), data)
        if own_size <= aim:
            best = model
            fitting = words
            fitting_size = own_size
        else:
            too_many = words
            size = own_size
    return best


def _ngram_table(model: MappedModel) -> tuple[int, int]:
    """Count the rows of a model's largest table of n-grams or subwords, and the bytes of all such tables."""
    subwords = [len(space.extras.get("subword_buckets", ())) for space in model.spaces]
    size = sum(len(data) for name, data in model.files().items() if "/ngram_" in name or "/subword_" in name)
    ngrams = len(model.heads.get("ngram_hashes", ()))
    return max(ngrams, *subwords), size + _IMPORTANCE_BYTES * ngrams


def _build(plan: Plan, data: CompressData) -> tuple[MappedModel, int]:
    """Carry out a plan, and measure the result's archive."""
    manifest = data.source.manifest
    provenance = Provenance(
        manifest.spec, data.source.ref, manifest.dataset_hashes, manifest.dataset_options, compressed=True
    )
    with data.inputs.scratch() as folder:
        shrink(data.source, plan).write(folder, provenance)
        model = MappedModel.of_folder(folder, "the compressed model")
    return model, archive.size_of(model) + _SPARE_BYTES
