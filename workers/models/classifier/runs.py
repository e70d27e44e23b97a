"""One training run of a classifier, on all of its corpus or on a part."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearword.arrays import Flags, Floats
from nearword.models.model import MappedModel
from nearword.models.piece_table import PieceTable
from nearword.models.space import Space
from workers.models.classifier.corpus import LabelledCorpus
from workers.models.classifier.importance import feature_importance, importance_by_frequency
from workers.models.classifier.layers import Layer, Layers
from workers.models.classifier.objective import Classifier
from workers.models.classifier.pretrained import train_layer
from workers.training.callbacks import Callbacks
from workers.training.kernels.rows import random_rows
from workers.training.loop import Schedule, train

# The lengths of a parent's vectors that the default rate suits, by cross-validation.
_FROZEN_LENGTH = 6.0
_MOVING_LENGTH = 1.5


@dataclass(frozen=True)
class ClassifierConfig:
    dim: int
    word_ngrams: int
    min_count: int
    epochs: int
    learning_rate: float
    freeze: bool
    seed: int
    threads: int


@dataclass
class ClassifierData:
    corpus: LabelledCorpus
    parent: MappedModel | None
    origin: Space | None  # the parent's space in the texts' language
    keeps_both_languages: bool
    language: str  # of the texts, as stated or guessed
    table: PieceTable | None  # a static model's, which has a layer of its own
    pretrained: Floats | None  # each text's vector from that

    @cached_property
    def inherited(self) -> Flags:
        """Whether each feature is a word of the parent's."""
        return np.pad(self.corpus.lexicon.parent_rows >= 0, (0, len(self.corpus.ngrams)))


class Run(NamedTuple):
    """What training on some of the texts gave."""

    words: Classifier
    layers: Layers


def parent_scale(config: ClassifierConfig, data: ClassifierData) -> float:
    """Find what training divides the parent's vectors by.

    Its rates suit one length, and counts or imported vectors may have any. A power of two can be undone to the bit.
    """
    if not data.origin:
        return 1.0
    lexicon = data.corpus.lexicon
    inherited = lexicon.parent_rows >= 0
    squares = np.square(data.origin.norms[lexicon.parent_rows[inherited]], dtype=np.float64)
    length = math.sqrt(np.average(squares, weights=lexicon.counts[inherited] + 1e-9))
    wanted = _FROZEN_LENGTH if config.freeze else _MOVING_LENGTH
    return 2.0 ** round(math.log2(length / wanted)) if length else 1.0


def train_on(
    training: Flags,
    config: ClassifierConfig,
    data: ClassifierData,
    callbacks: Callbacks,
    name: str,
    progress: tuple[float, float],
) -> Run:
    """Train a classifier on the chosen texts, and apart from it a layer on any pretrained vectors of theirs."""
    start, end = progress
    middle = end if data.pretrained is None else (start + end) / 2
    schedule = Schedule(config.epochs, config.learning_rate, config.seed, config.threads, (start, middle), name)
    words = train_words(training, schedule, config, data, callbacks)
    of_words = Layer(words.label_weights[:, : config.dim], words.label_bias)
    if data.pretrained is None:
        return Run(words, Layers(of_words, None))
    schedule = replace(schedule, progress=(middle, end), name=f"{name}, pretrained", is_main=False)
    return Run(words, Layers(of_words, train_layer(data.pretrained, training, data.corpus, schedule, callbacks)))


def train_words(
    training: Flags,
    schedule: Schedule,
    config: ClassifierConfig,
    data: ClassifierData,
    callbacks: Callbacks,
    validation: Flags | None = None,
) -> Classifier:
    """Train the words' vectors and their layer. With `validation`, it stops once it no longer gains on those texts."""
    objective = _untrained(training, config, data, validation)
    train(objective, schedule, callbacks)
    return objective


def _untrained(training: Flags, config: ClassifierConfig, data: ClassifierData, validation: Flags | None) -> Classifier:
    corpus = data.corpus
    words = len(corpus.lexicon.words)
    vectors = random_rows(corpus.feature_count, config.dim, 0.1 / config.dim, config.seed)
    if data.origin:
        scale = parent_scale(config, data)
        vectors *= scale
        corpus.lexicon.inherit(vectors, data.origin.vectors)
        vectors /= scale
    examples = corpus.examples(training)
    importance = feature_importance(examples, words, corpus.feature_count)
    if data.origin and data.keeps_both_languages:
        importance[:words] = importance_by_frequency(data.origin)[corpus.lexicon.parent_rows]
    return Classifier(
        examples,
        vectors,
        frozen=data.inherited & config.freeze,
        importance=importance,
        dim=config.dim,
        label_count=len(corpus.labels),
        multi_label=corpus.multi_label,
        seed=config.seed,
        validation=None if validation is None else corpus.examples(validation),
    )
