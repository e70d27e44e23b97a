"""The classifier job. Unless `epochs` is given, a first run finds how many to use, and a second uses all the data."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from app.arrays import Array, Flags, Floats
from app.embeddings.manifest import Traits
from app.embeddings.model import Model
from app.embeddings.space import Space
from app.embeddings.texts import word_shares
from app.errors import BadInput, quoted
from app.inference.classifier import distinct_features, ngram_hashes, text_fingerprints
from app.inference.pooling import Bags, offsets_of, sif_weights
from app.readers.labelled import labelled_texts
from app.readers.source import Report
from app.specs.task_models import ClassifierSpec
from app.text.hashing import find_hashes
from app.text.pipeline import Pipeline
from workers.context import Job
from workers.corpus.examples import Examples
from workers.corpus.lexicon import Lexicon, choose_words
from workers.corpus.loading import choose_tokenizer
from workers.drafts import Draft, SpaceDraft
from workers.jobs.parents import open_parent, pass_on_subwords
from workers.kernels.rows import padded_width, random_rows
from workers.machine import require_memory
from workers.objectives import classifier
from workers.objectives.classifier import Classifier, Labelled
from workers.training import Schedule, train

_MIN_EPOCHS, _MAX_EPOCHS = 12, 100
_HELD_OUT_ONE_IN = 8
_MAX_HELD_OUT = 20_000
_MIN_HELD_OUT = 20  # with fewer, a stopping point would be chance
_EPOCHS_FOR_FEW_TEXTS = 30
_FROZEN_LENGTH, _MOVING_LENGTH = 6.0, 1.5  # of vectors that the default rate suits, by cross-validation
_MAX_NGRAMS = 2_000_000


@dataclass
class _Prepared:
    data: Labelled  # the training examples, then those of `validation_dataset`
    rows: int  # how many are from `dataset`
    training: Flags
    fingerprints: Array
    labels: list[str]
    lexicon: Lexicon
    ngrams: Array  # their hashes, ascending; their rows follow the words'


def run(job: Job, spec: ClassifierSpec) -> Draft:
    parent = open_parent(job, spec)
    origin = parent.space(spec.language) if parent else None
    tokenizer = choose_tokenizer(job, spec.tokenizer, origin)
    rate = spec.learning_rate or classifier.DEFAULT_LEARNING_RATE
    job.choose(learning_rate=rate, word_ngrams=spec.word_ngrams or (1 if spec.freeze else 2))
    pipeline = origin.pipeline if origin else Pipeline(tokenizer)
    prepared = _prepare(job, spec, pipeline, origin)
    multi_label = bool((prepared.data.labels.lengths[prepared.training] > 1).any())
    assert spec.dim and spec.word_ngrams
    dim, words = spec.dim, len(prepared.lexicon.words)
    size, both_languages = (words + len(prepared.ngrams), bool(origin and _keeps_both_languages(spec, origin)))
    require_memory(
        4 * size * padded_width(dim), f"A matrix of {size:,} words and n-grams", "Raise `min_count`, or lower `dim`."
    )

    scale = _scale_of(origin, prepared.lexicon, spec.freeze) if origin else 1.0

    def fresh(training: Flags, validation: Flags | None = None) -> Classifier:
        vectors, frozen = random_rows(size, dim, 0.1 / dim, spec.seed), np.zeros(size, bool)
        if origin:
            vectors *= scale
            prepared.lexicon.inherit(vectors, origin.vectors)
            vectors /= scale
            frozen[:words] = spec.freeze & (prepared.lexicon.parent_rows >= 0)
        held_out = None if validation is None else prepared.data.take(np.flatnonzero(validation))
        data = prepared.data.take(np.flatnonzero(training))
        importance = classifier.feature_importance(data, words, size)
        if origin and both_languages:
            importance[:words] = _importance_by_frequency(origin)[prepared.lexicon.parent_rows]
        return Classifier(
            data, vectors, frozen, importance, dim, len(prepared.labels), multi_label, spec.seed, held_out
        )

    epochs, start = spec.epochs or _EPOCHS_FOR_FEW_TEXTS, 0.1
    if not spec.epochs and (validation := _validation(prepared, spec)) is not None:
        search, start = fresh(prepared.training & ~validation, validation), 0.5
        train(job, search, Schedule(_MAX_EPOCHS, rate, spec.seed, (0.1, start), "validating"))
        job.details["validation"] = {
            "score": search.best[2].item(),
            "texts": int(validation.sum()),
            "history": job.history,
        }
        job.send(result=dict(job.details))  # a later attempt finds `epochs` chosen, and skips this run
        epochs = max(_MIN_EPOCHS, round(1.5 * search.best[0]))  # the rate now falls to zero on the way
        del search
    job.choose(epochs=epochs)
    final = fresh(prepared.training)
    train(job, final, Schedule(epochs, rate, spec.seed, (start, 0.95)))
    final.vectors *= scale
    final.label_weights /= scale
    space = SpaceDraft(prepared.lexicon.words, prepared.lexicon.total_counts, final.vectors[:words, :dim], pipeline)
    space.extras["importance"] = final.importance
    if origin:
        pass_on_subwords(job, origin, space, spec.freeze)
    heads = {
        "ngram_hashes": prepared.ngrams,
        "ngram_vectors": final.vectors[words:, :dim],
        "label_weights": final.label_weights[:, :dim],
        "label_bias": final.label_bias,
        "trained_texts": np.unique(prepared.fingerprints[prepared.training]),
    }
    traits = Traits(labels=prepared.labels, multi_label=multi_label, word_ngrams=spec.word_ngrams)
    if parent and origin and both_languages:
        return Draft(_both_languages(parent, origin, space, prepared.lexicon), heads, traits)
    return Draft([space], heads, traits)


def _scale_of(origin: Space, lexicon: Lexicon, frozen: bool) -> float:
    """Training divides the parent's vectors by this, since its rates suit one length and counts or imported vectors
    may have any. A power of two can be undone to the bit."""
    inherited = lexicon.parent_rows >= 0
    squares = np.square(origin.norms[lexicon.parent_rows[inherited]], dtype=np.float64)
    length = math.sqrt(np.average(squares, weights=lexicon.counts[inherited] + 1e-9))
    return 2.0 ** round(math.log2(length / (_FROZEN_LENGTH if frozen else _MOVING_LENGTH))) if length else 1.0


def _keeps_both_languages(spec: ClassifierSpec, origin: Space) -> bool:
    return spec.freeze and origin.info.language is not None


def _both_languages(parent: Model, origin: Space, trained: SpaceDraft, lexicon: Lexicon) -> list[SpaceDraft]:
    """Frozen vectors still lie where the other language's do, so the classifier serves that too."""
    [other] = (space for space in parent.spaces if space is not origin)
    trained.language, untouched = origin.info.language, SpaceDraft.copy_of(other)
    trained.extras["hubness"] = origin.extras["hubness"][lexicon.parent_rows]
    of_ngrams = trained.extras["importance"][len(trained.words) :]
    untouched.extras["importance"] = np.concatenate([_importance_by_frequency(other), of_ngrams])
    return [trained if space is origin else untouched for space in parent.spaces]


def _importance_by_frequency(space: Space) -> Floats:
    """The same in either language of a model, which the labelled texts' own frequencies are not."""
    return sif_weights(word_shares(space, np.arange(len(space.vocabulary)))).astype(np.float32)


def _read(job: Job, spec: ClassifierSpec, dataset: str, examples: Examples) -> tuple[list[list[str]], Report]:
    labels, report = [], Report()

    def texts() -> Iterator[str]:
        for text, own in labelled_texts(job.source(dataset), spec.label_options(spec.text_column), report):
            labels.append(own)
            yield text

    examples.add(texts(), report)
    report.require_words()
    return labels, report


def _prepare(job: Job, spec: ClassifierSpec, pipeline: Pipeline, origin: Space | None) -> _Prepared:
    job.progress("reading", 0)
    examples = Examples(pipeline)
    labels, report = _read(job, spec, spec.dataset, examples)
    names = _label_names(labels)
    _note_lookalikes(job, names)
    if spec.validation_dataset:
        labels += _read(job, spec, spec.validation_dataset, examples)[0]
    numbers = {name: number for number, name in enumerate(names)}
    numbered = np.array([numbers.get(label, -1) for own in labels for label in own])
    label_bags = Bags(numbered, offsets_of(np.array(list(map(len, labels))))).where(numbered >= 0)

    tokens, words = examples.bags(), examples.words
    from_training = np.arange(tokens.size) < report.rows
    counts = np.bincount(tokens.rows[tokens.spread(from_training)], minlength=len(words))
    both_languages = bool(origin and _keeps_both_languages(spec, origin))
    # A word of our own would have no twin in the other language.
    lexicon = choose_words(words, counts, 10**18 if both_languages else spec.min_count, origin)
    runs = ngram_hashes(words, tokens, spec.word_ngrams or 1)
    ngrams, seen = np.unique(runs.rows[runs.spread(from_training)], return_counts=True)
    ngrams = ngrams[
        np.sort(np.argsort(-seen, kind="stable")[: min(_MAX_NGRAMS, np.count_nonzero(seen >= spec.min_count))])
    ]
    found = find_hashes(ngrams, runs.rows)
    features = distinct_features(
        [
            Bags(lexicon.rows[tokens.rows], tokens.offsets),
            Bags(np.where(found < 0, -1, found + len(lexicon.words)), runs.offsets),
        ]
    )
    training = from_training & (features.lengths > 0)
    report.drop("rows with no known word", report.rows - training.sum())
    job.details["read"] = report.summary()

    return _Prepared(
        Labelled(features, label_bags), report.rows, training, text_fingerprints(words, tokens), names, lexicon, ngrams
    )


def _label_names(labels: list[list[str]]) -> list[str]:
    """Commonest first."""
    names = [name for name, _ in Counter(label for own in labels for label in own).most_common()]
    if len(names) == 1:
        raise BadInput(
            f"Every text has the label {quoted(names[0])}. A classifier needs two. Check `label_column`.", "no_labels"
        )
    if len(names) == len(labels) > 20:
        raise BadInput("Every text has a label of its own, as ids do. Check `label_column`.", "no_labels")
    return names


def _note_lookalikes(job: Job, names: list[str]) -> None:
    """Labels may be ids, so they are never merged."""
    first_of: dict[str, str] = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold().removesuffix(".0").rstrip(".")
        if (first := first_of.setdefault(plain, name)) != name:
            job.details["notes"] = [f"The labels {quoted(first)} and {quoted(name)} were kept apart. Are they one?"]


def _validation(prepared: _Prepared, spec: ClassifierSpec) -> Flags | None:
    """Held-out texts are chosen by their fingerprints, so that copies of a text stay together."""
    if spec.validation_dataset:
        return np.arange(len(prepared.training)) >= prepared.rows
    one_in = max(_HELD_OUT_ONE_IN, len(prepared.training) // _MAX_HELD_OUT)
    held_out: Flags = prepared.training & (prepared.fingerprints % np.uint64(one_in) == spec.seed % one_in)
    return held_out if _MIN_HELD_OUT <= held_out.sum() <= prepared.training.sum() / 2 else None
