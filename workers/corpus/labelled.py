"""A classifier's dataset as bags of features and of labels."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.arrays import Array, Flags
from app.embeddings.space import Space
from app.errors import BadInput, quoted
from app.inference.classifier import distinct_features, ngram_hashes, text_fingerprints
from app.inference.pooling import Bags, offsets_of
from app.readers.label_names import NamedLabels, name_labels
from app.readers.labelled import labelled_rows
from app.readers.source import Report
from app.specs.task_models import ClassifierSpec
from app.text.hashing import combine_hashes, find_hashes, hash_words
from app.text.pipeline import Pipeline
from workers.context import Job
from workers.corpus.examples import Examples
from workers.corpus.lexicon import Lexicon, choose_words

_MAX_NGRAMS = 2_000_000
_RUN_WORDS = 6
_LARGEST_FAMILY = 10
_BYTES_PER_TOKEN, _BYTES_PER_FURTHER_NGRAM = 200, 60


class Labelled(NamedTuple):
    features: Bags
    labels: Bags

    def take(self, chosen: Array | slice) -> "Labelled":
        return Labelled(self.features.take(chosen), self.labels.take(chosen))


@dataclass
class LabelledCorpus:
    data: Labelled  # the training examples, then those of `validation_dataset`
    rows: int  # how many are from `dataset`
    training: Flags
    fingerprints: Array
    families: Array  # the same for a text and, mostly, for its near copies
    labels: list[str]
    lexicon: Lexicon
    ngrams: Array  # their hashes, ascending; their rows follow the words'

    @property
    def multi_label(self) -> bool:
        return bool((self.data.labels.lengths[self.training] != 1).any())


def load_labelled(
    job: Job, spec: ClassifierSpec, pipeline: Pipeline, parent: Space | None, adds_words: bool
) -> LabelledCorpus:
    job.progress("reading", 0)
    examples = Examples(pipeline, _BYTES_PER_TOKEN + _BYTES_PER_FURTHER_NGRAM * ((spec.word_ngrams or 1) - 1))
    named, report = _read(job, spec, spec.dataset, examples)
    _report_labels(job, spec, named)
    labels = named.labels
    names = _label_names(labels)
    if spec.validation_dataset:
        labels += _read(job, spec, spec.validation_dataset, examples, names)[0].labels
    numbers = {name: number for number, name in enumerate(names)}
    numbered = np.array([numbers.get(label, -1) for own in labels for label in own])
    label_bags = Bags(numbered, offsets_of(np.array(list(map(len, labels))))).where(numbered >= 0)

    tokens = examples.bags()
    words = examples.words
    from_training = np.arange(tokens.size) < report.rows
    counts = np.bincount(tokens.rows[tokens.spread(from_training)], minlength=len(words))
    if parent and not adds_words:
        counts *= parent.vocabulary.knows(words)
        if not counts.any():
            raise BadInput("`init_from` knows no word of these texts. Check `language` and `text_column`.", "no_text")
    lexicon = choose_words(words, counts, spec.min_count, parent)
    runs = ngram_hashes(words, tokens, spec.word_ngrams or 1)
    ngrams = _common_ngrams(runs.rows[runs.spread(from_training)], spec.min_count)
    found = find_hashes(ngrams, runs.rows)
    word_features = Bags(lexicon.rows[tokens.rows], tokens.offsets)
    ngram_features = Bags(np.where(found < 0, -1, found + len(lexicon.words)), runs.offsets)
    features = distinct_features([word_features, ngram_features])
    training = from_training & (features.lengths > 0)
    report.drop("rows with no known word", report.rows - training.sum())
    job.details["read"] = report.summary()
    data = Labelled(features, label_bags)
    fingerprints = text_fingerprints(words, tokens)
    families = _families(words, tokens, fingerprints)
    return LabelledCorpus(data, report.rows, training, fingerprints, families, names, lexicon, ngrams)


def _families(words: list[str], tokens: Bags, fingerprints: Array) -> Array:
    """Group texts by the least hash of their runs of words (MinHash), which a retweet or a reply mostly keeps."""
    runs = own = hash_words(words)[tokens.rows]
    for back in range(1, _RUN_WORDS):
        runs = combine_hashes(runs, np.roll(own, back))
    places = np.arange(len(runs)) - tokens.spread(tokens.offsets[:-1])
    whole = Bags(runs, tokens.offsets).where(places >= _RUN_WORDS - 1)
    families = fingerprints.copy()
    long = whole.lengths > 0
    families[long] = np.minimum.reduceat(whole.rows, whole.offsets[:-1][long])
    # What a great many texts share is only a greeting or a signature.
    _, eldest, family_of, sizes = np.unique(families, return_index=True, return_inverse=True, return_counts=True)
    return np.where(
        sizes[family_of] > max(_LARGEST_FAMILY, len(families) / 100), fingerprints, fingerprints[eldest][family_of]
    )


def _read(
    job: Job, spec: ClassifierSpec, dataset: str, examples: Examples, known: Collection[str] = ()
) -> tuple[NamedLabels, Report]:
    source = job.source(dataset)
    options = spec.label_options(spec.text_column)
    report = Report()
    written = []

    def texts() -> Iterator[str]:
        for text, labels in labelled_rows(source, options, report):
            written.append(labels)
            yield text

    examples.add(texts(), report)
    report.require_words()
    return name_labels(written, options, source.name, known), report


def _report_labels(job: Job, spec: ClassifierSpec, named: NamedLabels) -> None:
    if named.separator != spec.label_separator:
        job.choose(label_separator=named.separator)
        job.note(f"Labels were split at {named.separator!r}. An empty `label_separator` keeps such cells whole.")
    if named.respelt:
        rarer, commoner = next(iter(named.respelt.items()))
        job.note(
            f"{len(named.respelt):,} spelling(s) of labels gave way to a commoner one, as {quoted(rarer)} did to "
            f"{quoted(commoner)}. `exact_labels` keeps them apart."
        )


def _label_names(labels: list[list[str]]) -> list[str]:
    """Commonest first."""
    names = [name for name, _ in Counter(label for own in labels for label in own).most_common()]
    if len(names) < 2 and all(labels):
        raise BadInput(
            f"Every text has the label {quoted(names[0])}. A classifier needs two. Check `label_column`.", "no_labels"
        )
    if len(names) == len(labels) > 20 and all(len(own) == 1 for own in labels):
        raise BadInput("Every text has a label of its own, as ids do. Check `label_column`.", "no_labels")
    return names


def _common_ngrams(hashes: Array, min_count: int) -> Array:
    distinct, counts = np.unique(hashes, return_counts=True)
    kept = min(_MAX_NGRAMS, np.count_nonzero(counts >= min_count))
    return distinct[np.sort(np.argsort(-counts, kind="stable")[:kept])]
