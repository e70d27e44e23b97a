"""A classifier's dataset as bags of features and of labels."""

from array import array
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from app.readers.label_names import NamedLabels, name_labels
from app.readers.labelled import labelled_rows
from app.readers.source import LabelOptions, Report, Source
from app.specs.task_models import ClassifierSpec
from nearword.arrays import Array, Flags, Ints
from nearword.bags import Bags, offsets_of
from nearword.errors import BadInput, quoted
from nearword.models.inference.classifier import ngram_hashes, text_features, text_fingerprints
from nearword.models.manifest import HeadConfig
from nearword.models.space import Space
from nearword.text.hashing import combine_hashes, find_hashes, hash_words
from nearword.text.pipeline import Pipeline
from workers.training.callbacks import Callbacks
from workers.training.corpus.examples import Examples
from workers.training.corpus.lexicon import Lexicon, choose_words
from workers.training.inputs import Inputs

_MAX_NGRAMS = 2_000_000
_RUN_WORDS = 6
_LARGEST_FAMILY = 10
_BYTES_PER_TOKEN = 200
_BYTES_PER_FURTHER_NGRAM = 60


class Labelled(NamedTuple):
    features: Bags
    labels: Bags

    def take(self, chosen: Array | slice) -> Labelled:
        return Labelled(self.features.take(chosen), self.labels.take(chosen))


@dataclass
class LabelledCorpus:
    data: Labelled  # the training examples, then those of `validation_dataset`
    words: list[str]
    tokens: Bags  # of each example, as positions in `words`
    row_numbers: Array  # in its file, of each example that is from `dataset`
    training: Flags
    fingerprints: Array
    families: Array  # the same for a text and, mostly, for its near copies
    labels: list[str]
    validation_labels: list[list[str]]  # by name, since `dataset` may lack some
    lexicon: Lexicon
    ngrams: Array  # their hashes, ascending; their rows follow the words'
    pipeline: Pipeline
    label_separator: str | None
    report: Report  # of reading `dataset`

    @property
    def feature_count(self) -> int:
        return len(self.lexicon.words) + len(self.ngrams)

    @property
    def in_validation_dataset(self) -> Flags:
        return np.arange(len(self.training)) >= len(self.row_numbers)

    def examples(self, chosen: Flags) -> Labelled:
        return self.data.take(np.flatnonzero(chosen))

    def label_names(self, rows: Ints) -> list[list[str]]:
        """Give the labels of some examples, which are all from one of the two files."""
        if len(rows) and rows[0] >= len(self.row_numbers):
            return [self.validation_labels[row] for row in (rows - len(self.row_numbers)).tolist()]
        labels = self.data.labels.take(rows)
        names = [self.labels[label] for label in labels.rows.tolist()]
        return [names[start:stop] for start, stop in pairwise(labels.offsets.tolist())]

    @property
    def multi_label(self) -> bool:
        return bool((self.data.labels.lengths[self.training] != 1).any())

    def head_config(self) -> HeadConfig:
        """Say what the labels are, and how many a text may have."""
        has_none = bool((self.data.labels.lengths[self.training] == 0).any())
        return HeadConfig(labels=self.labels, multi_label=self.multi_label, may_have_no_label=has_none)


def load_labelled(
    spec: ClassifierSpec,
    inputs: Inputs,
    callbacks: Callbacks,
    pipeline: Pipeline,
    word_ngrams: int,
    parent: Space | None,
    adds_words: bool,
) -> LabelledCorpus:
    callbacks.progress("reading", 0)
    options = spec.label_options(spec.text_column)
    examples = Examples(pipeline, _BYTES_PER_TOKEN + _BYTES_PER_FURTHER_NGRAM * (word_ngrams - 1))
    named, row_numbers, report = _read(inputs.source(spec.dataset), options, examples)
    _note_labels(named, options, callbacks)
    options = replace(options, separator=named.separator)
    labels = named.labels
    names = _label_names(labels)
    if spec.validation_dataset:
        labels += _read(inputs.source(spec.validation_dataset), options, examples, names)[0].labels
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
    runs = ngram_hashes(words, tokens, word_ngrams)
    ngrams = _common_ngrams(runs.rows[runs.spread(from_training)], spec.min_count)
    runs = Bags(find_hashes(ngrams, runs.rows), runs.offsets)
    features = text_features(Bags(lexicon.rows[tokens.rows], tokens.offsets), runs, len(lexicon.words))
    training = from_training & (features.lengths > 0)
    report.drop("rows with no known word", report.rows - training.sum())
    callbacks.report(read=report.summary())
    fingerprints = text_fingerprints(words, tokens)
    return LabelledCorpus(
        data=Labelled(features, label_bags),
        words=words,
        tokens=tokens,
        row_numbers=row_numbers,
        training=training,
        fingerprints=fingerprints,
        families=_families(words, tokens, fingerprints),
        labels=names,
        validation_labels=labels[report.rows :],
        lexicon=lexicon,
        ngrams=ngrams,
        pipeline=pipeline,
        label_separator=named.separator,
        report=report,
    )


def _families(words: list[str], tokens: Bags, fingerprints: Array) -> Array:
    """Group texts by the least hash of their runs of words (MinHash), which a retweet or a reply mostly keeps."""
    runs = own = hash_words(words)[tokens.rows]
    for back in range(1, _RUN_WORDS):
        runs = combine_hashes(runs, np.roll(own, back))
    places = tokens.places()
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
    source: Source, options: LabelOptions, examples: Examples, known: Collection[str] = ()
) -> tuple[NamedLabels, Array, Report]:
    """Add a file's texts to the examples, and give their labels and their rows' numbers."""
    report = Report()
    numbers = array("q")
    written = []

    def texts() -> Iterator[str]:
        for number, text, labels in labelled_rows(source, options, report):
            numbers.append(number)
            written.append(labels)
            yield text

    examples.add(texts(), report)
    report.require_words()
    return name_labels(written, options, source.name, known), np.array(numbers), report


def _note_labels(named: NamedLabels, options: LabelOptions, callbacks: Callbacks) -> None:
    if named.separator != options.separator:
        callbacks.note(f"Labels were split at {named.separator!r}. An empty `label_separator` keeps such cells whole.")
    if named.respelt:
        rarer, commoner = next(iter(named.respelt.items()))
        callbacks.note(
            f"{len(named.respelt):,} spelling(s) of labels gave way to a commoner one, as {quoted(rarer)} did to "
            f"{quoted(commoner)}. `exact_labels` keeps them apart."
        )


def _label_names(labels: list[list[str]]) -> list[str]:
    """List the labels, commonest first."""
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
    return distinct[np.sort(commonest(counts, min_count, _MAX_NGRAMS))]


def commonest(counts: Array, least_count: int, most: int | None = None) -> Ints:
    """Find the places of the highest counts that reach `least_count`, highest first."""
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least_count)][:most]
